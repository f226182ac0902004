package iceberg

import (
	"context"
	"net/url"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergwarden/internal/catalog"
	"bergwarden/internal/commit"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
	"bergwarden/proxy"
)

// mount is what the calls under one base path share.
type mount struct {
	base string
	// served are the endpoints of the route table.
	served []rest.Endpoint
	tails  *lru.Cache[tailKey, *tail]
}

// call is a proxy.Call with the route that it matched.
type call struct {
	*proxy.Call
	*mount
	route *route
	query url.Values
}

func (c *call) enterWarehouse(ctx context.Context) (err error) {
	if c.query, err = c.Query(); err != nil {
		return err
	}
	name, named := c.Path["prefix"]
	if !named {
		name = c.query.Get("warehouse")
	}
	switch {
	case name == "":
		name, err = c.onlyWarehouse(ctx)
	case !named:
		name, err = c.WarehouseOfGlueCatalog(ctx, name)
	}
	if err != nil {
		return err
	}
	return c.Enter(ctx, name)
}

func (c *call) onlyWarehouse(ctx context.Context) (string, error) {
	usable, err := c.UsableWarehouses(ctx)
	if err != nil {
		return "", err
	}
	if len(usable) != 1 {
		return "", fault.New(fault.BadRequest, "the request names no warehouse; %s", c.choices(usable))
	}
	return usable[0], nil
}

func (c *call) choices(usable []string) string {
	if len(usable) == 0 {
		return c.Principal.Name + " may use none: grant one of its roles USAGE on a link"
	}
	return c.Principal.Name + " may use " + strings.Join(usable, ", ")
}

// segment decodes a variable of the path, once. Iceberg's Java client writes a
// space as "+", and is the only one to send this header.
func (c *call) segment(name string) (string, error) {
	unescape := url.PathUnescape
	if _, java := c.HTTP.Header["X-Client-Git-Commit-Short"]; java {
		unescape = url.QueryUnescape
	}
	text, err := unescape(c.Path[name])
	if err != nil {
		return "", fault.New(fault.BadRequest, "the path cannot be read: %v", err)
	}
	return text, nil
}

func (c *call) namespace() (catalog.Namespace, error) {
	text, err := c.segment("namespace")
	return strings.Split(text, rest.LevelSeparator), err
}

// kind is the sort of object that the route is about.
func (c *call) kind() catalog.Kind {
	kind, _, _ := strings.Cut(string(c.route.action), ".")
	if kind == "data" {
		return catalog.KindTable
	}
	return catalog.Kind(kind)
}

// target is the object that the path names.
func (c *call) target() (*proxy.Target, error) {
	name, err := "", error(nil)
	if c.kind() != catalog.KindNamespace {
		if name, err = c.segment(string(c.kind())); err != nil {
			return nil, err
		}
	}
	return c.targetIn(c.kind(), name)
}

// targetIn is an object in the namespace that the path names, or that namespace itself.
func (c *call) targetIn(kind catalog.Kind, name string) (*proxy.Target, error) {
	namespace, err := c.namespace()
	if err != nil {
		return nil, err
	}
	return c.resolve(kind, rest.Identifier{Namespace: namespace, Name: name})
}

func (c *call) resolve(kind catalog.Kind, id rest.Identifier) (*proxy.Target, error) {
	return c.Warehouse.Target(c.route.action, kind, id.Namespace, id.Name)
}

func (c *call) decodeBody(ctx context.Context, into any) error {
	body, err := c.Body(ctx)
	if err != nil {
		return err
	}
	return commit.DecodeStrict(body, into)
}
