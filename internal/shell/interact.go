package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reeflective/readline"

	"github.com/eskerdb/esker/internal/sql"
)

const help = `End a statement with ; to run it, or with \G to see each row as a record.
Tab completes, Ctrl-R searches the history, Ctrl-C cancels, and Ctrl-D leaves.
`

// Interact runs statements from the terminal until the user leaves. They are added to the history
// file, unless that is "". Ctrl-C cancels only a statement, so the context's end is not heeded.
func (s *Shell) Interact(ctx context.Context, historyFile string) error {
	ctx = context.WithoutCancel(ctx)
	signal.Reset(syscall.SIGTERM)
	interrupts := make(chan os.Signal, 1) // so that one between two statements does not end the process
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	words := &vocabulary{client: s.client}
	editor := s.newEditor(ctx, words, historyFile)
	fmt.Fprintf(s.out, "Connected to %s.\n%s\n", s.client.url.Host, help)
	for {
		entry, err := editor.Readline()
		switch word := command(entry); {
		case errors.Is(err, readline.ErrInterrupt):
		case errors.Is(err, io.EOF), slices.Contains(farewells, word):
			return nil
		case err != nil:
			return err
		case word == "help":
			fmt.Fprint(s.out, help)
		default:
			if err := s.enter(ctx, entry); err != nil {
				fmt.Fprintf(s.err, "Error: %s\n\n", printableLines(err.Error()))
			}
			words.forget()
		}
	}
}

var farewells = []string{"exit", "quit", `\q`}

func command(entry string) string { return strings.ToLower(strings.Trim(entry, "; \t\n")) }

func (s *Shell) newEditor(ctx context.Context, words *vocabulary, historyFile string) *readline.Shell {
	editor := readline.NewShell()
	for _, option := range []string{"completion-ignore-case", "enable-bracketed-paste", "menu-complete-display-prefix", "input-meta", "output-meta"} {
		editor.Config.Vars[option] = true
	}
	editor.Config.Vars["convert-meta"] = false
	editor.Prompt.Primary(func() string { return printable(s.database) + "> " })
	editor.AcceptMultiline = func(entry []rune) bool { return isComplete(string(entry)) }
	editor.Completer = func(entry []rune, cursor int) readline.Completions {
		prefix, candidates := words.complete(ctx, s.database, string(entry[:cursor]))
		completions := readline.CompleteValues(candidates...)
		completions.PREFIX = prefix
		return completions
	}
	if historyFile != "" {
		if err := os.MkdirAll(filepath.Dir(historyFile), 0o700); err != nil {
			fmt.Fprintln(s.err, "The history will not be kept:", err)
			return editor
		}
		history, _ := readline.NewHistoryFromFile(historyFile) // a file that is not there yet is an empty history
		editor.History.Add("history", discreetHistory{history})
	}
	return editor
}

// discreetHistory keeps passwords and keys out of the file.
type discreetHistory struct{ readline.History }

func (h discreetHistory) Write(entry string) (int, error) {
	return h.History.Write(sql.WithoutSecrets(entry))
}

// isComplete reports whether Enter runs the entry, or else starts another line of it.
func isComplete(entry string) bool {
	if word := command(entry); word == "" || word == "help" || slices.Contains(farewells, word) {
		return true
	}
	// A word after a finished statement is a statement by itself.
	const probe = "probe"
	if cut, vertical := strings.CutSuffix(strings.TrimSpace(entry), `\G`); vertical {
		entry = cut + ";"
	}
	statements, err := sql.Split(entry + "\n" + probe)
	return err == nil && statements[len(statements)-1] == probe
}

// enter runs an entry's statements, up to the first that fails or is interrupted.
func (s *Shell) enter(ctx context.Context, entry string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	entry, vertical := strings.CutSuffix(strings.TrimSpace(entry), `\G`)
	statements, err := sql.Split(entry)
	if err != nil {
		return err
	}
	for i, text := range statements {
		statement, started := newStatement(text), time.Now()
		statement.vertical = vertical && i == len(statements)-1
		outcome, err := s.run(ctx, statement)
		if err != nil {
			return err
		}
		fmt.Fprintf(s.out, "%s (%.3f s)\n\n", outcome, time.Since(started).Seconds())
	}
	return nil
}
