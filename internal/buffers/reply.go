package buffers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
)

// ReadReply is Read for a sender of our choosing, which gets the room that is free at once. If the body is the
// expected pieces, there is no Buffer: it was compared as it came, and never took more room than that.
func (b *Budget) ReadReply(ctx context.Context, r io.Reader, size, limit int64, expected [][]byte) (*Buffer, error) {
	if size > limit {
		return nil, tooLarge(limit)
	}
	window, whole, matched := b.allocate(pooledRoom(min(max(size, smallest), free))), Length(expected), 0
	for whole > 0 && (size < 0 || size == int64(whole)) {
		err := window.fill(r)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			window.Release()
			return nil, err
		}
		reached := matched + len(window.data)
		if (ended && reached != whole) || !HoldsAt(expected, matched, window.data) {
			break
		}
		if ended {
			window.Release()
			return nil, nil
		}
		matched, window.data = reached, window.data[:0]
	}
	if matched == 0 {
		return b.readOn(ctx, r, window, size, limit)
	}
	defer window.Release()
	earlier := net.Buffers(slices.Clone(expected))
	return b.Read(ctx, io.MultiReader(io.LimitReader(&earlier, int64(matched)), bytes.NewReader(window.data), r), size, limit)
}

func (b *Buffer) fill(r io.Reader) (err error) {
	for err == nil && len(b.data) < cap(b.data) {
		err = b.readSome(r)
	}
	return err
}
