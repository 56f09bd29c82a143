package clients

import (
	"cmp"
	"os"
	"os/exec"
	"testing"

	"github.com/eskerdb/esker/internal/server"
	"github.com/eskerdb/esker/internal/server/servertest"
)

func TestNodeClient(t *testing.T) {
	_, noNode := exec.LookPath("node")
	_, noModules := os.Stat("node/node_modules/@clickhouse/client")
	if err := cmp.Or(noNode, noModules); err != nil && os.Getenv("ESKER_TEST_REQUIRE_TOOLS") == "" {
		t.Skipf("needs node, and npm ci in test/clients/node: %v", err)
	}
	s := servertest.Start(t, server.Config{Password: "sesame"})
	if output, err := exec.CommandContext(t.Context(), "node", "node/client.js", s.URL, "sesame").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
