// Package buffers reads whole bodies into pooled memory, and bounds how much of it is held at once.
package buffers

import (
	"context"
	"errors"
	"io"
	"math/bits"
	"runtime/debug"
	"slices"
	"sync"

	"bergwarden/internal/fault"
)

const (
	// Buffers of smallestShift to largestShift bits are pooled, by powers of two.
	smallestShift = 15
	largestShift  = 24
	smallest      = 1 << smallestShift
	huge          = 128 << 20
	// trust is how many times more room a sender gets than it has filled, on the way to a size that it declared.
	trust = 8
)

var pools [largestShift + 1]sync.Pool

// Buffer is a body in memory. It must be released once, and not used afterwards.
type Buffer struct {
	data    []byte
	budget  *Budget
	charged int64
	// next takes the byte that tells a full buffer from a finished body.
	next [1]byte
}

// Bytes is the body.
func (b *Buffer) Bytes() []byte { return b.data }

// Keep returns bytes that outlive the Buffer that part lies in. Only a pooled one needs a copy.
func Keep(part []byte) []byte {
	if len(part) > 1<<largestShift {
		return slices.Clip(part)
	}
	return slices.Clone(part)
}

// Release hands the memory back. A nil Buffer has none.
func (b *Buffer) Release() {
	if b != nil {
		b.budget.refund(b)
		b.recycle()
	}
}

// Read reads r to its end. size is what the sender declared, or -1: room is
// granted as bytes arrive, so declaring much and sending little holds little.
func (b *Budget) Read(ctx context.Context, r io.Reader, size, limit int64) (*Buffer, error) {
	if size > limit {
		return nil, tooLarge(limit)
	}
	return b.readOn(ctx, r, b.allocate(smallest), size, limit)
}

func (b *Budget) readOn(ctx context.Context, r io.Reader, buffer *Buffer, size, limit int64) (*Buffer, error) {
	for {
		var err error
		if len(buffer.data) < cap(buffer.data) {
			err = buffer.readSome(r)
		} else if _, err = io.ReadFull(r, buffer.next[:]); err == nil {
			buffer, err = b.grow(ctx, buffer, size, limit)
		}
		if int64(len(buffer.data)) > limit {
			err = tooLarge(limit)
		}
		if errors.Is(err, io.EOF) {
			return buffer, nil
		}
		if err != nil {
			buffer.Release()
			return nil, err
		}
	}
}

func (b *Buffer) readSome(r io.Reader) error {
	n, err := r.Read(b.data[len(b.data):cap(b.data)])
	b.data = b.data[:len(b.data)+n]
	return err
}

// grow moves a full buffer, and the byte read past it, to a larger one.
func (b *Budget) grow(ctx context.Context, full *Buffer, size, limit int64) (*Buffer, error) {
	filled := int64(len(full.data))
	if filled >= limit {
		return full, tooLarge(limit)
	}
	room := min(2*filled, limit)
	if size > filled {
		// Stepping down from the declared size makes the last step the longest, which copies least.
		for room = size; room > trust*filled; {
			room = (room + trust - 1) / trust
		}
	}
	if room <= 1<<largestShift {
		room = pooledRoom(room)
	}
	if err := b.charge(ctx, full, room); err != nil {
		return full, err
	}
	larger := b.allocate(room)
	larger.data = append(append(larger.data, full.data...), full.next[0])
	b.transfer(full, larger)
	full.recycle()
	return larger, nil
}

func pooledRoom(size int64) int64 { return 1 << bits.Len64(uint64(size-1)) }

func (b *Budget) allocate(room int64) *Buffer {
	var buffer *Buffer
	if room <= 1<<largestShift {
		buffer, _ = pools[bits.TrailingZeros64(uint64(room))].Get().(*Buffer)
	}
	if room >= huge {
		// The collector runs behind allocation, so huge buffers that are done with would pile up past any limit.
		debug.FreeOSMemory()
	}
	if buffer == nil {
		buffer = &Buffer{data: make([]byte, 0, room)}
	}
	buffer.budget = b
	return buffer
}

func (b *Buffer) recycle() {
	b.data, b.budget, b.charged = b.data[:0], nil, 0
	if room := cap(b.data); room <= 1<<largestShift {
		pools[bits.TrailingZeros(uint(room))].Put(b)
	}
}

func tooLarge(limit int64) error {
	if limit%(1<<20) == 0 {
		return fault.New(fault.TooLarge, "the body is larger than the limit of %d MiB", limit>>20)
	}
	return fault.New(fault.TooLarge, "the body is larger than the limit of %d bytes", limit)
}
