//go:build unix

package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/eskerdb/esker/internal/testenv"
)

// Process is a program that a test started. The end of its log is shown if the test fails.
type Process struct {
	Name string

	command *exec.Cmd
	logFile string
	ended   chan struct{}
}

func startProcess(t testing.TB, name, program string, args ...string) *Process {
	t.Helper()
	p := &Process{Name: name, command: exec.Command(program, args...), logFile: filepath.Join(t.TempDir(), "log"), ended: make(chan struct{})}
	log, err := os.Create(p.logFile)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	p.command.Stdout, p.command.Stderr = log, log
	p.command.Env = []string{
		"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "ESKER_TCP_LISTEN=127.0.0.1:0",
		"AWS_ACCESS_KEY_ID=" + testenv.AccessKey, "AWS_SECRET_ACCESS_KEY=" + testenv.SecretKey, "AWS_EC2_METADATA_DISABLED=true",
	}
	testenv.EndWithTest(p.command)
	if err := p.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.command.Wait() // ExitCode tells
		close(p.ended)
	}()
	t.Cleanup(func() {
		const shown = 1500
		if p.Kill(); t.Failed() {
			text := p.Log()
			t.Logf("the log of %s ends:\n%s", name, text[max(0, len(text)-shown):])
		}
	})
	return p
}

// Log returns what the process has written so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logFile) // it was made with the process
	return string(text)
}

// signal does nothing to a process that has ended.
func (p *Process) signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Kill ends the process with no warning.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

// Terminate asks the process to end, and does not wait.
func (p *Process) Terminate() { p.signal(syscall.SIGTERM) }

// Freeze stops the process where it is, with its connections open.
func (p *Process) Freeze() { p.signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (p *Process) Thaw() { p.signal(syscall.SIGCONT) }

// HasEnded reports whether the process is over.
func (p *Process) HasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// ExitCode waits for the process to end, and returns its status.
func (p *Process) ExitCode() int {
	<-p.ended
	return p.command.ProcessState.ExitCode()
}

// PeakMemory ends the process, and returns the most bytes that it ever had resident.
func (p *Process) PeakMemory() int64 {
	p.Kill()
	usage, _ := p.command.ProcessState.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}
