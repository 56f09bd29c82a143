package clients

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/eskerdb/esker/internal/demo"
	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/sql"
)

func TestConsoleInChromium(t *testing.T) {
	t.Parallel()
	const web = "../../internal/console/web"
	_, noChromium := exec.LookPath("chromium")
	_, noModules := os.Stat(web + "/node_modules/playwright-core")
	if err := cmp.Or(noChromium, noModules); err != nil && os.Getenv("ESKER_TEST_REQUIRE_TOOLS") == "" {
		t.Skipf("needs chromium, and npm ci in internal/console/web: %v", err)
	}
	const password = "sésame"
	s := servertest.Start(t, server.Config{Demo: true, Password: password})
	command := exec.CommandContext(t.Context(), "npm", "test")
	command.Dir, command.Env = web, append(os.Environ(), "ESKER_URL="+s.URL, "ESKER_PASSWORD="+password)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestTheDemoKeepsWhatIsThere(t *testing.T) {
	t.Parallel()
	const counts = `SELECT (SELECT count() FROM demo.orders), (SELECT count() FROM demo.logs), (SELECT sum(downloads) FROM demo.per_day),
		(SELECT count() FROM system.pipe_files)`
	config := server.Config{Demo: true, Store: t.TempDir(), FilesDir: t.TempDir()}
	first := servertest.Start(t, config)
	first.Expect("SELECT files_loaded, files_failed FROM system.pipes", "8\t1")
	examples, err := sql.Split(demo.Examples)
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range examples {
		if first.Run(example) == "" && strings.HasPrefix(example, "SELECT") {
			t.Errorf("no rows from %s", example)
		}
	}
	want := first.Run(counts)
	first.Run("DROP TABLE demo.logs") // as if the first run had been cut short
	first.Stop()

	second := servertest.Start(t, config)
	second.Expect(counts, want)
	second.Expect("SELECT customer, status FROM demo.orders WHERE id = 7", "42\trefunded")
	second.Run("DROP DATABASE demo")
	second.Run("CREATE DATABASE demo")
	second.Stop()

	config.Listen = "127.0.0.1:0"
	if running, err := server.Start(t.Context(), config); err == nil {
		running.Close()
		t.Error("the demo went into a database that was not its own")
	} else if !strings.Contains(err.Error(), "a database of its own named demo") {
		t.Error(err)
	}
}
