package memory

import "golang.org/x/sys/unix"

// wantHugePages covers the whole pages at both ends too. It is only advice, so a refusal does not matter.
func wantHugePages(start, size uintptr) {
	from, to := start&^(hugePage-1), (start+size+hugePage-1)&^(hugePage-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE)
}
