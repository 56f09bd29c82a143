package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/eskerdb/esker/internal/demo"
	"github.com/eskerdb/esker/internal/memory"
	"github.com/eskerdb/esker/internal/server"
)

const defaultListen = "127.0.0.1:8123"

func serveCommand() *cobra.Command {
	return roleCommand(server.Both, "serve", "Run a coordinator, a worker and NATS in one process",
		"  esker serve --demo\n  esker serve --store 's3://bucket/prefix?endpoint=http://127.0.0.1:9000'")
}

func roleCommand(role server.Role, name, summary, examples string) *cobra.Command {
	config := server.Config{Role: role, CacheSize: 10 << 30}
	var passwordFile string
	command := &cobra.Command{
		Use: name, Short: summary, Example: examples,
		Long: summary + ".\nEach flag can also be a variable: ESKER_STORE for --store, and so on.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.Password, err = readPassword(passwordFile); err != nil {
				return err
			}
			config.TCPOptional = !command.Flags().Changed("tcp-listen")
			config.MemoryLimit = memory.LimitProcess(config.MemoryLimit)
			go memory.ReleaseWhenIdle(command.Context())
			running, err := server.Start(command.Context(), config)
			if err != nil {
				return err
			}
			defer running.Close()
			slog.Info("ready", "name", config.Name, "url", running.URL, "tcp", running.TCPAddress, "store", config.Store)
			if config.Demo {
				welcome(command.OutOrStdout(), running.URL)
			}
			return running.Wait(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Store, "store", "./esker-data", "a directory, or s3://bucket/prefix?endpoint=URL&region=R")
	flags.StringVar(&config.ColdStore, "cold-store", "", "where the cold tier is, in the same forms (default cold/ in the store)")
	flags.StringVar(&config.CacheDir, "cache-dir", defaultCacheDir(), "where parts from S3 are cached; safe to delete")
	flags.Var((*byteSize)(&config.CacheSize), "cache-size", "the most that the cache holds")
	flags.Var((*byteSize)(&config.MemoryLimit), "memory-limit", "the memory to stay within (default 80% of the cgroup's or the machine's)")
	flags.Var(new(logFormat("text")), "log-format", "text or json")
	if clusterFlags(flags, &config); role == server.Worker {
		flags.StringVar(&config.Listen, "listen", "", "an address for /ping, /ready and /metrics")
		return command
	}
	flags.StringVar(&config.Listen, "listen", defaultListen, "the address for HTTP: SQL, and the console at /ui")
	flags.StringVar(&config.TCPListen, "tcp-listen", "127.0.0.1:9000", "the address for the native protocol; empty for none")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "a certificate, which puts both HTTP and the native protocol under TLS")
	flags.StringVar(&config.TLSKey, "tls-key", "", "that certificate's key")
	flags.StringVar(&config.FilesDir, "files-dir", "./esker-files", "the only folder that file() can reach")
	flags.IntVar(&config.MaxConcurrentQueries, "max-concurrent-queries", 0, "how many run at once while more wait (default 4 per core)")
	flags.IntVar(&config.MaxConnections, "max-connections", server.DefaultMaxConnections, "how many may be open on each port")
	config.ClientTimeout = server.DefaultClientTimeout
	flags.Var((*period)(&config.ClientTimeout), "client-timeout", "how long a statement waits for a client that neither sends nor takes anything")
	config.Retention = server.DefaultRetention
	flags.Var((*period)(&config.Retention), "retention", "how far back time travel reaches; what only older commits need is deleted")
	flags.IntVar(&config.MaxExports, "max-exports", 2, "how many background exports run at once in the cluster while more wait")
	flags.StringVar(&passwordFile, "password-file", "", "holds the default user's password; or set ESKER_PASSWORD")
	flags.StringVar(&config.ConsoleDir, "console-dir", "", "serve the console's assets from this folder, to work on them")
	flags.Lookup("console-dir").Hidden = true
	if role == server.Both {
		flags.BoolVar(&config.Demo, "demo", false, "add the database demo, with sample data, and print statements to try")
	}
	return command
}

func welcome(out io.Writer, url string) {
	shell := "esker sql --database demo"
	if url != "http://"+defaultListen {
		shell += " --url " + url
	}
	fmt.Fprintf(out, "\nThe database demo is ready. Some statements to try:\n\n%s\n  Console  %s/ui\n  Shell    %s\n\n", demo.Examples, url, shell)
}

func defaultCacheDir() string {
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return filepath.Join(base, "esker")
}
