package sls

import (
	"cmp"
	"sync"
)

// generationSize is how many bytes of rendered text one generation of a cache
// stands for. What is made of that text is some thirty times as large.
const generationSize = 2 << 20

// cache makes each value once, however many ask at the same time. It holds two
// generations, and drops the older when the newer is full, so what is still in
// use survives a fleet in which every host renders something else. What is made
// of a large text is kept only once it has been asked for twice.
type cache[K comparable, V any] struct {
	mu           sync.Mutex
	newer, older map[K]*cached[V]
	size         int // of newer
}

type cached[V any] struct {
	value func() V // nil if it was not worth keeping
	asked int
}

// largeText is also the most that one text counts for: files are asked for in turn, so each must leave room for others.
const largeText = generationSize / 8

func (c *cache[K, V]) get(key K, size int, build func() V) V {
	c.mu.Lock()
	entry := c.entry(key, size)
	if entry.asked++; entry.value == nil {
		entry.value = sync.OnceValue(build)
	}
	value := entry.value
	c.mu.Unlock()

	made := value()
	if size > largeText {
		c.mu.Lock()
		defer c.mu.Unlock()
		if entry.asked == 1 {
			entry.value = nil
		}
	}
	return made
}

// entry returns the place of a key in the newer generation. The caller holds mu.
func (c *cache[K, V]) entry(key K, size int) *cached[V] {
	const overhead = 64
	if entry := c.newer[key]; entry != nil {
		return entry
	}
	entry := cmp.Or(c.older[key], &cached[V]{})
	if c.newer == nil || c.size > generationSize {
		c.newer, c.older, c.size = map[K]*cached[V]{}, c.newer, 0
	}
	c.newer[key] = entry
	c.size += min(size, largeText) + overhead
	return entry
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
