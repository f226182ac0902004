package telemetry

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Request measures one request from Begin to End.
type Request struct {
	ctx                requestContext
	dialect, operation string
	began              time.Time
	waited             atomic.Int64
	span               trace.Span
}

// requestContext lies inside its Request, which saves each request an allocation.
type requestContext struct {
	context.Context
	request *Request
}

type requestKey struct{}

func (c *requestContext) Value(key any) any {
	if key == (requestKey{}) {
		return c.request
	}
	return c.Context.Value(key)
}

// Begin starts a request's span. The dialect and operation become
// labels, so they come from a route table and never from the caller.
func (r *Request) Begin(incoming *http.Request, began time.Time, dialect, operation string) context.Context {
	r.dialect, r.operation, r.began = dialect, operation, began
	ctx := incoming.Context()
	if len(incoming.Header["Traceparent"]) > 0 {
		ctx = propagator.Extract(ctx, propagation.HeaderCarrier(incoming.Header))
	}
	if active := tracer.Load(); active != nil {
		// The URL stays out: a token request may carry its secret in the query.
		ctx, r.span = (*active).Start(ctx, dialect+" "+operation, trace.WithSpanKind(trace.SpanKindServer),
			trace.WithAttributes(attribute.String("http.request.method", incoming.Method)))
	}
	r.ctx = requestContext{ctx, r}
	return &r.ctx
}

// TraceID is empty unless the request is part of a trace, ours or the caller's.
func (r *Request) TraceID() string {
	if span := trace.SpanContextFromContext(&r.ctx); span.HasTraceID() {
		return span.TraceID().String()
	}
	return ""
}

// Waited counts time that the request spent in another service, apart from the proxy's own.
func Waited(ctx context.Context, duration time.Duration) {
	if request, ok := ctx.Value(requestKey{}).(*Request); ok {
		request.waited.Add(int64(duration))
	}
}

// End records the request's metrics and finishes its span.
func (r *Request) End(status int, allowed bool) {
	total := time.Since(r.began)
	// Calls made side by side can add up to more than the whole.
	own := max(0, total-time.Duration(r.waited.Load()))
	measure(&r.ctx, outcome{r.dialect, r.operation, status, allowed}, total, own)
	if r.span == nil {
		return
	}
	r.span.SetAttributes(attribute.Int("http.response.status_code", status), attribute.Bool("bergwarden.allowed", allowed))
	if status >= http.StatusInternalServerError {
		r.span.SetStatus(codes.Error, http.StatusText(status))
	}
	r.span.End()
}
