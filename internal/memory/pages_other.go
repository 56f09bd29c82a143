//go:build !linux

package memory

func wantHugePages(_, _ uintptr) {}
