//go:build !linux

package testenv

import "os/exec"

// EndWithTest does nothing: only Linux can end a process along with its parent.
func EndWithTest(*exec.Cmd) {}
