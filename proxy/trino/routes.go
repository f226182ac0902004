// Package trino answers Trino's OPA access-control plugin from the proxy's own
// policy, so that Trino applies the masks and row filters that a catalog cannot.
package trino

import (
	"context"
	"net/http"
	"net/netip"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/proxy"
)

// route is one of the plugin's URIs.
type route struct {
	path, operation string
	parse           func(*call, context.Context) (*proxy.Request, error)
	// refused is the answer that grants nothing.
	refused func(*call) (*proxy.Reply, error)
}

var routes = []route{
	{"/v1/data/trino/allow", "allow", (*call).allow, func(c *call) (*proxy.Reply, error) { return reply(c, new(false)) }},
	{"/v1/data/trino/batch", "batch", (*call).batch, func(c *call) (*proxy.Reply, error) { return reply(c, []int{}) }},
	{"/v1/data/trino/rowFilters", "rowFilters", (*call).rowFilters, (*call).noRows},
	{"/v1/data/trino/columnMask", "columnMask", (*call).columnMasks, (*call).noColumns},
	{"/v1/data/trino/batchColumnMasks", "batchColumnMasks", (*call).columnMasks, (*call).noColumns},
}

// call is one question of the plugin.
type call struct {
	*proxy.Call
	action
	user  string
	facts *lru.Cache[string, recentFacts]
}

type callKey struct{}

func callOf(c *proxy.Call) *call {
	own := c.HTTP.Context().Value(callKey{}).(*call)
	own.Call = c
	return own
}

// Handler serves trino_listen: the plugin's URIs, and the catalog that holds the hash key.
func Handler(gateway *proxy.Gateway) http.Handler {
	router := keyCatalogRouter(gateway)
	facts := proxy.NewCache[string, recentFacts](tablesInUse)
	for _, route := range routes {
		dialect := &proxy.Dialect{Name: "trino", Authenticate: authenticate, Refuse: route.refuse}
		governed := gateway.Handler(dialect, route.operation, func(ctx context.Context, c *proxy.Call) (*proxy.Request, error) {
			return route.parse(callOf(c), ctx)
		})
		router.Path(route.path).Methods(http.MethodPost).HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			governed.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, &call{facts: facts})))
		})
	}
	return router
}

// checkPeer is all the proof there is, since the plugin cannot log in. It goes by the connection, never by a header.
func checkPeer(c *proxy.Call) error {
	peer, _ := netip.ParseAddrPort(c.HTTP.RemoteAddr)
	address := peer.Addr().Unmap().WithZone("")
	if trino := c.Config.Trino; trino != nil && (trino.Networks.Contain(address) || (len(trino.Networks) == 0 && address.IsLoopback())) {
		return nil
	}
	return fault.New(fault.Unauthenticated, "%s is not in trino.networks", address)
}

func authenticate(ctx context.Context, pc *proxy.Call) (*catalog.Principal, error) {
	c := callOf(pc)
	c.Record.Origin.Engine = "trino"
	if err := checkPeer(pc); err != nil {
		return nil, err
	}
	body, err := c.Body(ctx)
	if err != nil {
		return nil, err
	}
	var asked question
	if err := json.Unmarshal(body, &asked); err != nil || asked.Input.Action.Operation == "" {
		return nil, fault.New(fault.BadRequest, "this is no question of Trino's access-control plugin")
	}
	c.action, c.user = asked.Input.Action, asked.Input.Context.Identity.User
	c.describe()
	if c.asksAsKeyReader() {
		return &catalog.Principal{Name: "client:" + c.Config.Trino.Client}, nil
	}
	principal, err := c.Identity.UserThrough(ctx, c.Config.Trino.Client, c.user)
	if fault.Is(err, fault.Unauthenticated) {
		// As a failed login it would count against Trino's address, and one unknown user could lock out the rest.
		return nil, deny("%s", fault.From(err).Message)
	}
	return principal, err
}

// refuse answers a denial with "no", and a failure with an error. Trino skips the mask of a column that
// it was told the user cannot read, and asks again later; so a "no" that a retry could overturn would unmask it.
func (r route) refuse(pc *proxy.Call, failure *fault.Error) *proxy.Reply {
	if failure.Kind == fault.Forbidden || failure.Kind == fault.NotFound {
		if refused, err := r.refused(callOf(pc)); err == nil {
			return refused
		}
	}
	return &proxy.Reply{
		Status: failure.Kind.Status(), Body: [][]byte{[]byte(failure.Message)},
		Header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "X-Content-Type-Options": {"nosniff"}},
	}
}

func reply[T any](c *call, result T) (*proxy.Reply, error) {
	return proxy.JSON(answer[T]{c.Record.RequestID, result})
}

// answered is a request that needs no decision beyond those already made.
func answered[T any](c *call, result T) (*proxy.Request, error) {
	made, err := reply(c, result)
	return proxy.Answer(made), err
}

func deny(format string, args ...any) *fault.Error {
	return fault.New(fault.Forbidden, format, args...)
}
