// Package heap paces the garbage collector for a server whose live memory may be 10 MiB or 1 GiB.
package heap

import (
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Go lets a heap double between collections. For a small one that means collecting all the
// time, and for a large one it wastes hundreds of MiB. So the heap grows by about this much.
const (
	headroom                  = 128 << 20
	leastPercent, mostPercent = 50, 400
)

// Pace sets the collector's goals for the life of the process. GOGC and GOMEMLIMIT, where set, win.
func Pace() {
	// Nothing serves a heap profile, and sampling for one takes time and memory.
	runtime.MemProfileRate = 0
	if _, err := memlimit.Set(); err != nil {
		slog.Debug("no container's memory limit was found", "error", err)
	}
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

// adjust runs after each collection: that frees the object which its last run left behind.
func adjust(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}

func percentFor(live uint64) int {
	return int(min(max(100*headroom/max(live, 1), leastPercent), mostPercent))
}
