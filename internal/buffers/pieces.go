package buffers

import "bytes"

// Length is that of the pieces, taken as one.
func Length(pieces [][]byte) (length int) {
	for _, piece := range pieces {
		length += len(piece)
	}
	return length
}

// HoldsAt reports whether the pieces, taken as one, have part at this offset.
func HoldsAt(pieces [][]byte, offset int, part []byte) bool {
	for _, piece := range pieces {
		skipped := min(offset, len(piece))
		offset, piece = offset-skipped, piece[skipped:]
		shared := min(len(piece), len(part))
		if !bytes.Equal(piece[:shared], part[:shared]) {
			return false
		}
		part = part[shared:]
	}
	return len(part) == 0
}
