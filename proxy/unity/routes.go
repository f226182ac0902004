// Package unity is the dialect of Unity Catalog's own REST API, by which engines
// reach Delta tables and volumes. Each `unity` link is a catalog under its own name.
package unity

import (
	"context"
	"net/http"
	"net/url"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/unityapi"
	"bergwarden/proxy"
)

type parser func(*call, context.Context) (*proxy.Request, error)

// route is one operation. Its id is the spec's operationId.
type route struct {
	id, method, path string
	action           catalog.Action
	parse            parser
}

const (
	get, post     = http.MethodGet, http.MethodPost
	patch, remove = http.MethodPatch, http.MethodDelete

	commitsPath = "/delta/preview/commits"
)

// governed are the operations that are served.
var governed = []route{
	{"summary", get, "/metastore_summary", catalog.LinkUse, (*call).describeMetastore},
	{"listCatalogs", get, "/catalogs", catalog.LinkUse, (*call).listCatalogs},
	{"getCatalog", get, "/catalogs/{name}", catalog.LinkUse, (*call).getCatalog},

	{"listSchemas", get, "/schemas", catalog.NamespaceList, (*call).list},
	{"createSchema", post, "/schemas", catalog.NamespaceCreate, (*call).createSchema},
	{"getSchema", get, "/schemas/{name}", catalog.NamespaceLoad, (*call).get},
	{"updateSchema", patch, "/schemas/{name}", catalog.NamespaceUpdate, (*call).updateSchema},
	{"deleteSchema", remove, "/schemas/{name}", catalog.NamespaceDrop, (*call).drop},

	{"listTables", get, "/tables", catalog.TableList, (*call).list},
	{"listTableSummaries", get, "/table-summaries", catalog.TableList, (*call).listSummaries},
	{"createTable", post, "/tables", catalog.TableCreate, (*call).createTable},
	{"createStagingTable", post, "/staging-tables", catalog.TableCreate, (*call).stageTable},
	{"getTable", get, "/tables/{name}", catalog.TableLoad, (*call).get},
	{"deleteTable", remove, "/tables/{name}", catalog.TableDrop, (*call).drop},
	{"getCommits", get, commitsPath, catalog.TableLoad, (*call).getCommits},
	{"commit", post, commitsPath, catalog.TableCommit, (*call).commit},

	{"listVolumes", get, "/volumes", catalog.VolumeList, (*call).list},
	{"createVolume", post, "/volumes", catalog.VolumeCreate, (*call).createVolume},
	{"getVolume", get, "/volumes/{name}", catalog.VolumeLoad, (*call).get},
	{"deleteVolume", remove, "/volumes/{name}", catalog.VolumeDrop, (*call).drop},

	{"listFunctions", get, "/functions", catalog.FunctionList, (*call).list},
	{"getFunction", get, "/functions/{name}", catalog.FunctionLoad, (*call).get},

	{"generateTemporaryTableCredentials", post, unityapi.TableFiles.Path, catalog.DataRead, (*call).tableCredentials},
	{"generateTemporaryVolumeCredentials", post, unityapi.VolumeFiles.Path, catalog.DataRead, (*call).volumeCredentials},
	{"generateTemporaryPathCredentials", post, unityapi.PathFiles.Path, catalog.DataRead, (*call).pathCredentials},
}

// refused are the paths, with all below them, whose other operations are never forwarded.
var refused = []struct{ prefix, reason string }{
	{"/catalogs", "a catalog is a link, which only the proxy's config changes"},
	{"/volumes/", "a volume is renamed or edited in Unity Catalog itself"},
	{"/functions", "a function is made or dropped in Unity Catalog itself"},
	{"/models", "models are not governed here"},
	{"/temporary-model-version-credentials", "models are not governed here"},
	{"/permissions/", "grants are in the proxy's access files"},
	{"/credentials", "storage credentials are managed in Unity Catalog itself"},
	{"/external-locations", "external locations are managed in Unity Catalog itself"},
	{"/delta/v1/", "Unity's newer Delta API is not governed here\n  hint: set deltaRestApi.enabled=false on Spark's catalog"},
}

// mount is what the calls to one proxy share. It outlives a reload.
type mount struct {
	directory *directory
	staged    *stagings
}

// Router serves the API below unityapi.Base.
func Router(gateway *proxy.Gateway) http.Handler {
	dialect := &proxy.Dialect{Name: "unity", Authenticate: proxy.Bearer, Refuse: refuse}
	router := gateway.Router(dialect)
	shared := &mount{directory: newDirectory(), staged: newStagings()}
	for _, r := range governed {
		router.Handle(unityapi.Base+r.path, gateway.Handler(dialect, r.id, shared.parser(r))).Methods(r.method)
	}
	for _, r := range refused {
		router.PathPrefix(unityapi.Base + r.prefix).Handler(gateway.Handler(dialect, "refused", func(context.Context, *proxy.Call) (*proxy.Request, error) {
			return nil, fault.New(fault.Forbidden, "this proxy does not forward the call: %s", r.reason)
		}))
	}
	return router
}

func (m *mount) parser(r route) proxy.Parser {
	return func(ctx context.Context, incoming *proxy.Call) (*proxy.Request, error) {
		query, err := incoming.Query()
		if err != nil {
			return nil, err
		}
		// net/http has refused any path that does not unescape.
		name, _ := url.PathUnescape(incoming.Path["name"])
		return r.parse(&call{Call: incoming, mount: m, action: r.action, fullName: name, query: query}, ctx)
	}
}
