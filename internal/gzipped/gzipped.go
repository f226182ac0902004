// Package gzipped compresses a reply whose bulk is the same in many replies.
//
// The bulk is deflated once, and the rest is stored as it is. So a credential
// is never compressed beside text that a table's writer chose, where its size could tell.
package gzipped

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Bulk is the pieces of a reply that may be compressed. The zero Bulk is all of them.
type Bulk struct {
	// Before and After count the pieces around it.
	Before, After int
	// Memo may be nil.
	Memo *Memo
}

// Memo keeps a bulk deflated. The zero value is ready.
type Memo struct {
	once   sync.Once
	blocks []byte
}

// Accepted reports whether the caller asks for gzip.
func Accepted(r *http.Request) bool {
	for coding := range strings.SplitSeq(strings.ToLower(strings.Join(r.Header["Accept-Encoding"], ",")), ",") {
		if name, weight, _ := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q="); name == "gzip" {
			quality, err := strconv.ParseFloat(weight, 64)
			return err != nil || quality > 0
		}
	}
	return false
}

var (
	header     = []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff}
	finalBlock = []byte{1, 0, 0, 0xff, 0xff}
)

// Join makes one gzip member of the pieces: several would be simpler, but some clients
// stop after the first.
func Join(pieces [][]byte, bulk Bulk) [][]byte {
	memo, end := cmp.Or(bulk.Memo, new(Memo)), len(pieces)-bulk.After
	var sum, size uint32
	for _, piece := range pieces {
		sum, size = crc32.Update(sum, crc32.IEEETable, piece), size+uint32(len(piece))
	}
	memo.once.Do(func() { memo.blocks = deflate(pieces[bulk.Before:end]) })
	ending := append(appendStored(nil, pieces[end:]), finalBlock...)
	ending = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(ending, sum), size)
	return [][]byte{appendStored(slices.Clone(header), pieces[:bulk.Before]), memo.blocks, ending}
}

func appendStored(blocks []byte, pieces [][]byte) []byte {
	for _, piece := range pieces {
		for part := range slices.Chunk(piece, math.MaxUint16) {
			length := uint16(len(part))
			blocks = append(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(append(blocks, 0), length), ^length), part...)
		}
	}
	return blocks
}

var writers = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.BestSpeed) // It fails only for an unknown level.
	return writer
}}

// deflate flushes rather than closes, which ends on a whole byte and lets more blocks follow.
func deflate(pieces [][]byte) []byte {
	var blocks bytes.Buffer
	writer := writers.Get().(*flate.Writer)
	defer writers.Put(writer)
	writer.Reset(&blocks)
	// A bytes.Buffer takes everything.
	for _, piece := range pieces {
		_, _ = writer.Write(piece)
	}
	_ = writer.Flush()
	return blocks.Bytes()
}
