// Package glue is the dialect of AWS Glue's extensions API, through which Spark
// reaches Redshift-managed tables.
package glue

import (
	"context"
	"net/http"

	"bergwarden/internal/catalog"
	"bergwarden/proxy"
	"bergwarden/proxy/iceberg"
)

// Base is the path that the API lies below.
const Base = "/extensions"

const (
	catalogPath   = "/v1/catalogs/{catalog}"
	namespacePath = catalogPath + "/namespaces/{namespace}"
	tablePath     = namespacePath + "/tables/{table}"
)

// route is one operation of the spec, the action that policy knows it as, and its parser.
type route struct {
	id, method, path string
	action           catalog.Action
	parse            func(*call, context.Context) (*proxy.Request, error)
}

var routes = []route{
	{"LoadTable", http.MethodGet, tablePath, catalog.TableLoad, (*call).loadTable},
	{"CheckTransactionStatus", http.MethodPost, catalogPath + "/transactions/status", catalog.LinkUse, (*call).checkStatus},
	{"PreplanTable", http.MethodPost, tablePath + "/preplan", catalog.TablePlan, (*call).preplan},
	{"PlanTable", http.MethodPost, tablePath + "/plan", catalog.TablePlan, (*call).plan},
	{"UpdateTable", http.MethodPost, tablePath, catalog.TableCommit, (*call).updateTable},
	{"CreateTable", http.MethodPost, namespacePath + "/tables", catalog.TableCreate, (*call).createTable},
	{"DropTable", http.MethodDelete, tablePath, catalog.TableDrop, (*call).drop},
	{"CreateNamespace", http.MethodPost, catalogPath + "/namespaces", catalog.NamespaceCreate, (*call).createNamespace},
	{"DropNamespace", http.MethodDelete, namespacePath, catalog.NamespaceDrop, (*call).drop},
	{"LoadCatalog", http.MethodGet, catalogPath, catalog.LinkUse, (*call).loadCatalog},
}

// Router serves the dialect. Its errors have Iceberg's shape.
func Router(gateway *proxy.Gateway) *proxy.Router {
	dialect := &proxy.Dialect{Name: "glue", Authenticate: proxy.Signed, Refuse: iceberg.Refuse}
	router := gateway.Router(dialect)
	for _, row := range routes {
		router.Handle(Base+row.path, gateway.Handler(dialect, row.id, row.parser)).Methods(row.method)
	}
	return router
}

func (r route) parser(ctx context.Context, shared *proxy.Call) (*proxy.Request, error) {
	c := &call{Call: shared, action: r.action}
	if err := c.enter(ctx); err != nil {
		return nil, err
	}
	return r.parse(c, ctx)
}
