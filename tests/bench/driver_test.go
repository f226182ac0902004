//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const connections = 16

// traffic is, for each connection, the requests that it sends in turn, as they go on the wire.
type traffic [][][]byte

func newRequest(t testing.TB, method, path, token, body string) *http.Request {
	request, err := http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1"+path, strings.NewReader(body))
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request
}

func onWire(t testing.TB, request *http.Request) []byte {
	var wire bytes.Buffer
	require.NoError(t, request.Write(&wire))
	return wire.Bytes()
}

// repeating has each connection send one request over and over.
func repeating(t testing.TB, connections int, request func(connection int) *http.Request) (made traffic) {
	for connection := range connections {
		made = append(made, [][]byte{onWire(t, request(connection))})
	}
	return made
}

// caller is one kept-alive connection. It costs far less than http.Client, which would be the bottleneck.
type caller struct {
	net.Conn
	replies  *bufio.Reader
	scratch  []byte
	requests [][]byte
	sent     int
	// dawdle is how long it leaves a reply unread.
	dawdle time.Duration
}

func dial(t testing.TB, address string, requests [][]byte) *caller {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &caller{Conn: conn, replies: bufio.NewReaderSize(conn, 32<<10), scratch: make([]byte, 256<<10), requests: requests}
}

func (c *caller) call() error {
	if _, err := c.Write(c.requests[c.sent%len(c.requests)]); err != nil {
		return err
	}
	c.sent++
	time.Sleep(c.dawdle)
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("%s: %.500s", reply.Status, text)
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, reply.Body, c.scratch)
	return err
}

// drive is a subject under some traffic.
type drive struct {
	subject *subject
	callers []*caller
	rounds  []cost
}

// cost is what a subject took while it was kept busy.
type cost struct {
	cpu       time.Duration
	perSecond float64
}

// under opens the connections, and sends every request once to warm what can be.
func (s *subject) under(t testing.TB, requests traffic) *drive {
	d := &drive{subject: s}
	for _, own := range requests {
		d.callers = append(d.callers, dial(t, s.address, own))
	}
	d.run(t, func(c *caller) bool { return c.sent < len(c.requests) })
	return d
}

func (d *drive) run(t testing.TB, goOn func(*caller) bool) cost {
	var callers errgroup.Group
	var done atomic.Int64
	began, spent := time.Now(), d.subject.cpu(t)
	for _, c := range d.callers {
		callers.Go(func() error {
			for first := true; first || goOn(c); first = false {
				if err := c.call(); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})
	}
	require.NoError(t, callers.Wait(), d.subject.name)
	return cost{(d.subject.cpu(t) - spent) / time.Duration(done.Load()), float64(done.Load()) / time.Since(began).Seconds()}
}

func (d *drive) runFor(t testing.TB, duration time.Duration) cost {
	end := time.Now().Add(duration)
	return d.run(t, func(*caller) bool { return time.Now().Before(end) })
}

// byTurns drives each in every round, so that a change in the machine's load falls on all alike.
func byTurns(t testing.TB, drives ...*drive) {
	for _, d := range drives {
		d.runFor(t, *runTime/4)
	}
	for range *rounds {
		for _, d := range drives {
			d.rounds = append(d.rounds, d.runFor(t, *runTime))
		}
	}
}

func (d *drive) median() cost {
	return slices.SortedFunc(slices.Values(d.rounds), func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })[len(d.rounds)/2]
}

func median(runs []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(runs))[len(runs)/2]
}

// latency is how long calls took.
type latency struct{ p50, p99 time.Duration }

// latencies has each drive call at a fixed rate on one connection, by turns, and returns the medians of the rounds.
func latencies(t testing.TB, perSecond int, drives ...*drive) []latency {
	p50s, p99s := make([][]time.Duration, len(drives)), make([][]time.Duration, len(drives))
	for range *rounds {
		for i, d := range drives {
			took := d.pace(t, perSecond)
			p50s[i], p99s[i] = append(p50s[i], took[len(took)/2]), append(p99s[i], took[len(took)*99/100])
		}
	}
	found := make([]latency, len(drives))
	for i := range found {
		found[i] = latency{median(p50s[i]), median(p99s[i])}
	}
	return found
}

// pace returns each call's time, in order of length.
func (d *drive) pace(t testing.TB, perSecond int) []time.Duration {
	ticker := time.NewTicker(time.Second / time.Duration(perSecond))
	defer ticker.Stop()
	took := make([]time.Duration, int(runTime.Seconds()*float64(perSecond)))
	for i := range took {
		<-ticker.C
		began := time.Now()
		require.NoError(t, d.callers[0].call())
		took[i] = time.Since(began)
	}
	slices.Sort(took)
	return took
}
