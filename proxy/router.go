package proxy

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"
	lru "github.com/hashicorp/golang-lru/v2"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
)

// Bounds on the matches that a Router remembers.
const (
	matchesKept     = 4096
	longestKeptPath = 512
)

// Router is a dialect's route table. Routes go by method and path alone, so their matches are remembered.
type Router struct {
	*mux.Router
	matches *lru.Cache[address, *mux.RouteMatch]
}

type address struct{ method, path, rawPath string }

// Router is an empty route table for a dialect. Paths match as they were sent,
// with nothing decoded or cleaned. What matches no route is still
// authenticated, refused in the dialect's words, and audited.
func (g *Gateway) Router(dialect *Dialect) *Router {
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	router.NotFoundHandler = g.unknownRoute(dialect, fault.NotFound)
	router.MethodNotAllowedHandler = g.unknownRoute(dialect, fault.MethodNotAllowed)
	return &Router{router, NewCache[address, *mux.RouteMatch](matchesKept)}
}

func (t *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	match := t.match(address{r.Method, r.URL.Path, r.URL.RawPath})
	if governed, ok := match.Handler.(*operation); ok {
		governed.serve(w, r, match.Vars)
	} else {
		match.Handler.ServeHTTP(w, r)
	}
}

func (t *Router) match(asked address) *mux.RouteMatch {
	if known, ok := t.matches.Get(asked); ok {
		return known
	}
	// These are parts of a request's first line, which may be long and hold a secret.
	own := address{strings.Clone(asked.method), strings.Clone(asked.path), strings.Clone(asked.rawPath)}
	match := new(mux.RouteMatch)
	t.Match(&http.Request{Method: own.method, URL: &url.URL{Path: own.path, RawPath: own.rawPath}}, match)
	if match.MatchErr == nil && len(own.method)+len(own.path)+len(own.rawPath) <= longestKeptPath {
		t.matches.Add(own, match)
	}
	return match
}

func (g *Gateway) unknownRoute(dialect *Dialect, kind fault.Kind) http.Handler {
	lost := *dialect
	lost.Authenticate = func(ctx context.Context, c *Call) (*catalog.Principal, error) {
		// An engine's first call may be for its token, and a 401 would blame its secret.
		path := c.HTTP.URL.Path
		if kind == fault.NotFound && (strings.HasSuffix(path, rest.GetConfig.Path) || strings.HasSuffix(path, rest.GetToken.Path)) {
			return nil, c.WrongAddress()
		}
		return dialect.Authenticate(ctx, c)
	}
	return g.Handler(&lost, "unknown", func(_ context.Context, c *Call) (*Request, error) {
		return nil, fault.New(kind, "%.16s %.256s is not an operation that this proxy serves", c.HTTP.Method, c.HTTP.URL.EscapedPath())
	})
}

// WrongAddress is the answer to an engine that looks for the catalog at another port or path.
func (s *State) WrongAddress() *fault.Error {
	return fault.New(fault.NotFound, "there is no catalog at this address; set the engine's uri to %s", s.Config.PublicURL)
}
