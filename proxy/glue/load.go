package glue

import (
	"context"
	"slices"
	"strconv"
	"time"

	"bergwarden/credentials"
	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/metadata"
	"bergwarden/internal/rest"
	"bergwarden/proxy"
	"bergwarden/upstreams"
)

const (
	stagingLocation = "aws.glue.staging.location"
	stagingExpiry   = "aws.glue.staging.expiration-ms"
)

// These are all that a load's `config` may hold (invariant 5).
var (
	capabilityKeys = []string{"aws.server-side-capabilities.scan-planning", "aws.server-side-capabilities.data-commit"}
	// The client fails on a location that comes without the rest, so they pass together or not at all.
	stagingKeys = []string{
		stagingLocation, stagingExpiry, "aws.glue.staging.access-key-id", "aws.glue.staging.secret-access-key",
		"aws.glue.staging.session-token", "aws.glue.staging.data-transfer-role-arn",
	}
)

func (c *call) loadCatalog(context.Context) (*proxy.Request, error) {
	var described upstreams.GlueCatalog
	return c.catalogTarget().Request(func(ctx context.Context) (err error) {
		described, err = c.link.Upstream.Extensions().Catalog(ctx)
		return err
	}, func(context.Context) (*proxy.Reply, error) { return proxy.JSON(described) }), nil
}

// table is a target with the upstream's answer to loading it.
type table struct {
	*proxy.Target
	loaded *metadata.Reply
}

// load gives the target its facts.
func (t *table) load(ctx context.Context) (_ *metadata.Metadata, err error) {
	if t.loaded, err = t.Link.Upstream.Extensions().Load(ctx, t.Object); err != nil {
		return nil, err
	}
	t.Facts = t.Link.Upstream.Facts(ctx, t.Object, t.loaded)
	return t.loaded.Metadata, nil
}

// loadedTable is the table in the path, to be decided on its present state.
func (c *call) loadedTable() (*table, error) {
	target, err := c.target()
	if err != nil {
		return nil, err
	}
	t := &table{Target: target}
	t.Inspect = t.inspect
	return t, nil
}

func (t *table) inspect(ctx context.Context) error {
	_, err := t.load(ctx)
	return err
}

func (c *call) loadTable(context.Context) (*proxy.Request, error) {
	t, err := c.loadedTable()
	if err != nil {
		return nil, err
	}
	// Staging credentials are the upstream's own, so only a link that passes hands them out.
	if c.link != nil && slices.Contains(c.link.Config.Credentials, catalog.ModePass) {
		t.Access = &proxy.Access{Modes: []catalog.Mode{catalog.ModePass}, Fetch: t.stagingGrant}
	}
	return t.Request(nil, t.reply), nil
}

// stagingGrant is access to the area that the service keeps for a table's files on their way in and out.
func (t *table) stagingGrant(ctx context.Context, level catalog.Level) (*credentials.Grant, error) {
	offer := t.loaded
	if level == catalog.LevelRead {
		var err error
		if offer, err = t.Link.Upstream.Extensions().LoadAsReader(ctx, t.Object); err != nil {
			return nil, err
		}
	}
	keys := make(map[string]string, len(stagingKeys))
	for _, key := range stagingKeys {
		// Glue repeats a table's properties in `config`, and a writer chooses those.
		if keys[key] = offer.Config[key]; keys[key] == "" || offer.Metadata.Holds(key) {
			return nil, fault.New(fault.Forbidden, "the upstream catalog offers no staging credentials for %s", t.Object)
		}
	}
	grant := &credentials.Grant{
		Mode: catalog.ModePass, Level: level, Store: "s3", Prefixes: []string{keys[stagingLocation]},
		Credentials: []rest.StorageCredential{{Prefix: keys[stagingLocation], Config: keys}},
	}
	if millis, err := strconv.ParseInt(keys[stagingExpiry], 10, 64); err == nil {
		grant.Expires = time.UnixMilli(millis)
	}
	return grant, nil
}

func (t *table) reply(context.Context) (*proxy.Reply, error) {
	config := map[string]string{}
	if t.Access != nil && t.Access.Grant != nil {
		config = t.Access.Grant.Credentials[0].Config
	}
	for _, key := range capabilityKeys {
		if value, set := t.loaded.Config[key]; set {
			config[key] = value
		}
	}
	reply, err := proxy.JSON(struct {
		Location string            `json:"metadata-location,omitzero"`
		Config   map[string]string `json:"config"`
	}{t.loaded.Location, config})
	if err != nil {
		return nil, err
	}
	// The metadata is spliced in, since encoding would respell it.
	others := reply.Body[0]
	others[0] = ','
	return proxy.Spliced([]byte(`{"metadata":`), t.loaded.Metadata.JSON, others, &t.loaded.Metadata.Deflated), nil
}
