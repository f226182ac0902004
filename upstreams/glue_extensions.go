package upstreams

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/metadata"
	"bergwarden/internal/rest"
	"bergwarden/upstreams/login"
)

// Extensions is the extensions API of a glue link's catalog, through which engines reach
// Redshift-managed tables. A change there starts a transaction, which may yet fail.
type Extensions struct{ link *Link }

// Extensions returns the link's extensions API.
func (l *Link) Extensions() Extensions { return Extensions{link: l} }

// GlueCatalogPath spells a Glue catalog's id as the extensions API does. ":" is the caller's own account.
func GlueCatalogPath(id string) string { return cmp.Or(strings.ReplaceAll(id, "/", ":"), ":") }

func escapedGlueCatalog(id string) string {
	return strings.ReplaceAll(rest.Escape(GlueCatalogPath(id)), "%3A", ":")
}

// request is for the path of an object, and then of what follows it.
func (x Extensions) request(method string, object catalog.Object, suffix string, query url.Values, body []byte, reads bool) *request {
	path := "/extensions/v1/catalogs/" + escapedGlueCatalog(x.link.settings.Warehouse)
	if len(object.Namespace) > 0 {
		path += "/namespaces/" + rest.Escape(object.Namespace[0])
	}
	if object.Name != "" {
		path += "/tables/" + rest.Escape(object.Name)
	}
	return x.link.nativeRequest(NativeCall{Method: method, Path: path + suffix, Query: query, Body: body, Reads: reads})
}

// GlueCatalog describes a catalog.
type GlueCatalog struct {
	ARN string `json:"identifier"`
	// AWS's client reads the first of these two, and its API description has the second.
	UseExtensions bool   `json:"use-extensions"`
	UseExtension  bool   `json:"use-extension"`
	RedshiftARN   string `json:"target-redshift-catalog-identifier,omitzero"`
}

// Catalog describes the link's catalog.
func (x Extensions) Catalog(ctx context.Context) (described GlueCatalog, err error) {
	err = x.link.callInto(ctx, x.request(http.MethodGet, catalog.Object{}, "", nil, nil, true), &described)
	if fault.Is(err, fault.NotFound) {
		err = x.link.wrongWarehouse(err)
	}
	either := described.UseExtensions || described.UseExtension
	described.UseExtensions, described.UseExtension = either, either
	return described, err
}

// Load fetches a table. The reply's Config holds the upstream's staging credentials.
func (x Extensions) Load(ctx context.Context, table catalog.Object) (*metadata.Reply, error) {
	return x.load(ctx, table, x.link.login)
}

// LoadAsReader is Load for a caller who may only read, and so never gets the main identity's credentials.
func (x Extensions) LoadAsReader(ctx context.Context, table catalog.Object) (*metadata.Reply, error) {
	if x.link.reader == nil {
		return nil, x.link.named(fault.New(fault.Forbidden, "staging credentials that only read take a reader_auth on the link"))
	}
	return x.load(ctx, table, x.link.reader)
}

func (x Extensions) load(ctx context.Context, table catalog.Object, identity login.Login) (*metadata.Reply, error) {
	if _, err := x.link.reach(ctx, table); err != nil {
		return nil, err
	}
	r := x.request(http.MethodGet, table, "", nil, nil, true)
	r.login = identity
	reply, err := x.link.callForReply(ctx, r, nil)
	if err != nil {
		return nil, x.link.loadFault(x.link.explainMissing(ctx, err, table), table)
	}
	return reply, nil
}

// Plan makes one call of scan planning: step is "preplan" or "plan".
func (x Extensions) Plan(ctx context.Context, table catalog.Object, step string, asReader bool, query url.Values, scan, into any) error {
	body, err := json.Marshal(scan)
	if err != nil {
		return err
	}
	r := x.request(http.MethodPost, table, "/"+step, query, body, true)
	if asReader {
		r.login = x.link.reader
	}
	return x.link.explainMissing(ctx, x.link.callInto(ctx, r, into), table)
}

// Create starts to make a namespace or a table, and returns the transaction.
func (x Extensions) Create(ctx context.Context, object catalog.Object, body []byte) (string, error) {
	if _, err := x.link.admit(ctx, object); err != nil {
		return "", err
	}
	parent := object.Parent()
	id, err := x.start(ctx, x.request(http.MethodPost, parent, "/"+string(object.Kind)+"s", nil, body, false))
	return id, x.doubt(asConflictOf(operationsOn[object.Kind].create, x.link.explainMissing(ctx, err, parent)))
}

// Drop starts to drop a namespace or a table, and returns the transaction.
func (x Extensions) Drop(ctx context.Context, object catalog.Object, purge bool) (string, error) {
	if _, err := x.link.reach(ctx, object); err != nil {
		return "", err
	}
	var query url.Values
	if purge {
		query = purgeQuery(true)
	}
	id, err := x.start(ctx, x.request(http.MethodDelete, object, "", query, nil, false))
	return id, x.doubt(asConflictOf(operationsOn[object.Kind].drop, x.link.explainMissing(ctx, err, object)))
}

// doubt keeps a lost answer from looking like a 502, which AWS's client would send again.
func (x Extensions) doubt(err error) error {
	if !MayHaveLanded(err) {
		return err
	}
	return x.link.named(fault.New(fault.CommitUnknown, "the change may or may not have started: the upstream catalog gave no clear answer")).Because(err)
}

// Commit starts a commit, at most once (invariant 11). The transaction is empty if the table shows that the commit has landed.
func (x Extensions) Commit(ctx context.Context, change Change) (transaction string, err error) {
	found, err := x.link.reach(ctx, change.Object)
	if err != nil {
		return "", err
	}
	if to := change.Commit.Destination(); to != nil {
		renamed := catalog.Object{Kind: catalog.KindTable, Link: change.Object.Link, Namespace: to.Namespace, Name: to.Name}
		if _, err := x.link.admit(ctx, renamed); err != nil {
			return "", err
		}
	}
	ctx = context.WithoutCancel(ctx)
	_, err = x.link.forwardBy(ctx, found, []Change{change}, func() (*metadata.Reply, error) {
		body, err := change.Commit.Encode(rest.Identify(change.Object))
		if err == nil {
			transaction, err = x.start(ctx, x.request(http.MethodPost, change.Object, "", nil, body, false))
		}
		return nil, err
	})
	return transaction, err
}

// GlueTransaction is the answer to a change, and the question of how it stands.
type GlueTransaction struct {
	ID string `json:"transaction" required:"true"`
}

func (x Extensions) start(ctx context.Context, r *request) (string, error) {
	var started GlueTransaction
	if err := x.link.callInto(ctx, r, &started); err != nil {
		return "", err
	}
	if started.ID == "" {
		return "", x.link.garbled(r)
	}
	return started.ID, nil
}

// The states of a transaction.
const (
	GlueStarted  = "STARTED"
	GlueFinished = "FINISHED"
	GlueFailed   = "FAILED"
	GlueCanceled = "CANCELED"
)

// GlueStatus is how a transaction stands.
type GlueStatus struct {
	Status string `json:"status"`
	Error  string `json:"error,omitzero"`
}

// Status asks how a transaction stands.
func (x Extensions) Status(ctx context.Context, transaction string) (status GlueStatus, err error) {
	body, err := json.Marshal(GlueTransaction{transaction})
	if err != nil {
		return status, err
	}
	r := x.request(http.MethodPost, catalog.Object{}, "/transactions/status", nil, body, true)
	if err := x.link.callInto(ctx, r, &status); err != nil {
		return status, err
	}
	switch status.Status {
	case GlueStarted, GlueFinished, GlueFailed, GlueCanceled:
		status.Error = x.link.scrub(&http.Request{}, status.Error)
		return status, nil
	}
	return status, x.link.garbled(r)
}
