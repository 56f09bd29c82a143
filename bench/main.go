// Command bench loads workloads into Esker and into ClickHouse, checks that their answers agree,
// and times both. ClickHouse also makes the data, once, into a cache folder.
//
//	task bench -- --clickhouse http://127.0.0.1:18123 bench/workloads/guild.toml
//
// Runs alternate between the setups. A query's time is its median after one warm-up.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

type options struct {
	esker, clickHouse, cache, chart string
	scale                           float64
	runs                            int
	keep                            bool
}

func main() {
	var o options
	cache, _ := os.UserCacheDir() // without one the data goes under the working folder
	flag.StringVar(&o.esker, "esker", "http://127.0.0.1:8123", "Esker's URL")
	flag.StringVar(&o.clickHouse, "clickhouse", "http://127.0.0.1:18123", "ClickHouse's URL, with any user:password@")
	flag.StringVar(&o.cache, "cache", filepath.Join(cache, "esker-bench"), "where the data files are kept")
	flag.StringVar(&o.chart, "chart", "", "an SVG file to draw the speed-ups in")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the rows")
	flag.IntVar(&o.runs, "runs", 5, "timed runs of each query")
	flag.BoolVar(&o.keep, "keep", false, "use the tables of the last run")
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, paths []string) error {
	if len(paths) == 0 || o.runs < 1 {
		return errors.New("name some workloads, such as bench/workloads/*.toml, and at least one run")
	}
	var races []*race
	var wrong []error
	for _, path := range paths {
		r, err := runRace(o, path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		r.printTable(os.Stdout)
		races, wrong = append(races, r), append(wrong, r.wrong...)
	}
	if o.chart != "" && len(wrong) == 0 {
		return os.WriteFile(o.chart, chart(races), 0o644)
	}
	return errors.Join(wrong...)
}
