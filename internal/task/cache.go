package task

import (
	"sync"
	"time"
)

// cache holds values that a worker's attempts share, and has one attempt at a time load each.
type cache[V any] struct {
	mutex   sync.Mutex
	entries map[int]*cacheEntry[V]
}

type cacheEntry[V any] struct {
	lock    chan struct{} // full while an attempt uses the fields below; unlike a mutex, it can be waited for with a timeout
	loaded  bool
	version uint64
	value   V
}

func (c *cache[V]) get(a *Attempt, key int, version uint64, load func() (V, error)) (V, error) {
	c.mutex.Lock()
	if c.entries == nil {
		c.entries = map[int]*cacheEntry[V]{}
	}
	entry := c.entries[key]
	if entry == nil {
		entry = &cacheEntry[V]{lock: make(chan struct{}, 1)}
		c.entries[key] = entry
	}
	c.mutex.Unlock()

	for waiting := true; waiting; {
		select {
		case entry.lock <- struct{}{}:
			waiting = false
		case <-time.After(pollWhileWaiting): // if anything hangs, it is the attempt that loads
			if err := a.Pulse(); err != nil {
				var none V
				return none, err
			}
		}
	}
	defer func() { <-entry.lock }()
	if !entry.loaded || entry.version != version {
		value, err := load()
		if err != nil {
			return value, err
		}
		entry.loaded, entry.version, entry.value = true, version, value
	}
	return entry.value, nil
}

const pollWhileWaiting = 50 * time.Millisecond

func (c *cache[V]) forget(stale func(key int) bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for key := range c.entries {
		if stale(key) {
			delete(c.entries, key)
		}
	}
}
