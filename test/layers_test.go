// Package test holds the tests of Esker as a whole.
package test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePrefix = "github.com/eskerdb/esker/"

// layers lists the packages from the ground up. A package may import its own layer and those
// under it, and its subpackages belong to its layer.
var layers = []struct {
	name     string
	packages string
}{
	{"Ground", "storage internal/column internal/part internal/fault internal/settings internal/simd " +
		"internal/hashtable internal/memory internal/wide internal/calendar internal/pattern internal/textcodec internal/testhook"},
	{"Engine", "internal/sql internal/plan internal/exec internal/function internal/aggregate internal/format " +
		"internal/cast internal/expr"},
	{"Catalog", "catalog"},
	{"Tables", "dedup tiering internal/admin internal/dynamic internal/table"},
	{"Messages", "internal/job internal/bus"},
	{"Features", "internal/view internal/pipe internal/external"},
	{"Roles", "coordinator worker"},
	{"Fronts", "internal/httpapi internal/tcpapi internal/shell internal/console internal/demo"},
	{"Entry", "cmd/esker internal/server"},
}

// testHelpers may import anything, and only tests may import them.
const testHelpers = "test bench internal/casefile internal/testenv internal/column/columntest internal/server/servertest"

// unreachable lists what some packages must not import, even through other packages of the module.
var unreachable = []struct{ from, to string }{
	{layers[1].packages, "storage catalog internal/part github.com/nats-io net/http"},
	{"coordinator", "worker"},
	{"worker", "coordinator"},
}

// importGraph maps each package to its imports. The module's own paths lack its prefix.
type importGraph map[string][]string

func TestLayers(t *testing.T) {
	graph := readImportGraph(t, "..")
	if len(graph["storage"]) == 0 {
		t.Fatal("found no imports")
	}
	for _, violation := range graph.violations() {
		t.Error(violation)
	}
}

func TestLayersCatchViolations(t *testing.T) {
	for want, graph := range map[string]importGraph{
		"is in no layer":     {"internal/stray": nil},
		"from a layer above": {"catalog": {"dedup"}, "dedup": nil},
		"only for tests":     {"catalog": {"internal/testenv"}, "internal/testenv": nil},
		"reaches net/http":   {"internal/exec/join": {"internal/column"}, "internal/column": {"net/http"}},
		"reaches worker":     {"coordinator": {"worker"}, "worker": nil},
	} {
		if got := graph.violations(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("want one violation with %q, got %q", want, got)
		}
	}
}

func (g importGraph) violations() []string {
	var found []string
	report := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	for pkg, imports := range g {
		if isTestHelper(pkg) {
			continue
		}
		own := layerOf(pkg)
		if own < 0 {
			report("%s is in no layer: add it to the table in layers_test.go", pkg)
			continue
		}
		for _, imported := range imports {
			if _, ours := g[imported]; ours && isTestHelper(imported) {
				report("%s imports %s, which is only for tests", pkg, imported)
			} else if other := layerOf(imported); other > own {
				report("%s (%s) imports %s (%s), from a layer above it", pkg, layers[own].name, imported, layers[other].name)
			}
		}
		for _, rule := range unreachable {
			if !isUnder(pkg, rule.from) {
				continue
			}
			if route := g.route(pkg, rule.to, map[string]bool{}); route != nil {
				report("%s reaches %s: %s", pkg, route[len(route)-1], strings.Join(route, " -> "))
			}
		}
	}
	slices.Sort(found)
	return found
}

// route returns a chain of imports from pkg to one of the targets, or nil.
func (g importGraph) route(pkg, targets string, visited map[string]bool) []string {
	if isUnder(pkg, targets) {
		return []string{pkg}
	}
	visited[pkg] = true
	for _, imported := range g[pkg] {
		if !visited[imported] {
			if rest := g.route(imported, targets, visited); rest != nil {
				return append([]string{pkg}, rest...)
			}
		}
	}
	return nil
}

// isTestHelper also counts a subpackage named as Go's own helpers are, such as column/columntest.
func isTestHelper(pkg string) bool {
	return isUnder(pkg, testHelpers) || strings.HasSuffix(pkg, "test")
}

func isUnder(pkg, roots string) bool {
	return slices.ContainsFunc(strings.Fields(roots), func(root string) bool { return strings.HasPrefix(pkg+"/", root+"/") })
}

func layerOf(pkg string) int {
	for i, layer := range layers {
		if isUnder(pkg, layer.packages) {
			return i
		}
	}
	return -1
}

// readImportGraph reads every Go file but the tests, whatever its build constraints.
func readImportGraph(t *testing.T, root string) importGraph {
	graph := importGraph{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		folder, err := filepath.Rel(root, filepath.Dir(path))
		pkg := filepath.ToSlash(folder)
		imports := graph[pkg]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if imported = strings.TrimPrefix(imported, modulePrefix); !slices.Contains(imports, imported) {
				imports = append(imports, imported)
			}
		}
		graph[pkg] = imports
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return graph
}
