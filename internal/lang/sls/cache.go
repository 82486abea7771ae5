package sls

import "sync"

// generationSize is how many bytes of rendered text one generation of a cache
// stands for. What is made of that text is some thirty times as large.
const generationSize = 2 << 20

// cache makes each value once, however many ask at the same time. It holds two
// generations, and drops the older when the newer is full, so what is still in
// use survives a fleet in which every host renders something else.
type cache[K comparable, V any] struct {
	mu           sync.Mutex
	newer, older map[K]func() V
	size         int // of newer
}

func (c *cache[K, V]) get(key K, size int, build func() V) V {
	const (
		overhead = 64
		// Files are asked for in turn, so even the largest must leave room for others.
		largest = generationSize / 8
	)
	c.mu.Lock()
	entry := c.newer[key]
	if entry == nil {
		if entry = c.older[key]; entry == nil {
			entry = sync.OnceValue(build)
		}
		if c.newer == nil || c.size > generationSize {
			c.newer, c.older, c.size = map[K]func() V{}, c.newer, 0
		}
		c.newer[key] = entry
		c.size += min(size, largest) + overhead
	}
	c.mu.Unlock()
	return entry()
}

// memo makes each value once and keeps it.
type memo[K comparable, V any] struct{ entries sync.Map }

func (m *memo[K, V]) get(key K, build func() (V, error)) (V, error) {
	entry, known := m.entries.Load(key)
	if !known {
		entry, _ = m.entries.LoadOrStore(key, sync.OnceValues(build))
	}
	return entry.(func() (V, error))()
}
