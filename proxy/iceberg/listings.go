package iceberg

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
	"bergwarden/proxy"
	"bergwarden/upstreams"
)

// flatListingWait is how long the top of a flattened warehouse waits for each link.
const flatListingWait = 5 * time.Second

// pageToken is wrapped because an upstream's may spell out the name of a hidden entry.
const pageToken = "page token"

func (c *call) page(target *proxy.Target) (page upstreams.Page, err error) {
	page.Paged = c.query.Has("pageToken")
	if size := c.query.Get("pageSize"); size != "" {
		if page.Size, err = strconv.Atoi(size); err != nil || page.Size < 1 {
			return page, fault.New(fault.BadRequest, "pageSize must be a number from 1 up")
		}
	}
	if page.Token, err = c.Unwrap(pageToken, target, c.query.Get("pageToken")); err != nil {
		return page, fault.New(fault.BadRequest, "pageToken is not one that this listing gave out")
	}
	return page, nil
}

// list serves the tables, views or functions of a namespace.
func (c *call) list(context.Context) (*proxy.Request, error) {
	target, err := c.targetIn(catalog.KindNamespace, "")
	if err != nil {
		return nil, err
	}
	page, err := c.page(target)
	if err != nil {
		return nil, err
	}
	var names []string
	var next string
	forward := func(ctx context.Context) (err error) {
		names, next, err = target.Link.Upstream.List(ctx, c.kind(), target.Namespace, page)
		return err
	}
	if target.Kind == catalog.KindLink {
		// A link holds only namespaces.
		target.Action, forward = catalog.LinkUse, nil
	}
	return target.Request(forward, func(ctx context.Context) (*proxy.Reply, error) {
		kind := c.kind()
		visible, err := proxy.Visible(ctx, c.Call, c.route.action, names, func(name string) catalog.Object {
			return catalog.Object{Kind: kind, Link: target.Object.Link, Namespace: target.Namespace, Name: name}
		})
		if err != nil {
			return nil, err
		}
		return identifiers(kind, target.Asked.Namespace, visible, c.Wrap(pageToken, target, next))
	}), nil
}

func identifiers(kind catalog.Kind, namespace catalog.Namespace, names []string, next string) (*proxy.Reply, error) {
	if kind == catalog.KindFunction {
		list := rest.FunctionList{NextPageToken: next}
		for _, name := range names {
			list.Identifiers = append(list.Identifiers, append(slices.Clip(namespace), name))
		}
		return proxy.JSON(list)
	}
	body, err := rest.EncodeIdentifierList(namespace, names, next)
	return &proxy.Reply{Status: http.StatusOK, Body: [][]byte{body}}, err
}

func (c *call) listNamespaces(ctx context.Context) (*proxy.Request, error) {
	kind, parent := catalog.KindNamespace, c.parent()
	if len(parent) == 0 {
		if kind = catalog.KindLink; c.Warehouse.Federated() {
			return c.listLinks(ctx)
		}
	}
	target, err := c.resolve(kind, rest.Identifier{Namespace: parent})
	if err != nil {
		return nil, err
	}
	page, err := c.page(target)
	if err != nil {
		return nil, err
	}
	var children []catalog.Namespace
	var next string
	return target.Request(func(ctx context.Context) (err error) {
		children, next, err = target.Link.Upstream.Namespaces(ctx, target.Namespace, page)
		return err
	}, func(ctx context.Context) (*proxy.Reply, error) {
		shown, err := c.showNamespaces(ctx, target.Link, children)
		if err != nil {
			return nil, err
		}
		return proxy.JSON(rest.NamespaceList{Namespaces: shown, NextPageToken: c.Wrap(pageToken, target, next)})
	}), nil
}

func (c *call) parent() catalog.Namespace {
	text := c.query.Get("parent")
	if text == "" {
		return nil
	}
	if strings.HasPrefix(c.HTTP.Header.Get("X-Client-Version"), "Apache Iceberg 1.7.0 ") {
		// That one release escapes the separator twice.
		text = strings.ReplaceAll(text, "%1F", rest.LevelSeparator)
	}
	return strings.Split(text, rest.LevelSeparator)
}

func (c *call) showNamespaces(ctx context.Context, link *proxy.Link, namespaces []catalog.Namespace) ([]catalog.Namespace, error) {
	visible, err := proxy.Visible(ctx, c.Call, catalog.NamespaceList, namespaces, func(path catalog.Namespace) catalog.Object {
		return catalog.Container(link.Name, path)
	})
	for i, path := range visible {
		visible[i] = c.Warehouse.Show(link, path)
	}
	return visible, err
}

// listLinks serves the top of a federated warehouse. Nested, that calls no upstream.
func (c *call) listLinks(ctx context.Context) (*proxy.Request, error) {
	targets, err := c.linkTargets(ctx, catalog.NamespaceList)
	if err != nil {
		return nil, err
	}
	tops := make([][]catalog.Namespace, len(targets))
	request := &proxy.Request{Targets: targets, Reply: func(ctx context.Context) (*proxy.Reply, error) {
		var list rest.NamespaceList
		for i, target := range targets {
			shown, err := c.showNamespaces(ctx, target.Link, tops[i])
			if err != nil {
				return nil, err
			}
			list.Namespaces = append(list.Namespaces, shown...)
		}
		return proxy.JSON(list)
	}}
	if c.Warehouse.Flat() {
		request.Forward = func(ctx context.Context) error { return c.fetchTops(ctx, targets, tops) }
		return request, nil
	}
	for i := range tops {
		// The empty path is the link itself.
		tops[i] = []catalog.Namespace{nil}
	}
	return request, nil
}

// fetchTops asks all links at once. One that is down is left out, and named in
// the audit record: engines list everything before they query anything.
func (c *call) fetchTops(ctx context.Context, targets []*proxy.Target, tops [][]catalog.Namespace) error {
	ctx, cancel := context.WithTimeout(ctx, flatListingWait)
	defer cancel()
	failures := make([]error, len(targets))
	var all sync.WaitGroup
	for i, target := range targets {
		all.Go(func() { tops[i], _, failures[i] = target.Link.Upstream.Namespaces(ctx, nil, upstreams.Page{}) })
	}
	all.Wait()
	if !slices.Contains(failures, nil) {
		return failures[0]
	}
	if err := errors.Join(failures...); err != nil {
		c.Record.Reason = "left out of the listing: " + err.Error()
	}
	return nil
}
