package proxy

import (
	"context"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"bergwarden/internal/buffers"
	"bergwarden/internal/gzipped"
	"bergwarden/internal/metadata"
	"bergwarden/internal/onewrite"
)

// Reply is an answer that has not been sent yet.
type Reply struct {
	Status int
	// Header is copied as it is, letter case and all.
	Header http.Header
	// Body is JSON, unless Header says otherwise. It comes in pieces so that metadata is never copied.
	Body [][]byte
	// Bulk is the part of it that may be compressed.
	Bulk gzipped.Bulk
	// ETag, if set, stands for the whole body.
	ETag string
	// Stream, if set, is the body. It is closed whether or not it is sent.
	Stream io.ReadCloser
	// Credential marks a reply that is itself a token or a signature. It is withheld if it cannot be audited.
	Credential bool

	retryAfter time.Duration
}

// JSON is a 200 with this body.
func JSON(body any) (*Reply, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return &Reply{Status: http.StatusOK, Body: [][]byte{encoded}}, nil
}

// Spliced is a 200 with metadata between two pieces that are never compressed, since they may hold credentials. memo may be nil.
func Spliced(before []byte, text metadata.Text, after []byte, memo *gzipped.Memo) *Reply {
	return &Reply{Status: http.StatusOK, Body: text.Between(before, after), Bulk: gzipped.Bulk{Before: 1, After: 1, Memo: memo}}
}

// NoContent is the Reply of a request that has nothing to tell but its success.
func NoContent(context.Context) (*Reply, error) {
	return &Reply{Status: http.StatusNoContent}, nil
}

func (r *Reply) size() int { return buffers.Length(r.Body) }

func (r *Reply) discard() {
	if r.Stream != nil {
		r.Stream.Close()
	}
}

// Shared by all replies: net/http only reads them.
var (
	jsonType     = []string{"application/json"}
	noStore      = []string{"no-store"}
	gzipEncoding = []string{"gzip"}
)

// socketBuffer is about what a connection takes without the caller reading.
const socketBuffer = 64 << 10

// worthCompressing is the size from which a network's round trips cost more than compression does.
const worthCompressing = 128 << 10

func (c *Call) gainsByCompression(reply *Reply) bool {
	return reply.size() >= worthCompressing && !c.address.IsLoopback() && gzipped.Accepted(c.HTTP)
}

func (c *Call) send(reply *Reply) {
	defer reply.discard()
	header := c.writer.Header()
	values := [...]string{c.Record.RequestID, reply.ETag, ""}
	header["X-Request-Id"] = values[0:1:1]
	if reply.ETag != "" {
		// Java looks the header up in this very spelling, which Header.Set would change.
		header["ETag"] = values[1:2:2]
	}
	if reply.retryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int((reply.retryAfter+time.Second-1)/time.Second)))
	}
	if c.gainsByCompression(reply) {
		reply.Body, header["Content-Encoding"] = gzipped.Join(reply.Body, reply.Bulk), gzipEncoding
	}
	size := reply.size()
	if size > 0 {
		header["Content-Type"], header["Cache-Control"] = jsonType, noStore
		values[2] = strconv.Itoa(size)
		header["Content-Length"] = values[2:]
	}
	if size > socketBuffer {
		_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Now().Add(transferTimeout))
		defer onewrite.Gather(c.writer, c.HTTP, reply.Body)()
	}
	maps.Copy(header, reply.Header)
	c.writer.WriteHeader(reply.Status)

	for _, piece := range reply.Body {
		if _, err := c.writer.Write(piece); err != nil {
			return
		}
	}
	if reply.Stream != nil {
		if _, err := io.Copy(c.writer, reply.Stream); err != nil {
			// A body that was cut short must not end as a whole one does.
			panic(http.ErrAbortHandler)
		}
	}
}
