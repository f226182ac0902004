package audit

import "bergwarden/internal/cohort"

// A write to a file costs more than all of a request's decisions, so requests that are ready together share one.
const (
	maxBatchedLine = 16 << 10
	maxBatchBytes  = 256 << 10
)

// batches is guarded by the Log's mutex.
type batches struct {
	// open takes more lines. It is nil while there are none.
	open  *batch
	lines []byte
	ready cohort.Point
}

// batch is the outcome of one write.
type batch struct {
	written int
	err     error
}

// writeInCompany writes the line, or finds it written. It lets go of the mutex meanwhile.
func (l *Log) writeInCompany(line []byte) error {
	b := &l.batches
	if len(line) > maxBatchedLine || len(b.lines) > maxBatchBytes {
		_, err := l.write(line)
		return err
	}
	if b.open == nil {
		b.open = new(batch)
	}
	b.lines = append(b.lines, line...)
	joined, end := b.open, len(b.lines)

	l.mu.Unlock()
	b.ready.Gather()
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
