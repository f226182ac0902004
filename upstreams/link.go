package upstreams

import (
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"bergwarden/internal/config"
	"bergwarden/upstreams/login"
)

// Link is one upstream warehouse. It is safe for concurrent use. The replies
// that it returns may be shared between requests, and must not be changed.
type Link struct {
	// id keeps a link's cache entries apart from those of the link that it replaced.
	id       uint64
	pool     *Pool
	settings *config.Link
	service  service

	base      *url.URL
	header    http.Header
	transport *http.Transport
	unzipping http.RoundTripper
	login     login.Login
	// reader is nil unless the link has a reader_auth.
	reader login.Login

	gate        *gate
	discoverer  discoverer
	inspections singleflight.Group
}

var lastLinkID atomic.Uint64

func (p *Pool) newLink(settings *config.Link, with *shared) (*Link, error) {
	l := &Link{
		id: lastLinkID.Add(1), pool: p, settings: settings, service: services[settings.Kind](settings),
		header: http.Header{"User-Agent": {"bergwarden"}, "Accept": jsonType}, gate: newGate(settings),
	}
	if l.service.metadataOnly != "" {
		l.header.Set(delegationHeader, l.service.metadataOnly)
	}
	for name, value := range settings.Headers {
		l.header.Set(name, value.Reveal())
	}
	trusted := trustOf(settings.TLS)
	var err error
	if l.base, err = url.Parse(settings.URI); err != nil {
		return nil, err
	}
	if l.transport, err = with.transport(trusted); err != nil {
		return nil, err
	}
	l.unzipping = unzipping(l.transport)
	if l.login, err = with.login(l, settings.Auth, trusted); err != nil {
		return nil, err
	}
	if settings.ReaderAuth != nil {
		l.reader, err = with.login(l, settings.ReaderAuth, trusted)
	}
	return l, err
}

// NeedsLocation reports whether the upstream creates a table only at a location that it is given.
func (l *Link) NeedsLocation() bool { return l.service.needsLocation }

// PlacesTables reports whether the upstream manages its storage, and gives each new table a folder of its own choosing.
func (l *Link) PlacesTables() bool { return l.service.staging == asDraft || l.IsUnity() }
