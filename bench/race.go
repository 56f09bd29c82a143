package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/casefile"
)

// race is one workload's run. Esker's setup is the first.
type race struct {
	*workload
	setups []*setup
	wrong  []error
}

type setup struct {
	setupSpec
	endpoint
	name      string
	text      templates
	times     map[string]time.Duration // by data set and by query
	megabytes float64
}

func runRace(o options, path string) (*race, error) {
	w, err := readWorkload(path)
	if err != nil {
		return nil, err
	}
	if len(w.setupOrder) < 2 || w.setupOrder[0] != "esker" {
		return nil, fmt.Errorf("the setups must be esker and then some others")
	}
	peer, text := endpoint{o.clickHouse, "default"}, w.Text.with(templates{"scale": fmt.Sprint(o.scale)})
	for name, query := range w.Computed {
		if text[name], _, err = peer.query(text.expand(query)); err != nil {
			return nil, err
		}
	}
	files, err := makeFiles(peer, w, text, o.cache)
	if err != nil {
		return nil, err
	}
	r := &race{workload: w}
	for _, name := range w.setupOrder {
		s := &setup{setupSpec: w.setup(name), endpoint: endpoint{o.clickHouse, "race_" + w.name + "_" + name}, name: name, times: map[string]time.Duration{}}
		if s.text = text.with(s.Text); name == "esker" {
			s.url = o.esker
		}
		if !o.keep {
			if err := s.load(w.Data, files); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := s.weigh(); err != nil {
			return nil, err
		}
		r.setups = append(r.setups, s)
	}
	for _, name := range w.queryOrder {
		if err := r.time(name, o.runs); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// makeFiles returns the paths of each data set's files.
func makeFiles(peer endpoint, w *workload, text templates, cache string) (map[string][]string, error) {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, err
	}
	files := map[string][]string{}
	for _, data := range w.Data {
		for file := range data.Files {
			statement := text.with(templates{"file": strconv.Itoa(file)}).expand(data.Select) + " FORMAT " + data.Format
			digest := sha256.Sum256([]byte(statement))
			path := filepath.Join(cache, fmt.Sprintf("%x.%s", digest[:8], data.Format))
			if err := peer.download(statement, path); err != nil {
				return nil, err
			}
			files[data.Name] = append(files[data.Name], path)
		}
	}
	return files, nil
}

func (s *setup) load(sets []dataSet, files map[string][]string) error {
	for _, statement := range []string{"DROP DATABASE IF EXISTS " + s.database + " SYNC", "CREATE DATABASE " + s.database} {
		if _, _, err := (endpoint{s.url, "default"}).query(statement); err != nil {
			return err
		}
	}
	for _, statement := range s.Create {
		if _, _, err := s.query(s.text.expand(statement)); err != nil {
			return err
		}
	}
	if s.Insert == "" {
		return nil
	}
	for _, data := range sets {
		for _, path := range files[data.Name] {
			took, err := s.insert("INSERT INTO "+s.Insert+" FORMAT "+cmp.Or(s.Format, data.Format), path)
			if err != nil {
				return err
			}
			s.times[data.Name] += took
		}
		if err := s.settle(); err != nil {
			return err
		}
	}
	return nil
}

func (s *setup) weigh() error {
	answer, _, err := s.query("SELECT sum(bytes_on_disk) / 1e6 FROM system.parts WHERE active AND database = currentDatabase()")
	if err == nil {
		s.megabytes, err = strconv.ParseFloat(answer, 64)
	}
	return err
}

func (s *setup) ask(query string) (string, time.Duration, error) {
	if query = s.text.expand(query); s.name != "esker" {
		// That cache would remember which granules matched.
		query += " SETTINGS " + strings.TrimSuffix("use_query_condition_cache = 0, "+s.QuerySettings, ", ")
	}
	return s.query(query)
}

// time runs a query on each setup in turn, and notes any answer that is not the first ClickHouse setup's.
func (r *race) time(name string, runs int) error {
	answers, times := make([][]string, len(r.setups)), make([][]time.Duration, len(r.setups))
	for range runs + 1 {
		for i, s := range r.setups {
			answer, took, err := s.ask(r.Queries[name])
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			answers[i], times[i] = strings.Split(answer, "\n"), append(times[i], took)
		}
	}
	for i, s := range r.setups {
		s.times[name] = slices.Sorted(slices.Values(times[i][1:]))[runs/2]
		if !slices.EqualFunc(answers[1], answers[i], casefile.SameRow) {
			r.wrong = append(r.wrong, fmt.Errorf("%s: %s differs on %s: %.200q, want %.200q", r.name, name, s.name, answers[i], answers[1]))
		}
	}
	return nil
}
