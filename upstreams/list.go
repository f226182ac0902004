package upstreams

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
)

// Bounds on a listing that is followed to its end.
const (
	maxPages   = 20_000
	maxEntries = 2_000_000
)

// usualLargestPage is the size past which several servers refuse a listing. To an engine, a page's size is only an upper bound.
const usualLargestPage = 1000

// Page asks for part of a listing. The zero Page asks for all of it.
type Page struct {
	Paged bool
	Token string
	Size  int
}

// Namespaces lists the children of parent, each with its whole path. next is empty on the last page.
func (l *Link) Namespaces(ctx context.Context, parent catalog.Namespace, page Page) (children []catalog.Namespace, next string, err error) {
	names, next, err := l.List(ctx, catalog.KindNamespace, parent, page)
	children = make([]catalog.Namespace, len(names))
	for i, name := range names {
		children[i] = append(slices.Clip(parent), name)
	}
	return children, next, err
}

// List names the tables, views or functions in a namespace. Where the upstream has no such things, there are none.
func (l *Link) List(ctx context.Context, kind catalog.Kind, namespace catalog.Namespace, page Page) (names []string, next string, err error) {
	container := catalog.Container(l.settings.Name, namespace)
	found, err := l.reach(ctx, container)
	if err != nil {
		return nil, "", err
	}
	names, next, err = l.list(ctx, found, kind, container, page)
	if err == nil && next == "" && page.Token == "" && l.service.completeList != nil {
		names, err = l.service.completeList(ctx, l, kind, namespace, names)
	}
	return slices.DeleteFunc(names, func(name string) bool { return kind == catalog.KindTable && isDraft(name) }), next, err
}

func (l *Link) list(ctx context.Context, found *discovery, kind catalog.Kind, container catalog.Object, page Page) ([]string, string, error) {
	nested := kind == catalog.KindNamespace && container.Kind == catalog.KindNamespace
	if !l.lacks(found, operationsOn[kind].list) && (!nested || !l.service.flat) {
		names, next, err := l.readPages(ctx, found, kind, container, page)
		err = l.explainMissing(ctx, err, container)
		hasNone := (nested && page.Token == "" && fault.Is(err, fault.BadRequest)) ||
			((nested || kind == catalog.KindView || kind == catalog.KindFunction) && fault.Is(err, fault.Unsupported))
		if !hasNone {
			return names, next, err
		}
	}
	// The list is empty, but only if the namespace exists.
	return nil, "", l.confirmNamespace(ctx, found, container)
}

func (l *Link) confirmNamespace(ctx context.Context, found *discovery, namespace catalog.Object) error {
	return l.explainMissing(ctx, l.callInto(ctx, l.requestFor(found, rest.LoadNamespace, namespace, nil), &struct{}{}), namespace)
}

func (l *Link) readPages(ctx context.Context, found *discovery, kind catalog.Kind, container catalog.Object, page Page) ([]string, string, error) {
	query := url.Values{}
	if kind == catalog.KindNamespace && len(container.Namespace) > 0 {
		query.Set("parent", strings.Join(container.Namespace, found.separator))
	}
	if page.Paged {
		query.Set("pageToken", page.Token)
	}
	if page.Paged && page.Size > 0 {
		query.Set("pageSize", strconv.Itoa(min(page.Size, cmp.Or(l.service.largestPage, usualLargestPage))))
	}
	var names []string
	tokens := map[string]bool{}
	for {
		more, next, err := l.readPage(ctx, l.requestFor(found, operationsOn[kind].list, container, query), kind, container.Namespace)
		if err != nil {
			return nil, "", err
		}
		if names = append(names, more...); page.Paged || next == "" {
			return distinct(names), next, nil
		}
		if tokens[next] || len(tokens) >= maxPages || len(names) > maxEntries {
			return nil, "", l.named(fault.New(fault.Upstream, "the upstream catalog's listing does not end"))
		}
		tokens[next] = true
		query.Set("pageToken", next)
	}
}

// distinct keeps the first of each name, and drops the empty one.
func distinct(names []string) []string {
	seen := make(map[string]struct{}, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		before := len(seen)
		seen[name] = struct{}{}
		return name == "" || len(seen) == before
	})
}

// readPage names the entries of one page. A name is empty for an entry that does not belong there.
func (l *Link) readPage(ctx context.Context, r *request, kind catalog.Kind, container catalog.Namespace) (names []string, next string, err error) {
	var got *listing
	if err := l.callInto(ctx, r, &got); err != nil {
		return nil, "", err
	}
	if got == nil {
		return nil, "", l.garbled(r)
	}
	if kind != catalog.KindNamespace {
		return got.Identifiers, got.Next, nil
	}
	for _, path := range got.Namespaces {
		names = append(names, l.childIn(container, path))
	}
	return names, got.Next, nil
}

// childIn returns what a namespace is called in its container. Asked for a namespace's children,
// some servers add the namespace itself or all that lie below it, and some list the top level.
func (l *Link) childIn(container, path catalog.Namespace) string {
	if len(path) > len(container) && slices.EqualFunc(path[:len(container)], container, l.sameName) {
		return path[len(container)]
	}
	return ""
}

// listing is a page of any of the spec's lists.
type listing struct {
	Namespaces  []catalog.Namespace `json:"namespaces"`
	Identifiers ownNames            `json:"identifiers"`
	Next        string              `json:"next-page-token"`
}

// ownNames are the last parts of identifiers: a table's or view's is an object, and a function's a path.
type ownNames []string

// UnmarshalJSONFrom picks each name out of its validated entry, which is quicker than decoding that.
func (n *ownNames) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]string)(n))
	}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		var entry jsontext.Value
		if entry, err = decoder.ReadValue(); err == nil {
			err = n.add(entry)
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

func (n *ownNames) add(entry jsontext.Value) error {
	path := "name"
	if entry.Kind() == '[' {
		path = "@reverse.0"
	}
	name := gjson.GetBytes(entry, path)
	if name.Type != gjson.String {
		return errors.New("an identifier has no name")
	}
	*n = append(*n, name.Str)
	return nil
}
