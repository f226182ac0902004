package upstreams

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"
)

// NativeCall is a call to the service's own API, which lies beside its Iceberg one.
type NativeCall struct {
	Method string
	// Path takes the place of the last segment of the link's uri: "/tables/a.b.c" for Unity,
	// "/extensions/v1/…" for Glue. Names in it are escaped with rest.Escape.
	Path  string
	Query url.Values
	Body  []byte
	// Reads marks a POST that changes nothing, so may be retried.
	Reads bool
	// AsReader uses the link's reader_auth, if it has one.
	AsReader bool
}

// NativeReply is a success.
type NativeReply struct {
	Status int
	Body   []byte
}

// Native makes a call under the link's login, limits and breaker. The fault for a 404 has the
// service's own error name as its Code. After a change, MayHaveLanded tells a failure from a doubt.
func (l *Link) Native(ctx context.Context, call NativeCall) (NativeReply, error) {
	// Discovery is what finds out an upstream that ignores letter case.
	if _, err := l.discover(ctx); err != nil {
		return NativeReply{}, err
	}
	got, err := l.call(ctx, l.nativeRequest(call))
	if err != nil {
		return NativeReply{}, err
	}
	defer got.body.Release()
	return NativeReply{Status: got.status, Body: bytes.Clone(got.body.Bytes())}, nil
}

func (l *Link) nativeInto(ctx context.Context, into any, call NativeCall) error {
	return l.callInto(ctx, l.nativeRequest(call), into)
}

func (l *Link) nativeRequest(call NativeCall) *request {
	base := l.base.EscapedPath()
	r := &request{
		method: call.Method, url: l.address(base[:max(0, strings.LastIndex(base, "/"))]+keepEscapes(call.Path), call.Query), body: call.Body,
		changes: call.Method != http.MethodGet && !call.Reads,
	}
	if call.AsReader {
		r.login = l.reader
	}
	return r
}
