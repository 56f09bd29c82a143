package main

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/eskerdb/esker/internal/server"
)

func coordinatorCommand() *cobra.Command {
	return roleCommand(server.Coordinator, "coordinator", "Take SQL, and give the work to the workers on NATS",
		"  esker coordinator --store s3://bucket/prefix --nats nats://127.0.0.1:4222")
}

func workerCommand() *cobra.Command {
	return roleCommand(server.Worker, "worker", "Scan, write and merge for the coordinators on NATS",
		"  esker worker --store s3://bucket/prefix --nats nats://127.0.0.1:4222 --idle-exit 10m")
}

func clusterFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringVar(&config.NATS.URL, "nats", "", "NATS servers, as nats://[user:password@]host:port or tls://…, with commas between them")
	flags.StringVar(&config.NATS.Prefix, "nats-prefix", "esker", "the first word of every subject; one for each store")
	flags.StringVar(&config.NATS.CredentialsFile, "nats-creds", "", "a NATS credentials file")
	flags.StringVar(&config.NATS.CAFile, "nats-tls-ca", "", "the authority that signed the NATS servers' certificates")
	flags.StringVar(&config.NATS.CertFile, "nats-tls-cert", "", "a client certificate for NATS")
	flags.StringVar(&config.NATS.KeyFile, "nats-tls-key", "", "that certificate's key")
	host, _ := os.Hostname() // the name is only a label
	flags.StringVar(&config.Name, "name", fmt.Sprint(host, "-", os.Getpid()), "a worker that keeps its name gets the same parts after a restart")
	flags.Lookup("name").DefValue = "HOST-PID"
	if config.Role == server.Both {
		flags.StringVar(&config.NATSListen, "nats-listen", "", "[token@]host:port, where workers and subscribers can join the embedded NATS")
	}
	if config.Role == server.Worker {
		flags.DurationVar(&config.IdleExit, "idle-exit", 0, "exit after this long without a job, such as 10m")
	}
}

// logFormat is a flag that sets how the process logs.
type logFormat string

func (f *logFormat) Type() string   { return "format" }
func (f *logFormat) String() string { return string(*f) }

func (f *logFormat) Set(name string) error {
	switch *f = logFormat(name); name {
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	case "text":
	default:
		return fmt.Errorf("it takes text or json")
	}
	return nil
}
