//go:build unix

package storage

import (
	"io/fs"
	"syscall"
)

// diskUsage returns the space that a file takes, without its holes.
func diskUsage(info fs.FileInfo) int64 {
	const blockBytes = 512
	return info.Sys().(*syscall.Stat_t).Blocks * blockBytes
}
