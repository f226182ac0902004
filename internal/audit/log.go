package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"bergwarden/internal/config"
)

// An encoder that one huge record has grown is not kept.
const maxPooledLine = 1 << 20

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Log is the audit log. It is safe for concurrent use.
type Log struct {
	path    string
	stderr  io.Writer
	exports []*export
	failing atomic.Bool

	mu   sync.Mutex
	out  io.Writer
	file *os.File
	// torn says that the output ends in the middle of a line.
	torn bool
	// unwritten is the last record whose write failed.
	unwritten        []byte
	allowed, refused ring
	batches          batches
}

// Open opens the log for appending. Without a path, records go to stdout.
func Open(cfg config.Audit, stdout, stderr io.Writer) (*Log, error) {
	log := &Log{path: cfg.Path, out: stdout, stderr: stderr, batches: batches{limit: batchLimit(stdout)}}
	if err := log.Reopen(); err != nil {
		return nil, err
	}
	var err error
	if log.exports, err = startExports(cfg); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// Write returns once the record is in the log, and keeps no reference to it. If that
// fails, the record goes to standard error.
func (l *Log) Write(record *Record) error {
	encoder := encoders.Get().(*encoder)
	line := encoder.encode(record)
	err := l.append(line, record.Allowed)
	for _, export := range l.exports {
		export.offer(record, line)
	}
	if cap(line) <= maxPooledLine {
		encoders.Put(encoder)
	}
	return err
}

func (l *Log) append(line []byte, allowed bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if allowed {
		l.allowed.add(line)
	} else {
		l.refused.add(line)
	}
	if err := l.writeInCompany(line); err != nil {
		countLost("log", 1)
		// There is nowhere left to report a failure of this write.
		_, _ = l.stderr.Write(line)
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

// write returns how much of the lines went out.
func (l *Log) write(lines []byte) (int, error) {
	whole := lines
	if l.torn {
		whole = append([]byte{'\n'}, lines...)
	}
	written, err := l.out.Write(whole)
	if written > 0 {
		l.torn = whole[written-1] != '\n'
	}
	if l.failing.Store(err != nil); err != nil {
		l.unwritten = bytes.Clone(lines[bytes.LastIndexByte(lines[:len(lines)-1], '\n')+1:])
	}
	return written - (len(whole) - len(lines)), err
}

// Retry writes the last record again if the log is failing. A replica that is
// not ready gets no requests, so nothing else would show that the log has recovered.
func (l *Log) Retry() {
	if !l.Failing() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Failing() {
		_, _ = l.write(l.unwritten) // Failing tells.
	}
}

// Failing reports whether the last write failed. The next one that succeeds clears it.
func (l *Log) Failing() bool { return l.failing.Load() }

// Reopen opens the path anew, after the file was rotated. If it cannot, the old file stays in use.
func (l *Log) Reopen() error {
	if l.path == "" {
		return nil
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("open the audit log: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// The open batch was gathered within the old output's limit.
	if l.batches.open != nil {
		l.writeBatch()
	}
	old := l.file
	l.batches.limit = batchLimit(file)
	l.out, l.file, l.torn = file, file, endsMidLine(file)
	if old == nil {
		return nil
	}
	return old.Close()
}

func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	reader, err := os.Open(file.Name())
	if err != nil {
		// A log may be writable and not readable. An empty line does no harm.
		return true
	}
	defer func() { _ = reader.Close() }()
	var last [1]byte
	_, err = reader.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

// Close gives the exports a few seconds to finish, and closes the file.
func (l *Log) Close() error {
	var failures []error
	for _, export := range l.exports {
		failures = append(failures, export.stop())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		failures = append(failures, l.file.Close())
		l.file = nil
	}
	return errors.Join(failures...)
}
