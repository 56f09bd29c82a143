package main

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// workload is a file of bench/workloads.
type workload struct {
	About    string
	Text     templates
	Computed map[string]string // further text, each the result of a query
	Data     []dataSet
	Setups   map[string]setupSpec
	Queries  map[string]string

	name                   string
	setupOrder, queryOrder []string
}

type dataSet struct {
	Name, Format, Select string
	Files                int
}

// setupSpec is one way to hold the data. The one named esker runs on Esker, and the others on ClickHouse.
type setupSpec struct {
	SameAs        string `toml:"same_as"`
	Create        []string
	Insert        string // the table that takes the data files, if any does
	Format        string
	QuerySettings string `toml:"query_settings"`
	Text          templates
}

func readWorkload(path string) (*workload, error) {
	w := &workload{name: strings.TrimSuffix(filepath.Base(path), ".toml")}
	meta, err := toml.DecodeFile(path, w)
	for _, key := range meta.Keys() {
		switch {
		case len(key) != 2:
		case key[0] == "queries":
			w.queryOrder = append(w.queryOrder, key[1])
		case key[0] == "setups" && !slices.Contains(w.setupOrder, key[1]):
			w.setupOrder = append(w.setupOrder, key[1])
		}
	}
	return w, err
}

func (w *workload) setup(name string) setupSpec { return w.Setups[cmp.Or(w.Setups[name].SameAs, name)] }

// templates holds the text that each $name stands for.
type templates map[string]string

var placeholder = regexp.MustCompile(`\$\w+`)

// expand replaces the names that it knows, twice over, as one text may name another.
func (t templates) expand(text string) string {
	for range 2 {
		text = placeholder.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(t[name[1:]], name) })
	}
	return text
}

func (t templates) with(more templates) templates {
	all := templates{}
	maps.Copy(all, t)
	maps.Copy(all, more)
	return all
}
