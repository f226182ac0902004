package iceberg

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/metadata"
	"bergwarden/proxy"
	"bergwarden/upstreams"
)

// served is an upstream's reply with metadata in it, on its way to the caller.
type served struct {
	*metadata.Reply
	call   *call
	target *proxy.Target
}

// load serves a table, view or function. The one upstream reply gives both the facts and the answer.
func (c *call) load(context.Context) (*proxy.Request, error) {
	target, err := c.target()
	if err != nil {
		return nil, err
	}
	var options upstreams.LoadOptions
	if target.Kind == catalog.KindTable {
		switch snapshots := strings.ToLower(c.query.Get("snapshots")); snapshots {
		case "", "all":
		case "refs":
			options.Query = url.Values{"snapshots": {snapshots}}
		default:
			return nil, fault.New(fault.BadRequest, "snapshots must be all or refs")
		}
	}
	c.askForAccess(target)
	return target.Request(nil, c.loading(target, options).loadReply), nil
}

// loading has the target decided on a load, which it returns for the reply or the commit to use.
func (c *call) loading(target *proxy.Target, options upstreams.LoadOptions) *served {
	loaded := &served{call: c, target: target}
	target.Inspect = func(ctx context.Context) (err error) {
		if loaded.Reply, err = target.Link.Upstream.Load(ctx, target.Object, options); err == nil {
			target.Facts = target.Link.Upstream.Facts(ctx, target.Object, loaded.Reply)
		}
		return err
	}
	return loaded
}

// received keeps the upstream's answer to a change.
func (s *served) received(ctx context.Context, reply *metadata.Reply) {
	s.Reply, s.target.Result = reply, s.target.Link.Upstream.Facts(ctx, s.target.Object, reply)
}

// loadReply is the metadata with config and storage access. Everything but
// the metadata is written here, so nothing of the upstream's comes along unasked.
func (s *served) loadReply(ctx context.Context) (*proxy.Reply, error) {
	if s.target.Kind == catalog.KindFunction {
		return s.reply(closingBrace)
	}
	ending, err := s.tail(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := s.reply(ending.json)
	if err != nil || s.Location == "" || s.target.Kind != catalog.KindTable {
		return reply, err
	}
	reply.ETag = s.etag(ending)
	if s.call.HTTP.Method == http.MethodGet && strings.Contains(s.call.HTTP.Header.Get("If-None-Match"), reply.ETag) {
		reply.Status, reply.Body = http.StatusNotModified, nil
	}
	return reply, nil
}

// commitReply is the metadata alone.
func (s *served) commitReply(context.Context) (*proxy.Reply, error) {
	return s.reply(closingBrace)
}

var closingBrace = []byte("}")

func (s *served) reply(ending []byte) (reply *proxy.Reply, err error) {
	head := append(make([]byte, 0, 64+len(s.Location)), '{')
	if s.Location != "" {
		if head, err = jsontext.AppendQuote(append(head, `"metadata-location":`...), s.Location); err != nil {
			return nil, err
		}
		head = append(head, ',')
	}
	head = append(head, `"metadata":`...)

	text, deflated := s.Metadata.JSON, &s.Metadata.Deflated
	if warehouse := s.call.Warehouse; s.target.Kind == catalog.KindView && warehouse.Federated() {
		deflated = nil
		text, err = s.Metadata.MapDefaultNamespaces(func(inner catalog.Namespace) catalog.Namespace {
			if len(inner) == 0 {
				return inner
			}
			return warehouse.Show(s.target.Link, inner)
		})
	}
	return proxy.Spliced(head, text, ending, deflated), err
}

// etag stands for the whole reply. A metadata file never changes, so its name
// can speak for it, and the tail makes a 304 impossible once the credentials are new.
func (s *served) etag(ending *tail) string {
	facts := s.Metadata.Facts.Digest()
	identity := append(make([]byte, 0, 512), ending.digest[:]...)
	identity = append(identity, facts[:]...)
	identity = binary.BigEndian.AppendUint64(identity, uint64(s.Metadata.JSON.Len()))
	sum := sha256.Sum256(append(identity, s.Location...))
	return `"` + hex.EncodeToString(sum[:16]) + `"`
}
