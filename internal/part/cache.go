package part

import (
	"container/list"
	"context"
	"sync"
)

// Cache keeps parts open, with their marks, dictionaries and loaded sections, within a budget
// of memory. It serves one store, and is safe for concurrent use. A nil *Cache keeps nothing.
type Cache struct {
	mu      sync.Mutex
	budget  int64
	used    int64
	entries map[string]*list.Element
	recent  list.List // of *cacheEntry, the latest first
}

type cacheEntry struct {
	name    string
	reader  lazy[*Reader]
	charged int64
}

// NewCache returns a cache that holds about that many bytes.
func NewCache(budget int64) *Cache {
	return &Cache{budget: budget, entries: map[string]*list.Element{}}
}

// Peek returns the reader that is kept under a name, or nil.
func (c *Cache) Peek(name string) *Reader {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[name]
	if element == nil || !element.Value.(*cacheEntry).reader.ready.Load() {
		return nil
	}
	c.recent.MoveToFront(element)
	return element.Value.(*cacheEntry).reader.value
}

// Open is the function [Open] for a part that the cache does not yet keep under its object's key.
func (c *Cache) Open(ctx context.Context, object Object, footerOffset, footerLength int64) (*Reader, error) {
	if c == nil {
		return Open(ctx, object, footerOffset, footerLength)
	}
	element := c.enter(object.Key())
	return element.Value.(*cacheEntry).reader.get(func() (*Reader, error) {
		r, err := Open(ctx, object, footerOffset, footerLength)
		if err != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.remove(element)
			return nil, err
		}
		r.onGrowth = func() { c.charge(element, r) }
		r.onGrowth()
		return r, nil
	})
}

func (c *Cache) enter(name string) *list.Element {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[name]
	if element == nil {
		element = c.recent.PushFront(&cacheEntry{name: name})
		c.entries[name] = element
	}
	c.recent.MoveToFront(element)
	return element
}

// charge brings a reader's share of the budget up to date. Those that it drops stay usable.
func (c *Cache) charge(element *list.Element, r *Reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := element.Value.(*cacheEntry)
	if c.entries[entry.name] != element {
		return
	}
	size := r.memory.Load()
	c.used, entry.charged = c.used+size-entry.charged, size
	for c.used > c.budget && c.recent.Len() > 0 {
		c.remove(c.recent.Back())
	}
}

func (c *Cache) remove(element *list.Element) {
	if entry := element.Value.(*cacheEntry); c.entries[entry.name] == element {
		c.used -= entry.charged
		delete(c.entries, entry.name)
		c.recent.Remove(element)
	}
}
