// Differential runs random statements on Esker and on ClickHouse, and reports where they differ.
//
//	task differential -- --clickhouse http://127.0.0.1:8123 [--seed N] [--statements N] [--record FILE]
//
// Statements come from the rules in grammar/ and read the tables of tables.go. One that differs
// is shrunk, then looked up in known.go. The exit status is 1 if any is not there.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eskerdb/esker/internal/server"
)

type options struct {
	clickHouse, rule, record string
	seed                     uint64
	statements               int
	showKnown                bool
}

func main() {
	var o options
	flag.StringVar(&o.clickHouse, "clickhouse", "", "the `URL` of ClickHouse's HTTP interface; its time zone must be UTC")
	flag.Uint64Var(&o.seed, "seed", uint64(time.Now().Unix()), "the same seed gives the same statements")
	flag.IntVar(&o.statements, "statements", 20000, "how many statements to run")
	flag.StringVar(&o.rule, "rule", "statement", "the rule of the grammar to start from")
	flag.StringVar(&o.record, "record", "", "write the new differences to this case `file`, with ClickHouse's answers")
	flag.BoolVar(&o.showKnown, "known", false, "show the known differences too")
	flag.Parse()
	if o.clickHouse == "" {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := start(ctx, o)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "differential:", err)
		os.Exit(1)
	}
}

func start(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "esker-differential-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	esker, err := server.Start(ctx, server.Config{
		Listen: "127.0.0.1:0", Store: filepath.Join(dir, "store"), CacheDir: filepath.Join(dir, "cache"), FilesDir: dir, CacheSize: 1 << 30,
	})
	if err != nil {
		return err
	}
	defer esker.Close()
	return compareServers(ctx, o, esker.URL, os.Stdout)
}

// run is one comparison of two servers.
type run struct {
	options
	reference, esker engine
	out              io.Writer

	mu       sync.Mutex
	counts   map[string]int
	findings []outcome
}

func compareServers(ctx context.Context, o options, eskerURL string, out io.Writer) error {
	g, err := loadGrammar()
	if err != nil {
		return err
	}
	if g[o.rule] == nil {
		return fmt.Errorf("the grammar has no rule %q", o.rule)
	}
	reference, err := url.Parse(o.clickHouse)
	if err != nil {
		return err
	}
	reference.RawQuery = "max_memory_usage=500000000&max_execution_time=20&" + reference.RawQuery
	database := "differential_" + strings.ToLower(rand.Text()[:8])
	r := &run{options: o, reference: engine{reference.String(), database}, esker: engine{eskerURL, database}, out: out, counts: map[string]int{}}
	for _, e := range []engine{r.reference, r.esker} {
		defer e.drop(context.WithoutCancel(ctx))
		if err := e.load(ctx); err != nil {
			return err
		}
	}
	const inFlight = 4
	var (
		next   atomic.Int64
		group  sync.WaitGroup
		faults [inFlight]error
	)
	for i := range faults {
		group.Go(func() {
			for n := int(next.Add(1)); n <= o.statements && faults[i] == nil; n = int(next.Add(1)) {
				faults[i] = r.check(ctx, g.statement(o.rule, o.seed, n))
			}
		})
	}
	group.Wait()
	return errors.Join(append(faults[:], r.finish())...)
}

func (r *run) askBoth(ctx context.Context, sql string) (outcome, error) {
	want, errWant := r.reference.ask(ctx, sql)
	got, errGot := r.esker.ask(ctx, sql)
	return outcome{sql, want, got}, errors.Join(errWant, errGot)
}

// check runs a statement, and counts it by what came of it.
func (r *run) check(ctx context.Context, statement *node) error {
	found, err := r.askBoth(ctx, statement.String())
	if err != nil {
		return err
	}
	if found.kind() != same {
		shrink(statement, func(sql string) bool {
			tried, err := r.askBoth(ctx, sql)
			// Keeping the codes keeps it the same difference.
			if err != nil || tried.kind() != found.kind() || tried.want.code != found.want.code || tried.got.code != found.got.code {
				return false
			}
			found = tried
			return true
		})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch entry := knownAs(found); {
	case found.kind() == same && found.want.failed():
		r.counts["same error"]++
	case found.kind() == same:
		r.counts["same answer"]++
	case entry != "":
		if r.counts["known: "+entry]++; r.showKnown {
			_, err = fmt.Fprintf(r.out, "(%s) %s", entry, found)
		}
	default:
		r.counts["new: "+string(found.kind())]++
		if !slices.ContainsFunc(r.findings, func(earlier outcome) bool { return earlier.sql == found.sql }) {
			r.findings = append(r.findings, found)
			_, err = fmt.Fprint(r.out, found)
		}
	}
	return err
}

// finish prints the counts and records the findings.
func (r *run) finish() (err error) {
	summary := fmt.Sprintf("\nseed %d\n", r.seed)
	for _, name := range slices.Sorted(maps.Keys(r.counts)) {
		summary += fmt.Sprintf("%7d  %s\n", r.counts[name], name)
	}
	if _, err = io.WriteString(r.out, summary); err != nil || len(r.findings) == 0 {
		return err
	}
	if r.record != "" {
		cases := strings.Join(setup(), "\n\n") + "\n"
		for _, found := range r.findings {
			cases += "\n" + found.asCase()
		}
		err = os.WriteFile(r.record, []byte(cases), 0o600)
	}
	return errors.Join(err, fmt.Errorf("%d new differences", len(r.findings)))
}
