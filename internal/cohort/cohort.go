// Package cohort lets the requests of a busy process take each stage one after another, rather than each request all of its stages.
// A request's code does not fit the processor's caches, and a stage's does. No request ever waits for one that is not ready to run.
package cohort

import (
	"runtime"
	"sync/atomic"
)

// A Point keeps yielding for memory turns after it last found company. Else it tries once in probeEvery, since yielding alone is waste.
// That number is prime, or it could fall on the last of every burst.
const memory, probeEvery = 16, 61

// Point is the start of a stage. The zero Point is ready.
type Point struct {
	turns, lastMet, waiting atomic.Int64
}

// Gather lets the goroutines that are ready to run catch up.
func (p *Point) Gather() {
	if p.expectsCompany() {
		p.waiting.Add(1)
		runtime.Gosched()
		p.waiting.Add(-1)
	}
}

func (p *Point) expectsCompany() bool {
	turn := p.turns.Add(1)
	if p.waiting.Load() > 0 {
		p.lastMet.Store(turn)
	}
	return turn-p.lastMet.Load() < memory || turn%probeEvery == 0
}
