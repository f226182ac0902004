package upstreams

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/metadata"
)

// etagTrust is how long an ETag stands for a whole reply. It may cover the metadata alone,
// and then a 304 would hide restrictions that the upstream has added since.
const etagTrust = 2 * time.Second

// LoadOptions vary a load.
type LoadOptions struct {
	// Query is what an engine may add.
	Query url.Values
	// InPassing keeps the reply out of the cache, where a crawl would push out the tables in use.
	InPassing bool
}

// loaded is the last reply for an object. It saves parsing or sending the same metadata again, never a call.
type loaded struct {
	reply *metadata.Reply
	// etag counts until trusted.
	etag    string
	trusted time.Time
}

// Load fetches a table, view or function in one call, and asks for no credentials.
func (l *Link) Load(ctx context.Context, object catalog.Object, options LoadOptions) (*metadata.Reply, error) {
	found, err := l.reach(ctx, object)
	if err == nil {
		endpoint := operationsOn[object.Kind].load
		if l.lacks(found, endpoint) {
			return nil, fault.Missing(object)
		}
		r := l.requestFor(found, endpoint, object, options.Query)
		r.inPassing = options.InPassing
		var reply *metadata.Reply
		if reply, err = l.load(ctx, r); err == nil {
			return reply, nil
		}
		err = l.explainMissing(ctx, err, object)
	}
	return nil, l.loadFault(err, object)
}

func (l *Link) loadFault(err error, object catalog.Object) error {
	known := fault.From(err)
	switch {
	case known.Kind == fault.NotFound && known.Code == missingFile:
		return &fault.Error{Kind: fault.Upstream, Code: missingFile, Message: known.Message, Cause: known.Cause}
	case known.Kind == fault.NotFound,
		known.Kind == fault.Unsupported && object.Kind != catalog.KindTable,
		// Java looks for db.t.snapshots in the namespace db.t first, and goes on only after a 404.
		known.Kind == fault.BadRequest && len(object.Namespace) > 1:
		return fault.Missing(object)
	}
	return err
}

func (l *Link) load(ctx context.Context, r *request) (*metadata.Reply, error) {
	key := l.keyOf(r)
	last := cmp.Or(l.pool.loads.get(key), neverLoaded)
	r.expected = last.reply.Source
	if last.etag != "" && time.Now().Before(last.trusted) {
		r.etag = last.etag
	}
	got, err := l.call(ctx, r)
	if err != nil {
		return nil, err
	}
	defer got.body.Release()
	reply := last.reply
	if got.status != http.StatusNotModified {
		if got.body != nil {
			if reply, err = metadata.ParseReply(got.body.Bytes(), reply.Metadata); err != nil {
				return nil, l.unreadable(r, err)
			}
			// Some upstreams vend unasked.
			reply.StorageCredentials = nil
		}
		if !r.inPassing && (reply != last.reply || got.etag != "" || last.etag != "") {
			l.pool.loads.put(key, &loaded{reply, got.etag, time.Now().Add(etagTrust)}, reply.Size())
		}
	}
	reply.Metadata.Hold(ctx)
	return reply, nil
}

var neverLoaded = &loaded{reply: new(metadata.Reply)}

// expect notes what the next load of an object is likely to bring, after a commit to the same path.
func (l *Link) expect(r *request, next *metadata.Metadata) {
	l.pool.loads.put(l.keyOf(r), &loaded{reply: &metadata.Reply{Metadata: next}}, next.Size())
}

func (l *Link) keyOf(r *request) cacheKey {
	if r.url.RawPath != "" {
		return cacheKey{l.id, r.url.RawPath, r.url.RawQuery}
	}
	return cacheKey{l.id, r.url.Path, r.url.RawQuery}
}

// callForReply is for the calls other than a plain load that return metadata.
func (l *Link) callForReply(ctx context.Context, r *request, last *metadata.Metadata) (*metadata.Reply, error) {
	got, err := l.call(ctx, r)
	if err != nil {
		return nil, err
	}
	defer got.body.Release()
	reply, err := metadata.ParseReply(got.body.Bytes(), last)
	if err != nil {
		return nil, l.unreadable(r, err)
	}
	reply.Metadata.Hold(ctx)
	return reply, nil
}

func (l *Link) unreadable(r *request, cause error) error {
	return l.named(fault.New(fault.Upstream, "%s", fault.From(cause).Message)).
		Because(&answer{status: http.StatusOK, err: fault.From(cause).Cause, changes: r.changes})
}
