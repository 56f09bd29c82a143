package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/shell"
)

// connection is the flags of a command that talks to a server.
type connection struct {
	shell.Options
	passwordFile string
}

// attach gives a command those flags, and makes it run with a connected shell.
func (c *connection) attach(command *cobra.Command, run func(s *shell.Shell, args []string) error) {
	flags := command.Flags()
	flags.StringVar(&c.URL, "url", "http://"+defaultListen, "the server's HTTP address")
	flags.StringVarP(&c.User, "user", "u", "default", "who to log in as")
	flags.StringVar(&c.passwordFile, "password-file", "", "holds the password; or set ESKER_PASSWORD")
	flags.StringVarP(&c.Database, "database", "d", "default", "the database to work in")
	flags.StringVar(&c.CAFile, "tls-ca", "", "the authority that signed the server's certificate, if the system does not know it")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(format.Names(), cobra.ShellCompDirectiveNoFileComp)) // each has the flag
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if c.Password, err = readPassword(c.passwordFile); err != nil {
			return err
		}
		c.Out, c.Err = command.OutOrStdout(), command.ErrOrStderr()
		s, err := shell.Connect(command.Context(), c.Options)
		if err != nil {
			return err
		}
		defer s.Close()
		return run(s, args)
	}
}

func sqlCommand() *cobra.Command {
	var server connection
	var query, history string
	command := &cobra.Command{
		Use: "sql [FILE...]", Short: "Run SQL in a shell, or from -q, files or standard input",
		Long: "Run SQL in a shell, or from -q, files or standard input.\n" +
			"A script stops at the first statement that fails, with the exit code 1, or 130 if it was interrupted.",
		Example: `  esker sql
  esker sql -q 'SELECT count() FROM events'
  esker sql -q 'SELECT * FROM events' --format Parquet > events.parquet
  esker sql -q 'INSERT INTO events FORMAT CSV' < events.csv
  esker sql --url https://db.example.com:8123 schema.sql views.sql`,
	}
	command.Flags().StringVarP(&query, "query", "q", "", "statements to run; an INSERT without data takes it from standard input")
	command.Flags().StringVarP(&server.Format, "format", "f", "", "of results (default a table on a terminal, or else TabSeparated)")
	command.Flags().StringVar(&history, "history-file", defaultHistoryFile(), "where the shell keeps its history; empty for nowhere")
	server.attach(command, func(s *shell.Shell, files []string) error {
		ctx, piped := command.Context(), command.InOrStdin()
		if file, ok := piped.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			piped = nil
		}
		switch hasQuery := command.Flags().Changed("query"); {
		case hasQuery && len(files) > 0:
			return errors.New("give either -q or files, not both")
		case hasQuery:
			return s.Script(ctx, "-q", query, piped)
		case len(files) > 0:
			return runFiles(command, s, files, piped)
		case piped == nil:
			return s.Interact(ctx, history)
		}
		script, err := io.ReadAll(piped)
		if err != nil {
			return err
		}
		return s.Script(ctx, "standard input", string(script), nil)
	})
	return command
}

// runFiles reads them all first, so that a mistyped name runs nothing. Only a single file may take data.
func runFiles(command *cobra.Command, s *shell.Shell, files []string, data io.Reader) error {
	scripts := make([][]byte, len(files))
	for i, file := range files {
		var err error
		if scripts[i], err = os.ReadFile(file); err != nil {
			return err
		}
	}
	if len(files) > 1 {
		data = nil
	}
	for i, file := range files {
		if err := s.Script(command.Context(), file, string(scripts[i]), data); err != nil {
			return err
		}
	}
	return nil
}

func defaultHistoryFile() string {
	base, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(base, "esker", "history")
}

func loadCommand() *cobra.Command {
	var server connection
	var options shell.LoadOptions
	command := &cobra.Command{
		Use: "load FILE...", Short: "Make a table from CSV, JSON or Parquet files, and load them", Args: cobra.MinimumNArgs(1),
		Long: "Make a table from CSV, JSON or Parquet files, and load them.\n" +
			"The columns are inferred, the files may be compressed, and each goes in whole or not at all.",
		Example: `  esker load trips.csv
  esker load --table events --order-by 'site, time' 2025-*.ndjson.gz
  esker load --table events --append today.parquet`,
	}
	flags := command.Flags()
	flags.StringVarP(&options.Table, "table", "t", "", "the table's name (default the first file's)")
	flags.StringVarP(&options.Format, "format", "f", "", "of the files (default what their names imply)")
	flags.StringVar(&options.OrderBy, "order-by", "", "the new table's sorting key, such as 'site, time'")
	flags.BoolVar(&options.Append, "append", false, "add to a table that exists")
	flags.StringArrayVar(&options.Settings, "setting", nil, "how to read the files, as in input_format_csv_skip_first_lines=1; may be repeated")
	command.MarkFlagsMutuallyExclusive("order-by", "append")
	server.attach(command, func(s *shell.Shell, files []string) error { return s.Load(command.Context(), files, options) })
	return command
}
