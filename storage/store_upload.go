package storage

import (
	"crypto/rand"
	"os"

	"github.com/zeebo/xxh3"
)

// cachingUpload copies an upload into segments of the cache. They have random names and no
// checksums until the object is committed, so a failed upload can never be read.
type cachingUpload struct {
	upload Upload
	store  *Store
	key    string
	size   int64

	page     []byte // the bytes since the last whole page
	drafts   []draftSegment
	bypassed bool
}

type draftSegment struct {
	name   segmentName
	hashes []uint64
}

func (u *cachingUpload) Write(p []byte) (int, error) {
	n, err := u.upload.Write(p)
	u.size += int64(n)
	// An object this large would push its own beginning out of the cache.
	if err != nil || u.size > u.store.cache.capacity/probationShare {
		u.discard()
	}
	for p = p[:n]; len(p) > 0 && !u.bypassed; {
		take := min(pageBytes-len(u.page), len(p))
		if take == pageBytes {
			u.cachePage(p[:take])
		} else if u.page = append(u.page, p[:take]...); len(u.page) == pageBytes {
			u.cachePage(u.page)
			u.page = u.page[:0]
		}
		p = p[take:]
	}
	return n, err
}

func (u *cachingUpload) cachePage(data []byte) {
	if len(u.drafts) == 0 || len(u.drafts[len(u.drafts)-1].hashes) == segmentPages {
		u.drafts = append(u.drafts, draftSegment{name: nameSegment(rand.Text(), "", 0, 0)})
	}
	cache, draft := u.store.cache, &u.drafts[len(u.drafts)-1]
	page := int64(len(draft.hashes))
	if file := cache.open(draft.name, page == 0); file == nil || !cache.writeData(file, page, data) {
		u.discard()
		return
	}
	draft.hashes = append(draft.hashes, xxh3.Hash(data))
}

func (u *cachingUpload) Commit() error {
	defer u.discard()
	if err := u.upload.Commit(); err != nil {
		return err
	}
	if len(u.page) > 0 && !u.bypassed {
		u.cachePage(u.page)
	}
	for i, draft := range u.drafts {
		u.store.cache.publish(draft, nameSegment(u.store.namespace, u.key, u.size, int64(i)))
	}
	return nil
}

func (u *cachingUpload) Abort() {
	u.upload.Abort()
	u.discard()
}

func (u *cachingUpload) discard() {
	for _, draft := range u.drafts {
		u.store.cache.remove(draft.name)
	}
	u.drafts, u.bypassed = nil, true
}

// publish gives a draft its checksums and its real name, unless it was evicted meanwhile.
func (c *Cache) publish(draft draftSegment, name segmentName) {
	file := c.open(draft.name, false)
	if file == nil || file.writeChecksums(name, 0, draft.hashes) != nil || os.Rename(c.path(draft.name), c.path(name)) != nil {
		return
	}
	c.remove(draft.name)
	c.files.close(c.path(name))
	c.open(name, false)
}
