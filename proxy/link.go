package proxy

import (
	"context"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"bergwarden/credentials"
	"bergwarden/internal/catalog"
	"bergwarden/internal/config"
	"bergwarden/internal/fault"
	"bergwarden/internal/metadata"
	"bergwarden/internal/rest"
	"bergwarden/upstreams"
)

// tablesInUse is how many tables' file requests one link shares loads for.
const tablesInUse = 1024

// Link joins an upstream catalog to its storage.
type Link struct {
	Name     string
	Config   *config.Link
	Upstream *upstreams.Link
	Storage  *credentials.Storage

	recent  *lru.Cache[string, recentFacts]
	loading singleflight.Group
}

func newLink(settings *config.Link, upstream *upstreams.Link) *Link {
	return &Link{Name: settings.Name, Config: settings, Upstream: upstream, recent: NewCache[string, recentFacts](tablesInUse)}
}

// Object names the link to policy.
func (l *Link) Object() catalog.Object { return catalog.Container(l.Name, nil) }

// Facts asks the upstream for an object's present state.
func (l *Link) Facts(ctx context.Context, object catalog.Object) (*catalog.Facts, error) {
	switch object.Kind {
	case catalog.KindLink:
		return &catalog.Facts{}, nil
	case catalog.KindNamespace:
		return l.namespaceFacts(ctx, object)
	case catalog.KindTable, catalog.KindVolume:
		if l.Upstream.IsUnity() {
			return l.unityFacts(ctx, object)
		}
	}
	return l.icebergFacts(ctx, object)
}

func (l *Link) icebergFacts(ctx context.Context, object catalog.Object) (*catalog.Facts, error) {
	loaded, err := l.Upstream.Load(ctx, object, upstreams.LoadOptions{})
	if err != nil {
		return nil, err
	}
	return l.Upstream.Facts(ctx, object, loaded), nil
}

func (l *Link) namespaceFacts(ctx context.Context, object catalog.Object) (*catalog.Facts, error) {
	body, err := l.Upstream.Do(ctx, upstreams.Call{Endpoint: rest.LoadNamespace, Object: object})
	if fault.Is(err, fault.NotFound) {
		return nil, fault.Missing(object).Because(err)
	}
	if err != nil {
		return nil, err
	}
	var namespace rest.NamespaceBody
	if err := json.Unmarshal(body, &namespace); err != nil {
		return nil, l.Garbled(err)
	}
	return &catalog.Facts{Location: namespace.Properties["location"], Properties: metadata.CutProperties(namespace.Properties)}, nil
}

// Garbled is the fault for an upstream's answer that cannot be read.
func (l *Link) Garbled(cause error) error {
	return fault.New(fault.Upstream, "the catalog of link %s gave an answer that cannot be read", l.Name).Because(cause)
}

// catalog is the link as the crawl and `pass` see it.
func (l *Link) catalog() credentials.Catalog {
	if l.Upstream.IsUnity() {
		return l.unityCatalog()
	}
	return credentials.Catalog{
		Namespaces: func(ctx context.Context, parent catalog.Namespace) ([]catalog.Namespace, error) {
			children, _, err := l.Upstream.Namespaces(ctx, parent, upstreams.Page{})
			return children, err
		},
		Objects: func(ctx context.Context, namespace catalog.Namespace) ([]catalog.Object, error) {
			var objects []catalog.Object
			for _, kind := range []catalog.Kind{catalog.KindTable, catalog.KindView} {
				names, _, err := l.Upstream.List(ctx, kind, namespace, upstreams.Page{})
				if err != nil {
					// A login that may not list views still has tables to guard.
					return objects, err
				}
				for _, name := range names {
					objects = append(objects, catalog.Object{Kind: kind, Link: l.Name, Namespace: namespace, Name: name})
				}
			}
			return objects, nil
		},
		// The index needs no word on masks, for which some upstreams would vend credentials for every table.
		Facts: func(ctx context.Context, object catalog.Object) (*catalog.Facts, error) {
			loaded, err := l.Upstream.Load(ctx, object, upstreams.LoadOptions{InPassing: true})
			if err != nil {
				return nil, err
			}
			return loaded.Metadata.Facts, nil
		},
		Vend: l.Upstream.Vend,
	}
}
