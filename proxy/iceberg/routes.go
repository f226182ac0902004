// Package iceberg is the Iceberg REST dialect.
package iceberg

import (
	"context"
	"net/http"
	"strings"

	"bergwarden/internal/catalog"
	"bergwarden/internal/rest"
	"bergwarden/proxy"
)

// route is one operation of the spec, the action that policy knows it as, and its parser.
type route struct {
	rest.Endpoint
	action catalog.Action
	parse  func(*call, context.Context) (*proxy.Request, error)
}

// routes is everything that this dialect serves, but for the token endpoint.
// The router tries them in order, so the busiest come first.
var routes = []route{
	{rest.LoadTable, catalog.TableLoad, (*call).load},
	{rest.UpdateTable, catalog.TableCommit, (*call).commit},
	{rest.LoadCredentials, catalog.DataRead, (*call).loadCredentials},
	{rest.SignRequest, catalog.DataRead, (*call).sign},
	{rest.ReportMetrics, catalog.TableReport, (*call).reportMetrics},
	{rest.TableExists, catalog.TableExists, (*call).exists},
	{rest.ListTables, catalog.TableList, (*call).list},
	{rest.CreateTable, catalog.TableCreate, (*call).create},
	{rest.RegisterTable, catalog.TableRegister, (*call).register},
	{rest.UnregisterTable, catalog.TableUnregister, (*call).unregister},
	{rest.RenameTable, catalog.TableRename, (*call).rename},
	{rest.DropTable, catalog.TableDrop, (*call).drop},
	{rest.CommitTransaction, catalog.TableCommit, (*call).commitTransaction},

	{rest.PlanTableScan, catalog.TablePlan, (*call).plan},
	{rest.FetchPlanningResult, catalog.TablePlan, (*call).plan},
	{rest.CancelPlanning, catalog.TablePlan, (*call).plan},
	{rest.FetchScanTasks, catalog.TablePlan, (*call).plan},

	{rest.ListNamespaces, catalog.NamespaceList, (*call).listNamespaces},
	{rest.LoadNamespace, catalog.NamespaceLoad, (*call).loadNamespace},
	{rest.NamespaceExists, catalog.NamespaceExists, (*call).exists},
	{rest.CreateNamespace, catalog.NamespaceCreate, (*call).createNamespace},
	{rest.UpdateProperties, catalog.NamespaceUpdate, (*call).updateNamespace},
	{rest.DropNamespace, catalog.NamespaceDrop, (*call).dropNamespace},

	{rest.LoadView, catalog.ViewLoad, (*call).load},
	{rest.ViewExists, catalog.ViewExists, (*call).exists},
	{rest.ListViews, catalog.ViewList, (*call).list},
	{rest.CreateView, catalog.ViewCreate, (*call).create},
	{rest.RegisterView, catalog.ViewRegister, (*call).register},
	{rest.ReplaceView, catalog.ViewCommit, (*call).commit},
	{rest.RenameView, catalog.ViewRename, (*call).rename},
	{rest.DropView, catalog.ViewDrop, (*call).drop},

	{rest.ListFunctions, catalog.FunctionList, (*call).list},
	{rest.LoadFunction, catalog.FunctionLoad, (*call).load},
}

// Router serves the dialect below base, which is empty or a vendor's base path.
func Router(gateway *proxy.Gateway, base string, authenticate proxy.Authenticator) *proxy.Router {
	dialect := &proxy.Dialect{Name: "iceberg", Authenticate: authenticate, Refuse: Refuse}
	shared := &mount{base: base, tails: proxy.NewCache[tailKey, *tail](tailsKept)}
	router := gateway.Router(dialect)
	add := func(path string, row *route) {
		router.Path(base + path).Methods(row.Method).Handler(gateway.Handler(dialect, row.ID, shared.parser(row)))
	}
	for i := range routes {
		add(routes[i].Path, &routes[i])
		shared.served = append(shared.served, routes[i].Endpoint)
	}
	add(rest.GetConfig.Path, &route{rest.GetConfig, catalog.LinkUse, (*call).config})
	router.Path(base + oldSignPath).Methods(http.MethodPost).Handler(gateway.Handler(dialect, "signS3Request", signByLocation))
	// ClickHouse leaves the prefix out of a drop, and some clients never ask for one.
	for i := range routes {
		add(strings.Replace(routes[i].Path, "/{prefix}", "", 1), &routes[i])
	}
	return router
}

func (m *mount) parser(row *route) proxy.Parser {
	return func(ctx context.Context, shared *proxy.Call) (*proxy.Request, error) {
		c := &call{Call: shared, mount: m, route: row}
		if err := c.enterWarehouse(ctx); err != nil {
			return nil, err
		}
		return row.parse(c, ctx)
	}
}
