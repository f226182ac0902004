package upstreams

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"bergwarden/internal/buffers"
	"bergwarden/internal/fault"
	"bergwarden/internal/telemetry"
	"bergwarden/upstreams/login"
)

// MaxReplyBytes bounds an upstream's reply, after decompression.
const MaxReplyBytes = 512 << 20

const (
	readTries = 3
	// longestPause is the most that a read waits on a Retry-After. A longer one goes back to the engine.
	longestPause     = time.Second
	acceptEncoding   = "Accept-Encoding"
	delegationHeader = "X-Iceberg-Access-Delegation"
)

var (
	jsonType = []string{"application/json"}
	gzipOnly = []string{"gzip"}
	vending  = []string{"vended-credentials"}
)

// request is one call to an upstream.
type request struct {
	method string
	url    url.URL
	body   []byte
	// changes marks a call that alters the catalog: it is sent once, and outlives its caller.
	changes bool
	// login is the link's own if nil.
	login login.Login
	vend  bool
	etag  string
	// expected is the reply that a load got last time.
	expected [][]byte
	// settling marks a look at whether a commit landed, which an open breaker must not stop.
	settling bool
	// inPassing marks a load whose reply is not kept.
	inPassing bool
}

// response is a success or a 304. Its body must be released.
type response struct {
	status int
	etag   string
	// body is nil if it is the expected one.
	body *buffers.Buffer
}

// call is the one way to an upstream. Its errors are faults, and answerIn finds what lay behind one.
func (l *Link) call(ctx context.Context, r *request) (response, error) {
	timeout := l.settings.Timeout
	if r.changes {
		ctx, timeout = context.WithoutCancel(ctx), l.settings.CommitTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	report, refusal := l.gate.enter(ctx, r.settling)
	if refusal != nil {
		telemetry.Waited(ctx, time.Since(began))
		return response{}, l.named(refusal)
	}
	got, failure := l.exchange(ctx, r)
	if failure != nil && !r.changes {
		got, failure = l.retry(ctx, r, failure)
	}
	var err error
	if failure != nil {
		err = l.named(l.translate(failure, timeout)).Because(failure)
	}
	took := time.Since(began)
	l.gate.leave(report, took, err)
	telemetry.Waited(ctx, took)
	return got, err
}

func (l *Link) retry(ctx context.Context, r *request, failure *answer) (response, *answer) {
	pauses := l.pauses()
	for try := 1; try < readTries && failure.retryAfter <= longestPause; try++ {
		if failure.renewable && try == 1 {
			failure.retryAfter = 0
		} else if !failure.passing() || !pause(ctx, max(pauses.NextBackOff(), failure.retryAfter)) {
			break
		}
		var got response
		if got, failure = l.exchange(ctx, r); failure == nil {
			return got, nil
		}
	}
	return response{}, failure
}

// pauses start at 100 ms, or less for a link whose time-out would leave no room for them.
func (l *Link) pauses() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: min(100*time.Millisecond, l.settings.Timeout/100), Multiplier: 3, RandomizationFactor: 0.5, MaxInterval: 2 * time.Second,
	}
}

func pause(ctx context.Context, duration time.Duration) (goOn bool) {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// exchange sends a request once. It calls the transport itself, so no redirect is ever followed.
func (l *Link) exchange(ctx context.Context, r *request) (response, *answer) {
	var connected *atomic.Bool
	out := l.outgoing(ctx, r)
	identity := r.login
	if identity == nil {
		identity = l.login
	}
	if err := identity.Authorize(ctx, out, r.body); err != nil {
		return response{}, &answer{err: err, atLogin: true}
	}
	if r.changes {
		flag := new(atomic.Bool)
		connected = flag
		out = out.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { flag.Store(true) }}))
	}
	// This comes after the signature, since a proxy on the way may rewrite it.
	if out.Header[acceptEncoding] == nil {
		out.Header[acceptEncoding] = gzipOnly
	}
	in, err := l.unzipping.RoundTrip(out)
	if err != nil {
		return response{}, &answer{err: err, changes: r.changes && connected.Load()}
	}
	defer in.Body.Close()
	if in.StatusCode >= http.StatusMultipleChoices && (in.StatusCode != http.StatusNotModified || r.etag == "") {
		// Whatever part of an error arrives is enough, since its status has.
		text, _ := io.ReadAll(io.LimitReader(in.Body, maxErrorBytes))
		failure := l.readAnswer(out, in, text, r.changes)
		failure.renewable = failure.refusesLogin() && identity.Refused(out)
		return response{}, failure
	}
	body, err := l.pool.budget.ReadReply(ctx, in.Body, in.ContentLength, MaxReplyBytes, r.expected)
	if err != nil {
		return response{}, &answer{err: err, changes: r.changes}
	}
	if body != nil && hidesError(body.Bytes()) {
		defer body.Release()
		return response{}, l.readAnswer(out, in, body.Bytes(), r.changes)
	}
	return response{status: in.StatusCode, etag: in.Header.Get("Etag"), body: body}, nil
}

func (l *Link) outgoing(ctx context.Context, r *request) *http.Request {
	out := http.Request{Method: r.method, URL: &r.url, Header: make(http.Header, len(l.header)+4)}
	maps.Copy(out.Header, l.header)
	if r.vend {
		out.Header[delegationHeader] = vending
	}
	if r.etag != "" {
		out.Header["If-None-Match"] = []string{r.etag}
	}
	if r.body != nil {
		// There is no GetBody: with one, net/http may send a request again by itself.
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(r.body)), int64(len(r.body))
		out.Header["Content-Type"] = jsonType
	}
	telemetry.Inject(ctx, out.Header)
	return out.WithContext(ctx)
}

// callInto decodes a reply that must be JSON.
func (l *Link) callInto(ctx context.Context, r *request, into any) error {
	got, err := l.call(ctx, r)
	if err != nil {
		return err
	}
	defer got.body.Release()
	if err := json.Unmarshal(got.body.Bytes(), into); err != nil {
		return l.garbled(r)
	}
	return nil
}

// garbled is the fault for a success that makes no sense. It quotes none of it, since that may hold credentials.
func (l *Link) garbled(r *request) *fault.Error {
	return l.named(fault.New(fault.Upstream, "the upstream catalog's reply is not what an Iceberg REST catalog sends")).
		Because(&answer{status: http.StatusOK, changes: r.changes})
}

// named says which link a fault of the upstream's came from: a warehouse may have many.
func (l *Link) named(err *fault.Error) *fault.Error {
	// A name in use is no trouble of the link's, and clients go by how that message begins.
	if err.Kind != fault.AlreadyExists {
		err.Message = l.label() + err.Message
	}
	return err
}

func (l *Link) label() string { return "link " + l.settings.Name + ": " }
