package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/eskerdb/esker/internal/admin"
)

// storeCommand completes a command that reads the store that its flags name.
func storeCommand(command *cobra.Command, run func(store *admin.Store, args []string) error) *cobra.Command {
	var at admin.Location
	command.Flags().StringVar(&at.Hot, "store", "./esker-data", "a directory, or s3://bucket/prefix?endpoint=URL&region=R")
	command.Flags().StringVar(&at.Cold, "cold-store", "", "where the cold tier is, in the same forms (default cold/ in the store)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		store, err := admin.Open(command.Context(), at)
		if err != nil {
			return err
		}
		defer store.Close()
		return run(store, args)
	}
	return command
}

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check", Short: "Verify a store, read-only", Args: cobra.NoArgs,
		Example: "  esker check --store s3://live/esker",
		Long: "Verify a store, read-only. Each missing or damaged object is named, with the table that it harms.\n" +
			"The exit code is 0 only if everything was read and found sound. Servers may be running.",
	}
	return storeCommand(command, func(store *admin.Store, _ []string) error {
		report, err := store.Check(command.Context())
		if err != nil {
			return err
		}
		var lines strings.Builder
		for _, fault := range report.Faults {
			fmt.Fprintln(&lines, fault)
		}
		fmt.Fprintf(&lines, "commit %d: tables %d, objects %d, bytes %d, faults %d\n", report.Commit, report.Tables, report.Objects, report.Bytes, len(report.Faults))
		if _, err = fmt.Fprint(command.OutOrStdout(), lines.String()); len(report.Faults) > 0 {
			return errors.New("the store has faults")
		}
		return err
	})
}

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup [destination]", Short: "Copy one snapshot to another store, which then opens as it is", Args: cobra.MaximumNArgs(1),
		Long: "Copy the latest snapshot to another store, which then opens as it is.\n" +
			"Run again, it copies only what is new and replaces the earlier backup. Servers may be running on the source, but not on the destination.",
		Example: "  esker backup --store s3://live/esker --to s3://safe/esker",
	}
	var to admin.Location
	command.Flags().StringVar(&to.Hot, "to", "", "the destination, in the same forms as --store")
	command.Flags().StringVar(&to.Cold, "to-cold-store", "", "where the copy's cold tier goes (default cold/ in the destination)")
	return storeCommand(command, func(store *admin.Store, args []string) error {
		if (len(args) == 0) == (to.Hot == "") {
			return errors.New("give one destination, with --to")
		} else if len(args) > 0 {
			to.Hot = args[0]
		}
		copied, err := store.Backup(command.Context(), to)
		if err == nil {
			_, err = fmt.Fprintf(command.OutOrStdout(), "commit %d: objects %d, copied %d, bytes copied %d\n", copied.Commit, copied.Objects, copied.New, copied.Bytes)
		}
		return err
	})
}

// period is a flag such as 90s, 12h or 7d.
type period time.Duration

func (p *period) Type() string { return "duration" }

func (p *period) String() string { return time.Duration(*p).String() }

func (p *period) Set(text string) error {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			text = fmt.Sprintf("%dh", 24*days)
		}
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < time.Second {
		return errors.New("it takes a time of a second or more, such as 90s, 12h or 7d")
	}
	*p = period(length)
	return nil
}
