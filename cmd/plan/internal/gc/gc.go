// Package gc paces the garbage collector, unless GOGC or GOMEMLIMIT is set. As a package of
// its own it does so before most others are initialised, which spares a short run any collection.
package gc

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// smallestHeap is where Go collects first under GOGC=100. It grows in step with that setting.
	smallestHeap = 4 << 20
	// leastGrowth is how much may be allocated between two collections, however little is in use.
	leastGrowth = 24 << 20
)

func init() {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// pace runs after each collection.
func pace(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(live)
	used := int64(live[0].Value.Uint64() + live[1].Value.Uint64())
	debug.SetGCPercent(int(max(100, 100*leastGrowth/max(used, smallestHeap))))
	debug.SetMemoryLimit(limitFor(used))
	runtime.AddCleanup(new(*int), pace, 0)
}

// limitFor returns a soft limit on memory. Left alone, Go lets the heap grow to twice what is in use. The limit has
// it collect sooner where that keeps a run within a step, and moves up before it would leave the collector too little room.
func limitFor(used int64) int64 {
	limit := int64(240 << 20)
	for used+used/5 > limit {
		limit = max(3*limit, 768<<20)
	}
	return limit
}
