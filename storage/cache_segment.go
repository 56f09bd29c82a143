package storage

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// A segment is a sparse file that caches up to 2,048 consecutive pages of one object:
//
//	0       checksums: 8 bytes for each page, zero while the page is absent
//	64 KiB  pages, each at its natural offset
//
// Whoever writes a page writes the same bytes, and space is only ever freed by unlinking a
// whole file. So processes share segments without locks, and a page that has been verified
// through an open file stays good until that file is closed. Nothing is synced: what a crash
// tears fails its checksum and is fetched again.
const (
	pageBytes     = 8 << 10 // a cold read is rounded out to pages, so they are small
	segmentPages  = 2048
	segmentBytes  = segmentPages * pageBytes
	headerBytes   = 64 << 10 // mostly a hole; aligned pages let the kernel cache and copy them whole
	checksumBytes = 8
	minFileBytes  = 4096 // what a segment takes of the disk before it holds a page
	segmentSuffix = ".pages"
)

// segmentName is a hash of everything that decides a segment's content.
type segmentName [16]byte

func nameSegment(namespace, key string, objectSize, index int64) segmentName {
	const layoutVersion = 2
	return xxh3.Hash128(fmt.Appendf(nil, "%d %q %q %d %d", layoutVersion, namespace, key, objectSize, index)).Bytes()
}

func (n segmentName) fileName() string { return hex.EncodeToString(n[:]) + segmentSuffix }

func parseSegmentName(fileName string) (segmentName, bool) {
	var name segmentName
	decoded, _ := hex.DecodeString(strings.TrimSuffix(fileName, segmentSuffix))
	copy(name[:], decoded)
	return name, name.fileName() == fileName
}

// checksum binds the hash of a page's bytes to its place. It is never zero.
func (n segmentName) checksum(page int64, hash uint64) uint64 {
	return (hash ^ xxh3.HashSeed(n[:], uint64(page))) | 1
}

// segment is what this process knows about an open segment.
type segment struct {
	entry    *cacheEntry
	verified [segmentPages / 64]atomic.Uint64
}

func (s *segment) isVerified(page int64) bool { return s.verified[page/64].Load()>>(page%64)&1 != 0 }

func (s *segment) markVerified(page int64) { s.verified[page/64].Or(1 << (page % 64)) }

// readVerified fills p from an offset among the pages, if they are all known to be good.
func (f *openFile) readVerified(p []byte, off int64) bool {
	pages := pagesOf(Range{off, int64(len(p))})
	for page := pages.first; page < pages.end; page++ {
		if !f.isVerified(page) {
			return false
		}
	}
	if readFull(f.File, p, headerBytes+off) != nil {
		for i := range f.verified {
			f.verified[i].Store(0)
		}
		return false
	}
	f.entry.served.Add(int64(len(p)))
	return true
}

var pageBuffers = sync.Pool{New: func() any { return new([pageBytes]byte) }}

// verify reports whether a page of the given length is present and good.
func (f *openFile) verify(page, length int64) bool {
	if f.isVerified(page) {
		return true
	}
	buffer := pageBuffers.Get().(*[pageBytes]byte)
	defer pageBuffers.Put(buffer)
	if readFull(f.File, buffer[:checksumBytes], page*checksumBytes) != nil {
		return false
	}
	want, data := binary.LittleEndian.Uint64(buffer[:]), buffer[:length]
	if want == 0 || readFull(f.File, data, headerBytes+page*pageBytes) != nil || f.entry.name.checksum(page, xxh3.Hash(data)) != want {
		return false
	}
	f.markVerified(page)
	return true
}

func (f *openFile) writeChecksums(name segmentName, firstPage int64, hashes []uint64) error {
	encoded := make([]byte, 0, len(hashes)*checksumBytes)
	for i, hash := range hashes {
		encoded = binary.LittleEndian.AppendUint64(encoded, name.checksum(firstPage+int64(i), hash))
	}
	_, err := f.WriteAt(encoded, firstPage*checksumBytes)
	return err
}
