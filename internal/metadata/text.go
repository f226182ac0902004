package metadata

import (
	"bytes"
	"slices"

	"bergwarden/internal/buffers"
)

// Text is JSON in pieces, so that versions can share the largest. Any of them may be empty.
type Text [3][]byte

// Len is the length of the whole.
func (t Text) Len() int { return buffers.Length(t[:]) }

// Bytes copies the pieces together.
func (t Text) Bytes() []byte { return slices.Concat(t[:]...) }

// Equal reports whether both are the same JSON, however they are cut.
func (t Text) Equal(other Text) bool {
	return slices.EqualFunc(t[:], other[:], bytes.Equal) || (t.Len() == other.Len() && t.begins(other.Bytes()))
}

// Between lists the pieces of a reply that has this text in the middle.
func (t Text) Between(before, after []byte) [][]byte {
	return [][]byte{before, t[0], t[1], t[2], after}
}

func (t Text) begins(body []byte) bool {
	return len(body) >= t.Len() && buffers.HoldsAt(t[:], 0, body[:t.Len()])
}
