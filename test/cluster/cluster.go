//go:build unix

// Package cluster tests Esker as separate processes, and gives other tests the means to. [Start] starts a
// bucket and a NATS server, to which [Cluster.Coordinator] and [Cluster.Worker] add processes.
// A package that uses it runs its tests through [Main].
package cluster

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eskerdb/esker/internal/server/servertest"
	"github.com/eskerdb/esker/internal/testenv"
)

var eskerProgram, natsProgram string

// Main builds the programs, and then runs the tests.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "esker-programs-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	eskerProgram = filepath.Join(dir, "esker")
	goCommand("build", "-ldflags=-s -w", "-o", eskerProgram, "github.com/eskerdb/esker/cmd/esker")
	natsProgram = goCommand("tool", "-n", "nats-server")
	m.Run()
}

func goCommand(args ...string) string {
	command := exec.Command("go", args...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		panic(fmt.Errorf("go %s: %w", args[0], err))
	}
	return strings.TrimSpace(string(output))
}

// Cluster is a store and a NATS server. Its processes end with the test.
type Cluster struct {
	S3    *testenv.S3
	Store string
	NATS  *Process
	// NATSURL stays the same when NATS is restarted.
	NATSURL string

	t       testing.TB
	started int
}

// Start starts a cluster of no Esker processes, on MinIO if that is on PATH and else on the fake S3.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, NATSURL: "nats://" + testenv.FreeAddress(t)}
	if _, err := exec.LookPath("minio"); err == nil || os.Getenv(testenv.RequireMinIO) != "" {
		c.S3 = testenv.MinIO(t)
	} else {
		c.S3 = testenv.FakeS3(t)
	}
	c.Store = c.S3.NewLocation(t)
	c.StartNATS()
	return c
}

// StartNATS starts the NATS server with an empty disk. Any earlier one must have been killed.
func (c *Cluster) StartNATS() {
	c.t.Helper()
	address := strings.TrimPrefix(c.NATSURL, "nats://")
	host, port, _ := net.SplitHostPort(address)
	c.NATS = startProcess(c.t, "nats", natsProgram, "--addr", host, "--port", port, "--jetstream", "--store_dir", c.t.TempDir())
	Eventually(c.t, "NATS listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// Node is a coordinator or a worker.
type Node struct {
	*Process
	servertest.Client
}

// Coordinator starts one, with any further flags, and waits until it is ready.
func (c *Cluster) Coordinator(flags ...string) *Node {
	c.t.Helper()
	return c.node("coordinator", append([]string{"--tcp-listen=", "--files-dir", c.t.TempDir()}, flags...))
}

// Worker starts one with an empty disk, and waits until it is ready.
func (c *Cluster) Worker(flags ...string) *Node {
	c.t.Helper()
	return c.node("worker", flags)
}

func (c *Cluster) node(role string, flags []string) *Node {
	c.t.Helper()
	c.started++
	name := fmt.Sprint(role, "-", c.started)
	n := &Node{Client: servertest.Client{T: c.t}, Process: startProcess(c.t, name, eskerProgram, append([]string{
		role, "--name", name, "--store", c.Store, "--nats", c.NATSURL, "--listen", "127.0.0.1:0", "--cache-dir", c.t.TempDir(), "--log-format", "json",
	}, flags...)...)}
	Eventually(c.t, name+" is ready", func() bool {
		if n.HasEnded() {
			c.t.Fatalf("%s ended", name)
		}
		_, rest, _ := strings.Cut(n.Log(), `"url":"`)
		n.URL, _, _ = strings.Cut(rest, `"`)
		_, err := n.get("/ready")
		return err == nil
	})
	return n
}

func (n *Node) get(path string) (string, error) {
	response, err := http.Get(n.URL + path)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(body), err
}

// Metric returns a value of /metrics. The name includes any labels.
func (n *Node) Metric(name string) float64 {
	n.T.Helper()
	page, err := n.get("/metrics")
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, parseErr := strconv.ParseFloat(text, 64)
	if err = errors.Join(err, parseErr); err != nil {
		n.T.Fatalf("metric %s of %s: %v", name, n.Name, err)
	}
	return value
}

// AwaitWorkers waits until a coordinator knows of exactly that many.
func (n *Node) AwaitWorkers(count int) {
	n.T.Helper()
	Eventually(n.T, fmt.Sprint(n.Name, " has ", count, " workers"), func() bool {
		return n.Run("SELECT count() FROM system.workers") == strconv.Itoa(count)
	})
}

// Eventually waits for a condition, and fails the test if it takes unreasonably long.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
