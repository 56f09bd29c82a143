package test

import (
	"archive/zip"
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/casefile"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

var keepStore = flag.String("keep-store", "", "run stores/make.sql into a new stores/`NAME`.zip, and record its answers in stores/NAME.test")

// keptFiles is enough for a pipe's ledger to get an object of its own.
const keptFiles = 70

// TestKeptStoresOpen opens a store of each released format, reads all that it holds, and writes to it.
func TestKeptStoresOpen(t *testing.T) {
	if *keepStore != "" {
		keep(t, filepath.Join("stores", *keepStore))
	}
	archives, _ := filepath.Glob("stores/*.zip")
	if len(archives) == 0 {
		t.Fatal("found no stores")
	}
	for _, archive := range archives {
		name := strings.TrimSuffix(archive, ".zip")
		t.Run(filepath.Base(name), func(t *testing.T) {
			files := t.TempDir()
			s := serveKept(t, unpack(t, archive), files)
			for _, block := range questions(t, name) {
				if got, want := answer(s, block), strings.Join(block.Want, "\n"); got != want {
					t.Errorf("%s.test:%d: %s\n got: %s\nwant: %s", name, block.Line, block.SQL, got, want)
				}
			}
			s.Expect("SELECT count(), min(guild) FROM kept.copy", "90\t9", "user", "manager", "password", "secret")

			// The pipe remembers its files, and loads only the new one.
			drop(t, files, keptFiles)
			s.Await("SELECT count(), uniqExact(n), max(n) FROM kept.loaded", "71\t71\t70")
		})
	}
}

// serveKept starts a server that sweeps nothing, however old the store has become, and whose pipe finds its files.
func serveKept(t *testing.T, store, files string) *servertest.Server {
	for n := range keptFiles {
		drop(t, files, n)
	}
	return servertest.Start(t, server.Config{Store: store, FilesDir: files, CheckpointEvery: 20, Retention: 100 * 365 * 24 * time.Hour})
}

// drop writes a file of one row. Its time is fixed, because that is its ETag.
func drop(t *testing.T, folder string, n int) {
	row := strconv.Itoa(n)
	path, written := filepath.Join(folder, row), time.Unix(1700000000, 0)
	must(t, os.WriteFile(path, []byte(row+"\n"), 0o600))
	must(t, os.Chtimes(path, written, written))
	must(t, os.Rename(path, path+".csv"))
}

func unpack(t *testing.T, archive string) (store string) {
	packed, err := zip.OpenReader(archive)
	must(t, err)
	defer func() { _ = packed.Close() }()
	store = t.TempDir()
	must(t, os.CopyFS(store, packed))
	return store
}

func questions(t *testing.T, name string) []casefile.Block {
	blocks, err := casefile.Parse(readIfThere(t, name+".test"))
	if err != nil || len(blocks) == 0 {
		t.Fatalf("%s.test has %d statements: %v", name, len(blocks), err)
	}
	return blocks
}

// answer returns a statement's rows, each after "> ".
func answer(s *servertest.Server, block casefile.Block) string {
	rows := s.Run(block.SQL)
	if rows == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(rows, "\n", "\n> ")
}

func keep(t *testing.T, name string) {
	if _, err := os.Stat(name + ".zip"); err == nil {
		t.Fatalf("%s.zip exists, and a released store is never made again", name)
	}
	store := t.TempDir()
	s := serveKept(t, store, t.TempDir())
	s.Run("SYSTEM STOP MERGES")
	for _, e := range examplesIn(t, "make.sql", readIfThere(t, "stores/make.sql")) {
		s.Run(e.text)
	}
	s.Await("SELECT count() FROM kept.loaded", strconv.Itoa(keptFiles))
	for ; ; time.Sleep(100 * time.Millisecond) {
		if runs, _ := filepath.Glob(filepath.Join(store, "ledgers", "*")); len(runs) > 0 {
			s.Run("SELECT sleep(1)") // for its commit
			break
		}
	}
	s.Stop()

	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	must(t, packer.AddFS(os.DirFS(store)))
	must(t, packer.Close())

	s = serveKept(t, store, t.TempDir())
	var recorded []string
	for _, block := range questions(t, name) {
		recorded = append(recorded, strings.TrimSuffix(block.SQL+"\n"+answer(s, block), "\n")+"\n")
	}
	must(t, os.WriteFile(name+".zip", archive.Bytes(), 0o600))
	must(t, os.WriteFile(name+".test", []byte(strings.Join(recorded, "\n")), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
