package trino

import (
	"context"
	"slices"
	"strings"
	"time"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/proxy"
)

// Trino asks about a table several times as it plans one query, and those questions share a load.
const (
	tablesInUse = 1024
	factsLife   = time.Second
)

// describe names the question in its audit record, until a target names it better.
func (c *call) describe() {
	c.Record.Action = catalog.Action("trino." + c.Operation[:min(len(c.Operation), 64)])
	at := c.Resource.place()
	parts := slices.DeleteFunc([]string{at.Catalog, at.Schema, at.Table, at.Function, at.Property}, func(part string) bool { return part == "" })
	if spelled := strings.Join(parts, "."); spelled != "" {
		c.Record.Resource = "trino " + spelled[:min(len(spelled), catalog.MaxNameBytes)]
	}
}

// standing is how a name is treated.
type standing uint8

const (
	closed standing = iota
	// open names are left to the user.
	open
	// readable names are Trino's own account of itself, which it filters by asking us.
	readable
	governed
)

func (c *call) standingOf(at name) standing {
	trino := c.Config.Trino
	switch {
	case c.asksAsKeyReader():
		if at.Catalog == trino.KeyCatalog {
			return readable
		}
		return closed
	case slices.Contains(trino.OpenCatalogs, at.Catalog):
		return open
	case at.Catalog == "system":
		return readable
	case trino.Catalogs[at.Catalog] == "":
		return closed
	case at.Schema == "information_schema":
		return readable
	default:
		return governed
	}
}

func (c *call) enter(ctx context.Context, catalogName string) error {
	warehouse := c.Config.Trino.Catalogs[catalogName]
	if c.Warehouse != nil && c.Warehouse.Name == warehouse {
		return nil
	}
	err := c.Enter(ctx, warehouse)
	if err != nil {
		c.Warehouse = nil
	}
	return err
}

// target resolves a name in a governed catalog. Trino joins a nested namespace's levels with dots.
func (c *call) target(ctx context.Context, action catalog.Action, kind catalog.Kind, at name) (*proxy.Target, error) {
	if err := c.enter(ctx, at.Catalog); err != nil {
		return nil, err
	}
	table, _, _ := strings.Cut(at.Table, "$")
	target, err := c.Warehouse.Target(action, kind, strings.Split(at.Schema, "."), table)
	if err != nil {
		return nil, deny("%s", fault.From(err).Message)
	}
	return target, nil
}

// isMetadataTable reports whether the name is one such as orders$files, which Trino makes from the table's metadata.
func (n name) isMetadataTable() bool { return strings.Contains(n.Table, "$") }

// relation resolves a name that may be a table's or a view's, since Trino does not say which.
func (c *call) relation(ctx context.Context, onTable catalog.Action, at name, life time.Duration) (*proxy.Target, error) {
	table, err := c.target(ctx, onTable, catalog.KindTable, at)
	if err != nil {
		return nil, err
	}
	onView := onTable
	if onTable == catalog.TableLoad {
		onView = catalog.ViewLoad
	}
	view, err := c.target(ctx, onView, catalog.KindView, at)
	if err != nil || table.Link == nil {
		return table, err
	}
	seen, err := proxy.Visible(ctx, c.Call, onTable, []*proxy.Target{table, view}, func(t *proxy.Target) catalog.Object { return t.Object })
	if err != nil {
		return nil, err
	}
	for _, target := range seen {
		target.Facts, err = c.recentFacts(ctx, target, life)
		if !fault.Is(err, fault.NotFound) && !fault.Is(err, fault.Unsupported) {
			return target, err
		}
	}
	// The pipeline refuses it, and records whether it is hidden or missing.
	table.Inspect = func(context.Context) error { return fault.Missing(table.Object) }
	return table, nil
}

type recentFacts struct {
	asked time.Time
	facts *catalog.Facts
	err   error
}

func (c *call) recentFacts(ctx context.Context, target *proxy.Target, life time.Duration) (*catalog.Facts, error) {
	key := target.Object.String()
	known, ok := c.facts.Get(key)
	if !ok || time.Since(known.asked) >= life {
		known.asked = time.Now()
		known.facts, known.err = target.Link.Facts(ctx, target.Object)
		if known.err == nil || fault.Is(known.err, fault.NotFound) {
			c.facts.Add(key, known)
		}
	}
	return known.facts, known.err
}
