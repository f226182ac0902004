package onewrite

import (
	"net"
	"slices"
	"sync"
)

const room = 32 << 10

var gatherings = sync.Pool{New: func() any { return &gathering{copies: make([]byte, 0, room)} }}

// gathering is what has been written and not yet sent.
type gathering struct {
	lasting [][]byte
	// Each piece lies in copies, or in a lasting one.
	pieces, unsent net.Buffers
	copies         []byte
}

// add reports false if there is no room for data.
func (g *gathering) add(data []byte) bool {
	if !slices.ContainsFunc(g.lasting, func(piece []byte) bool { return endsIn(piece, data) }) {
		start := len(g.copies)
		if start+len(data) > room {
			return false
		}
		g.copies = append(g.copies, data...)
		data = g.copies[start:]
	}
	g.pieces = append(g.pieces, data)
	return true
}

// endsIn compares addresses: net/http fills its buffer from a large piece, and passes the rest on as it is.
func endsIn(piece, part []byte) bool {
	return len(part) > 0 && len(part) <= len(piece) && &part[0] == &piece[len(piece)-len(part)]
}

func (g *gathering) sendWith(last []byte, to *net.TCPConn) error {
	g.pieces = append(g.pieces, last)
	g.unsent = g.pieces
	_, err := g.unsent.WriteTo(to)
	clear(g.pieces)
	g.pieces, g.copies = g.pieces[:0], g.copies[:0]
	return err
}
