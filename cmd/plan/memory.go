package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

func init() {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		limitMemory(0)
	}
}

// limitMemory runs after each collection. Left alone, Go lets the heap grow to twice what is in use. This has it
// collect sooner where that keeps the process within 256 MiB, or else three times that, and so on. The limit is
// soft, and moves up a step before it would leave the collector too little room.
func limitMemory(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(live)
	used, limit := int64(live[0].Value.Uint64()+live[1].Value.Uint64()), int64(256<<20)
	for used+used/5 > limit {
		limit *= 3
	}
	debug.SetMemoryLimit(limit)
	runtime.AddCleanup(new(*int), limitMemory, 0)
}
