// Command esker is an analytics database that speaks ClickHouse's SQL and lives in a bucket.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/eskerdb/esker/internal/shell"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "esker:", err)
		if errors.Is(err, shell.ErrCancelled) {
			return 128 + int(syscall.SIGINT)
		}
		return 1
	}
	return 0
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "esker",
		Short:             "An analytics database that speaks ClickHouse's SQL and lives in a bucket",
		Example:           "  esker serve --demo\n  esker load trips.csv\n  esker sql",
		Version:           versionText(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return flagsFromEnvironment(command.Flags()) },
	}
	root.AddCommand(checkCommand(), backupCommand())
	root.AddCommand(serveCommand(), coordinatorCommand(), workerCommand(), sqlCommand(), loadCommand())
	return root
}
