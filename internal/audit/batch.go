package audit

import (
	"runtime"
	"time"
)

// A write to a file costs more than all of a request's decisions. So under load,
// requests that are ready at the same moment share one. None waits for another to arrive.
const (
	// busyGap is the time between records below which company is likely.
	busyGap        = time.Millisecond
	maxBatchedLine = 16 << 10
	maxBatchBytes  = 256 << 10
)

// batches is guarded by the Log's mutex.
type batches struct {
	// open takes more lines. It is nil while there are none.
	open  *batch
	lines []byte
	last  time.Time
}

// batch is the outcome of one write.
type batch struct {
	written int
	err     error
}

// writeInCompany writes the line, or finds it written. It lets go of the mutex meanwhile.
func (l *Log) writeInCompany(line []byte) error {
	b, now := &l.batches, time.Now()
	alone := b.open == nil && now.Sub(b.last) > busyGap
	if b.last = now; alone || len(line) > maxBatchedLine || len(b.lines) > maxBatchBytes {
		_, err := l.write(line)
		return err
	}
	if b.open == nil {
		b.open = new(batch)
	}
	b.lines = append(b.lines, line...)
	joined, end := b.open, len(b.lines)

	l.mu.Unlock()
	runtime.Gosched()
	l.mu.Lock()

	if b.open == joined {
		joined.written, joined.err = l.write(b.lines)
		b.open, b.lines = nil, b.lines[:0]
	}
	if joined.written >= end {
		return nil
	}
	return joined.err
}
