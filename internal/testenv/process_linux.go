package testenv

import (
	"os/exec"
	"syscall"
)

// EndWithTest makes a command's process end with the test binary, even if that panics or times out.
func EndWithTest(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
