//go:build bench

// Package bench measures the real binary beside its peers, in one run, and writes
// the figures of docs/performance.md. It needs Linux and two cores.
package bench

import (
	"flag"
	"testing"
	"time"

	"bergwarden/tests/interop/peers"
)

var (
	seed     = flag.Uint64("seed", 1, "makes the metadata and the grants")
	runTime  = flag.Duration("run-time", 2*time.Second, "how long each subject is driven in each round")
	rounds   = flag.Int("rounds", 5, "rounds to take the median of")
	inManual = flag.Bool("update", false, "write the figures into the manual")
)

func TestMain(m *testing.M) { peers.Main(m) }
