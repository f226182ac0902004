package upstreams

import (
	"crypto/tls"
	"maps"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"bergwarden/internal/config"
)

const (
	connectTimeout = 10 * time.Second
	tokenTimeout   = 30 * time.Second
	// Load balancers drop a connection that has idled for a minute. A commit sent into one would be in doubt.
	idleTimeout = 45 * time.Second
)

// trust is a link's TLS files with their content, so that a changed file makes new connections.
type trust struct {
	files   config.ClientTLS
	content string
}

func trustOf(files *config.ClientTLS) trust {
	if files == nil {
		return trust{}
	}
	found := trust{files: *files}
	for _, path := range []string{files.CAFile, files.CertFile, files.KeyFile} {
		// newTransport reports a file that cannot be read.
		content, _ := os.ReadFile(path)
		found.content += string(content)
	}
	return found
}

func newTransport(with trust) (*http.Transport, error) {
	settings, err := with.files.Load()
	if err != nil {
		return nil, err
	}
	settings.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     settings,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		// Without pings, every call of a link would keep choosing one dead HTTP/2 connection.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		MaxIdleConnsPerHost:    256,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 1 << 20,
		// Small metadata then arrives with its header, in one read.
		ReadBufferSize: 16 << 10,
	}, nil
}

// unzipping decodes compressed replies, over twice as fast as net/http would.
func unzipping(transport http.RoundTripper) http.RoundTripper {
	return gzhttp.Transport(transport, gzhttp.TransportCustomEval(func(header http.Header) bool { return header["Content-Encoding"] != nil }))
}

// tokenClient reaches token endpoints. It follows no redirect, which would take the secret along.
func tokenClient(transport http.RoundTripper, catalogHost string, header http.Header) *http.Client {
	return &http.Client{
		Transport:     withHeader{transport, catalogHost, header},
		Timeout:       tokenTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// withHeader adds a link's own headers for its catalog's token endpoint, and for no other host.
type withHeader struct {
	next   http.RoundTripper
	host   string
	header http.Header
}

func (w withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == w.host {
		request = request.Clone(request.Context())
		maps.Copy(request.Header, w.header)
	}
	return w.next.RoundTrip(request)
}
