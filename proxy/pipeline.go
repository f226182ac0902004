// Package proxy is the one way that a request takes, whatever API it came in by.
//
// A dialect, in a package below this one, owns the wire: it parses a call into
// a Request, rebuilds the upstream's call from what it parsed, and writes the
// reply. Everything between is in govern.
package proxy

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"

	"bergwarden/internal/catalog"
	"bergwarden/internal/cohort"
	"bergwarden/internal/fault"
	"bergwarden/internal/onewrite"
	"bergwarden/internal/telemetry"
)

// Dialect is an API that engines speak to the proxy.
type Dialect struct {
	Name         string
	Authenticate Authenticator
	// Refuse is the dialect's one error writer.
	Refuse func(*Call, *fault.Error) *Reply
}

// Authenticator says who is calling.
type Authenticator func(context.Context, *Call) (*catalog.Principal, error)

// Parser reads one operation of a dialect. It changes nothing.
type Parser func(context.Context, *Call) (*Request, error)

// Handler serves one operation.
func (g *Gateway) Handler(dialect *Dialect, name string, parse Parser) http.Handler {
	return &operation{g, dialect, name, parse}
}

type operation struct {
	gateway *Gateway
	dialect *Dialect
	name    string
	parse   Parser
}

func (o *operation) ServeHTTP(w http.ResponseWriter, r *http.Request) { o.serve(w, r, nil) }

// replied lets other replies go out before net/http turns to this caller's next request.
var replied cohort.Point

// serve leaves one audit record whatever happens, and writes it before the reply.
func (o *operation) serve(w http.ResponseWriter, r *http.Request, path map[string]string) {
	defer replied.Gather()
	call := o.newCall(w, r, path)
	defer call.release()
	ctx := call.measured.Begin(r, call.Record.Time, o.dialect.Name, o.name)
	call.Record.TraceID = call.measured.TraceID()
	ctx = call.memory.Begin(ctx, o.gateway.budget)

	reply, err := call.govern(ctx, o.parse)
	if err != nil {
		reply = call.refuse(err)
	}
	reply = call.audit(reply)
	if reply.Stream == nil && reply.size() <= socketBuffer {
		// This runs after End, so whoever has a small reply finds it counted.
		defer onewrite.Gather(w, r, reply.Body)()
	}
	defer call.measured.End(reply.Status, call.Record.Allowed)
	call.send(reply)
}

// govern is the pipeline.
func (c *Call) govern(ctx context.Context, parse Parser) (reply *Reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()

	if err := c.step(ctx, "authenticate", (*Call).authenticate); err != nil {
		return nil, err
	}
	if c.request, err = parse(ctx, c); err != nil {
		return nil, err
	}
	c.describe()
	for _, next := range steps {
		if next.together != nil {
			next.together.Gather()
		}
		if err := c.step(ctx, next.name, next.run); err != nil {
			return nil, c.inCallersNames(err)
		}
	}
	return c.request.Reply(ctx)
}

// steps follow parsing, in this order. Each sees every target before the next
// begins, so a transaction is refused whole before any of it is forwarded.
var steps = [...]struct {
	name string
	run  func(*Call, context.Context) error
	// together is set where the work turns from ours to the network's, and back.
	together *cohort.Point
}{
	{name: "visible", run: (*Call).checkVisible},
	{name: "facts", run: (*Call).gatherFacts, together: new(cohort.Point)},
	{name: "decide", run: (*Call).decide, together: new(cohort.Point)},
	{name: "guard", run: (*Call).guard},
	{name: "forward", run: (*Call).forward},
	{name: "grant", run: (*Call).grantAccess},
}

func (c *Call) step(ctx context.Context, name string, run func(*Call, context.Context) error) error {
	ctx, span := telemetry.Step(ctx, name)
	defer span.End()
	return run(c, ctx)
}
