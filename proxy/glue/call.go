package glue

import (
	"context"
	"net/url"

	"bergwarden/internal/catalog"
	"bergwarden/internal/commit"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
	"bergwarden/proxy"
)

// call is a proxy.Call with what its path and query say.
type call struct {
	*proxy.Call
	action catalog.Action
	// path holds the route's variables, decoded.
	path  map[string]string
	query url.Values
	// link is nil unless the warehouse is one glue link. Any other has nothing in it here.
	link *proxy.Link
}

func (c *call) enter(ctx context.Context) (err error) {
	c.path = map[string]string{}
	for name, escaped := range c.Path {
		// AWS's client writes a space as "+".
		if c.path[name], err = url.QueryUnescape(escaped); err != nil {
			return fault.New(fault.BadRequest, "the path cannot be read: %v", err)
		}
	}
	if c.query, err = c.Query(); err != nil {
		return err
	}
	name, err := c.WarehouseOfGlueCatalog(ctx, c.path["catalog"])
	if err != nil {
		return err
	}
	err = c.Enter(ctx, name)
	if err == nil {
		c.link = c.Warehouse.GlueLink()
	}
	return err
}

// target is the table or namespace that the path names.
func (c *call) target() (*proxy.Target, error) {
	name, isTable := c.path["table"]
	if isTable {
		return c.table(name)
	}
	return c.resolve(c.action, catalog.KindNamespace, rest.Identifier{Namespace: catalog.Namespace{c.path["namespace"]}})
}

// table is one in the namespace that the path names.
func (c *call) table(name string) (*proxy.Target, error) {
	return c.resolve(c.action, catalog.KindTable, rest.Identifier{Namespace: catalog.Namespace{c.path["namespace"]}, Name: name})
}

func (c *call) resolve(action catalog.Action, kind catalog.Kind, id rest.Identifier) (*proxy.Target, error) {
	target, err := c.Warehouse.Target(action, kind, id.Namespace, id.Name)
	if err == nil && c.link == nil {
		target.Link = nil
	}
	return target, err
}

// catalogTarget is the link itself.
func (c *call) catalogTarget() *proxy.Target {
	target := &proxy.Target{Link: c.link, Action: catalog.LinkUse, Asked: catalog.Container(c.Warehouse.Name, nil)}
	if target.Object = target.Asked; c.link != nil {
		target.Object = c.link.Object()
	}
	return target
}

// decodeBody reads a body, which the spec makes optional wherever no member is required.
func (c *call) decodeBody(ctx context.Context, into any) error {
	body, err := c.Body(ctx)
	if err != nil {
		return err
	}
	if len(body) == 0 {
		body = []byte("{}")
	}
	return commit.DecodeStrict(body, into)
}
