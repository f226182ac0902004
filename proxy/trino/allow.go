package trino

import (
	"context"
	"slices"
	"strings"

	"bergwarden/internal/catalog"
	"bergwarden/proxy"
)

// allow answers yes or no. An operation that is not named here is refused, so one that a later Trino adds opens nothing.
func (c *call) allow(ctx context.Context) (*proxy.Request, error) {
	trino := c.Config.Trino
	if c.asksAsKeyReader() {
		return c.yesIf(c.maskNeeds())
	}
	switch c.Operation {
	case "ExecuteQuery", "SetSystemSessionProperty":
		return c.yesIf(true)
	case "ViewQueryOwnedBy", "KillQueryOwnedBy", "ReadSystemInformation", "WriteSystemInformation":
		return c.yesFor(ctx, trino.AdminRoles)
	case "ImpersonateUser":
		if c.Resource.User.Name == keyReader(c.Config) {
			return c.yesIf(false)
		}
		return c.yesFor(ctx, trino.ImpersonatingRoles)
	case "CreateCatalog", "DropCatalog":
		return c.yesIf(false)
	case "AccessCatalog", "ShowSchemas", "ShowTables", "ShowFunctions",
		"FilterCatalogs", "FilterSchemas", "FilterTables", "FilterColumns", "FilterFunctions", "FilterViewQueryOwnedBy":
		seen, err := c.visible(ctx, []resource{c.Resource})
		if err != nil {
			return nil, err
		}
		return c.yesIf(len(seen) > 0)
	}

	at := c.Resource.place()
	switch c.standingOf(at) {
	case open:
		// A view reads governed tables as its owner, so giving one away would be a way to read as anyone.
		return c.yesIf(!strings.HasSuffix(c.Operation, "Authorization"))
	case readable:
		// Trino asks again, of KillQueryOwnedBy, before it kills another's query.
		return c.yesIf(reads[c.Operation] != "" || (at.Catalog == "system" && at.Function == "kill_query"))
	case governed:
		return c.allowGoverned(ctx, at)
	default:
		return nil, deny("the catalog %.128q is in neither trino.catalogs nor trino.open_catalogs", at.Catalog)
	}
}

func (c *call) yesIf(allowed bool) (*proxy.Request, error) {
	if !allowed {
		return nil, deny("%s may not do this in Trino", c.Principal.Name)
	}
	return answered(c, true)
}

func (c *call) yesFor(ctx context.Context, roles []string) (*proxy.Request, error) {
	holds, err := c.holdsOneOf(ctx, roles)
	if err != nil {
		return nil, err
	}
	return c.yesIf(holds)
}

func (c *call) holdsOneOf(ctx context.Context, roles []string) (bool, error) {
	held, err := c.Policy.Roles(ctx, c.Principal)
	return slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(held, role) }), err
}

// reads are the operations on a table or view that change nothing.
var reads = map[string]catalog.Action{
	"SelectFromColumns":               catalog.DataRead,
	"CreateViewWithSelectFromColumns": catalog.DataRead,
	"ShowColumns":                     catalog.TableLoad,
	"ShowCreateTable":                 catalog.TableLoad,
}

func (c *call) allowGoverned(ctx context.Context, at name) (*proxy.Request, error) {
	if c.Operation == "SetCatalogSessionProperty" {
		// Where the operator has turned statistics off, they stay off: SHOW STATS asks for no permission of its own.
		return c.yesIf(!strings.HasSuffix(at.Property, "statistics_enabled"))
	}
	if action, isRead := reads[c.Operation]; isRead {
		target, err := c.relation(ctx, action, at, factsLife)
		if err != nil {
			return nil, err
		}
		// $files and $partitions hold each column's bounds, and no mask or filter reaches them.
		return c.yesAfter(target, at.isMetadataTable()), nil
	}
	return c.allowChange(ctx, at)
}

// yesAfter says yes once the target has passed the pipeline.
func (c *call) yesAfter(target *proxy.Target, mustBeUnrestricted bool) *proxy.Request {
	return target.Request(nil, func(context.Context) (*proxy.Reply, error) {
		if mustBeUnrestricted && target.Restrictions != nil {
			c.Record.Allowed = false
			return nil, deny("%s has masks or row filters for %s, which %s would go around", target.Object, c.Principal.Name, c.Operation)
		}
		return reply(c, true)
	})
}

// change is what an operation does, as far as the plugin tells. The commit itself is decided when it reaches the catalog.
type change struct {
	action catalog.Action
	kinds  []catalog.ChangeKind
}

func does(action catalog.Action, kinds ...catalog.ChangeKind) change { return change{action, kinds} }

var changes = map[string]change{
	"CreateSchema":     does(catalog.NamespaceCreate, catalog.ChangeCreate),
	"DropSchema":       does(catalog.NamespaceDrop, catalog.ChangeDrop),
	"ShowCreateSchema": does(catalog.NamespaceLoad),

	"CreateTable":        does(catalog.TableCreate, catalog.ChangeCreate),
	"DropTable":          does(catalog.TableDrop, catalog.ChangeDrop, catalog.ChangePurge),
	"RenameTable":        does(catalog.TableRename, catalog.ChangeRename),
	"InsertIntoTable":    does(catalog.TableCommit, catalog.ChangeAppend),
	"DeleteFromTable":    does(catalog.TableCommit, catalog.ChangeDelete),
	"TruncateTable":      does(catalog.TableCommit, catalog.ChangeDelete),
	"UpdateTableColumns": does(catalog.TableCommit, catalog.ChangeOverwrite),
	"SetTableProperties": does(catalog.TableCommit, catalog.ChangeSetProperties),
	"SetTableComment":    does(catalog.TableCommit, catalog.ChangeSetProperties),
	"SetColumnComment":   does(catalog.TableCommit, catalog.ChangeSchema),
	"AddColumn":          does(catalog.TableCommit, catalog.ChangeSchema, catalog.ChangeAddColumn),
	"AlterColumn":        does(catalog.TableCommit, catalog.ChangeSchema, catalog.ChangeRetypeColumn),
	"DropColumn":         does(catalog.TableCommit, catalog.ChangeSchema, catalog.ChangeDropColumn),
	"RenameColumn":       does(catalog.TableCommit, catalog.ChangeSchema, catalog.ChangeRenameColumn),

	"CreateView":     does(catalog.ViewCreate, catalog.ChangeCreate),
	"DropView":       does(catalog.ViewDrop, catalog.ChangeDrop),
	"RenameView":     does(catalog.ViewRename, catalog.ChangeRename),
	"SetViewComment": does(catalog.ViewCommit, catalog.ChangeSetProperties),
}

// procedures are those of ALTER TABLE EXECUTE. add_files and its kin are left out: they would
// read files that belong to another table. So are CALL and table functions, whose arguments the plugin hides.
var procedures = map[string]change{
	"optimize":             does(catalog.TableCommit, catalog.ChangeRewrite),
	"optimize_manifests":   does(catalog.TableCommit, catalog.ChangeRewrite),
	"expire_snapshots":     does(catalog.TableCommit, catalog.ChangeExpireSnapshots),
	"rollback_to_snapshot": does(catalog.TableCommit, catalog.ChangeRollback),
	"drop_extended_stats":  does(catalog.TableCommit, catalog.ChangeStatistics),
	"remove_orphan_files":  does(catalog.DataDelete),
}

func (c *call) allowChange(ctx context.Context, at name) (*proxy.Request, error) {
	wanted, known := changes[c.Operation]
	if procedure := c.Resource.Function; c.Operation == "ExecuteTableProcedure" && procedure != nil {
		wanted, known = procedures[strings.ToLower(procedure.Function)]
	}
	if !known || at.isMetadataTable() {
		return nil, deny("%.64s is not allowed in a governed catalog", c.Operation)
	}
	target, err := c.target(ctx, wanted.action, wanted.subject(), at)
	if err != nil {
		return nil, err
	}
	if len(wanted.kinds) > 0 {
		target.Change = catalog.Changes(wanted.kinds...)
	}
	switch {
	case target.Change.Has(catalog.ChangeCreate):
		target.New = true
		return c.yesAfter(target, false), nil
	case target.Change.Has(catalog.ChangeRename):
		if target.Destination, err = c.target(ctx, wanted.action, wanted.subject(), c.Target.place()); err != nil {
			return nil, err
		}
		target.Destination.New, target.Change.Destination = true, &target.Destination.Object
	case c.Operation == "SetColumnComment":
		if err := c.retargetView(ctx, target, at); err != nil {
			return nil, err
		}
	}
	// Whoever sees only part of a table would write back masks, or learn of hidden rows from what a change reports.
	return c.yesAfter(target.WithFacts(), target.Kind == catalog.KindTable), nil
}

// retargetView turns a commit to a table into one to a view, if that is what the name is.
func (c *call) retargetView(ctx context.Context, target *proxy.Target, at name) error {
	found, err := c.relation(ctx, catalog.TableLoad, at, factsLife)
	if err == nil && found.Kind == catalog.KindView {
		target.Object, target.Asked, target.Action = found.Object, found.Asked, catalog.ViewCommit
	}
	return err
}

func (c change) subject() catalog.Kind {
	if c.action == catalog.DataDelete {
		return catalog.KindTable
	}
	kind, _, _ := strings.Cut(string(c.action), ".")
	return catalog.Kind(kind)
}
