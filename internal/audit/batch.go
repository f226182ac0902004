package audit

import (
	"io"
	"os"

	"bergwarden/internal/cohort"
)

// A write costs more than all of a request's decisions, so requests that are ready together share one.
const (
	fileBatchBytes = 256 << 10
	// A longer write to a pipe may be split by another's.
	pipeBatchBytes = 4 << 10
)

// batches is guarded by the Log's mutex.
type batches struct {
	// open takes more lines. It is nil while there are none.
	open  *batch
	lines []byte
	limit int
	ready cohort.Point
}

// batch is the outcome of one write.
type batch struct {
	written int
	err     error
}

func batchLimit(out io.Writer) int {
	if file, ok := out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return fileBatchBytes
		}
	}
	return pipeBatchBytes
}

// writeInCompany writes the line, or finds it written. It lets go of the mutex meanwhile.
func (l *Log) writeInCompany(line []byte) error {
	b := &l.batches
	if len(line) > b.limit {
		_, err := l.write(line)
		return err
	}
	if len(b.lines)+len(line) > b.limit {
		l.writeBatch()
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
		l.writeBatch()
	}
	if joined.written >= end {
		return nil
	}
	return joined.err
}

func (l *Log) writeBatch() {
	b := &l.batches
	b.open.written, b.open.err = l.write(b.lines)
	b.open, b.lines = nil, b.lines[:0]
}
