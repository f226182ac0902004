package metadata

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"bergwarden/internal/buffers"
)

// history is the beginning of a list of snapshots, up to the end of one of them. Snapshots are most of a large
// table's metadata, and a commit leaves the old ones as they were. So versions share it, and read only what was added.
type history struct {
	text []byte
	// decoded may be the work of a shorter history that this one continues.
	decoded atomic.Pointer[decodedSnapshots]
}

// decodedSnapshots are those in the first so many bytes of the list.
type decodedSnapshots struct {
	snapshots []*Snapshot
	bytes     int
}

const (
	// anySnapshots stands for the history in a version's own JSON.
	anySnapshots    = "[null"
	shortestHistory = 1024
	// maxOwnBytes bounds what is copied to set a history apart.
	maxOwnBytes = 16 << 20
	// A history is extended once one part in so many has been added since.
	extensionShare = 32
)

// keep takes the metadata that text starts with. last may be nil.
func (m *Metadata) keep(text []byte, last *Metadata) (err error) {
	var end int
	if known, found := last.findHistoryIn(text); found {
		own := withStandIn(text, known)
		m.outline, end, err = scanOutline(own)
		// Only this proves that what was found is the member, and not some text that looks like it.
		if err == nil && m.outline[memberSnapshots].start == known.start {
			m.own, m.history = own[:end], last.history
			if added := openList(m.member(memberSnapshots)); len(added) > len(m.history.text)/extensionShare {
				m.setApart(added, &history{text: buffers.Keep(text[known.start : known.end+len(added)-len(anySnapshots)])})
				m.history.decoded.Store(last.history.decoded.Load())
			}
			return nil
		}
	}
	if m.outline, end, err = scanOutline(text); err != nil {
		return err
	}
	m.own = text[:end]
	if list := openList(m.member(memberSnapshots)); len(list) >= shortestHistory && end-len(list) <= maxOwnBytes {
		m.setApart(list, &history{text: buffers.Keep(list)})
	} else {
		m.own = buffers.Keep(m.own)
	}
	return nil
}

func (m *Metadata) findHistoryIn(text []byte) (at span, found bool) {
	const sample = 32
	if m == nil || m.history == nil || len(text)-len(m.history.text) > maxOwnBytes {
		return at, false
	}
	list := m.history.text
	at.start = bytes.Index(text, list[:sample])
	at.end = at.start + len(list)
	return at, at.start >= 0 && bytes.HasPrefix(text[at.start:], list)
}

// setApart takes the open list of snapshots out of the version's own JSON.
func (m *Metadata) setApart(list []byte, into *history) {
	start := m.outline[memberSnapshots].start
	m.own, m.history = withStandIn(m.own, span{start, start + len(list)}), into
	m.outline.shift(start, len(anySnapshots)-len(list))
}

func withStandIn(text []byte, list span) []byte {
	return slices.Concat(text[:list.start], []byte(anySnapshots), text[list.end:])
}

// withHistory undoes that, for JSON whose stand-in lies at start.
func (m *Metadata) withHistory(own []byte, start int) Text {
	if m.history == nil {
		return Text{own}
	}
	return Text{own[:start], m.history.text, own[start+len(anySnapshots):]}
}

// openList is a list of objects up to the end of its last one. It is empty for any other value.
func openList(value []byte) []byte {
	list := bytes.TrimRight(bytes.TrimSuffix(value, []byte("]")), " \t\r\n")
	if !bytes.HasPrefix(list, []byte("[")) || !bytes.HasSuffix(list, []byte("}")) {
		return nil
	}
	return list
}

func (m *Metadata) decodeSnapshots() ([]*Snapshot, error) {
	earlier, err := m.history.snapshots()
	if err != nil {
		return nil, err
	}
	var added []*Snapshot
	err = m.decodeMember(memberSnapshots, &added)
	return joinSnapshots(earlier, added), err
}

func (h *history) snapshots() ([]*Snapshot, error) {
	if h == nil {
		return nil, nil
	}
	known, opening := h.decoded.Load(), anySnapshots
	if known == nil {
		known, opening = new(decodedSnapshots), ""
	}
	if known.bytes == len(h.text) {
		return known.snapshots, nil
	}
	var added []*Snapshot
	if err := json.UnmarshalRead(io.MultiReader(strings.NewReader(opening), bytes.NewReader(h.text[known.bytes:]), strings.NewReader("]")), &added); err != nil {
		return nil, err
	}
	all := joinSnapshots(known.snapshots, added)
	h.decoded.Store(&decodedSnapshots{all, len(h.text)})
	return all, nil
}

func joinSnapshots(earlier, added []*Snapshot) []*Snapshot {
	return slices.Concat(earlier, slices.DeleteFunc(added, func(s *Snapshot) bool { return s == nil }))
}
