//go:build !unix

package storage

import "io/fs"

// diskUsage returns the space that a file takes. Files here have no holes.
func diskUsage(info fs.FileInfo) int64 { return info.Size() }
