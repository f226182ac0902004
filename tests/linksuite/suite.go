package linksuite

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/internal/commit"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
	"bergwarden/internal/standin/flaky"
	"bergwarden/upstreams"
)

// Target is a catalog to run the suite against, and what it can do.
type Target struct {
	Server http.Handler
	// Link makes a link's keys, as the inside of a YAML mapping, from the URL that Server is served at.
	Link func(url string) string
	// Location is where tables may be put.
	Location string

	Views, Nesting, Renames, Transactions bool
	// OnlyPurges is for a catalog with no plain drop, and KeepsViews for one that drops no view.
	OnlyPurges, KeepsViews bool
	// AnyWarehouse is for a server that takes whatever warehouse it is asked for.
	AnyWarehouse bool
	// OnlyReads is a table, as in "gold.orders", of a catalog that takes no writes.
	OnlyReads string
}

// Run checks a link against a catalog. Each check that writes works in namespaces of its own.
func Run(t *testing.T, target Target) {
	checks := map[string]func(*testing.T, *Rig, Target){
		"namespaces":        namespaces,
		"tables":            tables,
		"odd names":         oddNames,
		"listings":          listings,
		"views":             views,
		"wrong warehouse":   wrongWarehouse,
		"commits":           commits,
		"lost answers":      lostAnswers,
		"lost requests":     lostRequests,
		"hang-up":           hangUp,
		"transactions":      transactions,
		"staged create":     stagedCreate,
		"staged, each lost": stagedCreateWithLosses,
		"staged, raced":     stagedCreateRaced,
		"staged, taken up":  stagedCreateTakenUp,
	}
	if target.OnlyReads != "" {
		checks = map[string]func(*testing.T, *Rig, Target){"reads": reads, "writes are refused": writesAreRefused, "wrong warehouse": wrongWarehouse}
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := NewRig(t, target.Server, target.Link)
			r.Location = target.Location
			check(t, r, target)
		})
	}
}

func namespaces(t *testing.T, r *Rig, target Target) {
	ctx, namespace := t.Context(), r.Namespace()
	top, next, err := r.Namespaces(ctx, nil, upstreams.Page{})
	require.NoError(t, err)
	require.Contains(t, top, namespace.Namespace)
	require.Empty(t, next)
	_, err = r.MakeNamespace(namespace.Namespace...)
	RequireFault(t, fault.AlreadyExists, err)
	_, err = r.Do(ctx, upstreams.Call{Endpoint: rest.NamespaceExists, Object: namespace})
	require.NoError(t, err)

	children, _, err := r.Namespaces(ctx, namespace.Namespace, upstreams.Page{})
	require.NoError(t, err)
	require.Empty(t, children)
	child, err := r.MakeNamespace(namespace.Namespace[0], "inner")
	if target.Nesting {
		require.NoError(t, err)
		children, _, err = r.Namespaces(ctx, namespace.Namespace, upstreams.Page{})
		require.NoError(t, err)
		require.Equal(t, []catalog.Namespace{child.Namespace}, children)
		_, err = r.Do(ctx, upstreams.Call{Endpoint: rest.LoadNamespace, Object: catalog.Container(LinkName, catalog.Namespace{namespace.Namespace[0] + ".inner"})})
		RequireFault(t, fault.NotFound, err)
		require.NoError(t, r.Drop(ctx, child, false))
	} else {
		RequireFault(t, fault.BadRequest, err)
	}

	require.NoError(t, r.Drop(ctx, namespace, false))
	_, err = r.Do(ctx, upstreams.Call{Endpoint: rest.LoadNamespace, Object: namespace})
	require.Equal(t, "NoSuchNamespaceException", RequireFault(t, fault.NotFound, err).Code)
	_, err = r.MakeTable(In(namespace, catalog.KindTable, "orders"), false)
	require.Equal(t, "NoSuchNamespaceException", RequireFault(t, fault.NotFound, err).Code)
}

func tables(t *testing.T, r *Rig, target Target) {
	ctx, table := t.Context(), r.NewTable()
	facts := r.Current(table).Facts
	require.Equal(t, []string{"id", "day"}, facts.Columns)
	require.Equal(t, "sales", facts.Properties["team"])
	_, err := r.MakeTable(table, false)
	RequireFault(t, fault.AlreadyExists, err)
	RequireFault(t, fault.NotEmpty, r.Drop(ctx, table.Parent(), false))
	require.NoError(t, r.Post(rest.ReportMetrics, table, jsontext.Value(
		`{"report-type": "commit-report", "table-name": "orders", "snapshot-id": 1, "sequence-number": 1, "operation": "append", "metrics": {}}`)))

	for _, missing := range []catalog.Object{In(table, catalog.KindTable, "none"), Table("nowhere.orders"), Table(table.Namespace[0] + ".orders.snapshots")} {
		_, err = r.Load(ctx, missing, upstreams.LoadOptions{})
		require.Equal(t, fault.Missing(missing), err)
	}

	moved := In(table, catalog.KindTable, "moved")
	err = r.Post(rest.RenameTable, table, rest.Rename{Source: rest.Identify(table), Destination: rest.Identify(moved)})
	if target.Renames {
		require.NoError(t, err)
		require.True(t, r.Supports(ctx, rest.RenameTable))
		require.Equal(t, facts.UUID, r.Current(moved).Facts.UUID)
		table = moved
	} else {
		RequireFault(t, fault.Unsupported, err)
	}

	r.Network.Seen()
	err = r.Drop(ctx, table, false)
	if target.OnlyPurges {
		require.Contains(t, RequireFault(t, fault.BadRequest, err).Message, "drop_purges")
		r.Current(table)
		err = Open(t, r.Settings+", drop_purges: true").Drop(ctx, table, false)
	}
	require.NoError(t, err)
	sent := r.Network.Seen()
	require.Regexp(t, fmt.Sprintf(`^DELETE .*\?purgeRequested=%t$`, target.OnlyPurges), sent[len(sent)-1], "the upstream's default may be to purge")
	_, err = r.Load(ctx, table, upstreams.LoadOptions{})
	require.Equal(t, fault.Missing(table), err)
}

// A catalog may refuse or lose an odd name, but must never answer for it with another table.
func oddNames(t *testing.T, r *Rig, _ Target) {
	namespace, made := r.Namespace(), map[string]string{}
	folding := Config(t, "links: {"+LinkName+": {"+r.Settings+"}}").Links[LinkName].Folding()
	names := []string{"a b", "a+b", "a%20b", "a%2Bb", "c d", "a/b", "a;b", "a", "größe"}
	for _, name := range names {
		if reply, err := r.MakeTable(In(namespace, catalog.KindTable, name), false); err == nil {
			made[folding.Name(name)] = reply.Metadata.Facts.UUID
		}
	}
	for _, name := range append(names, "c+d", "c%20d", "a@main", "`a`", "A", "a ") {
		if reply, err := r.Load(t.Context(), In(namespace, catalog.KindTable, name), upstreams.LoadOptions{}); err == nil || name == "a" {
			require.NoError(t, err)
			require.Equal(t, made[folding.Name(name)], reply.Metadata.Facts.UUID, name)
		}
	}
}

func listings(t *testing.T, r *Rig, _ Target) {
	namespace, want := r.Namespace(), []string{}
	for i := range 7 {
		want = append(want, fmt.Sprintf("table_%d", i))
		_, err := r.MakeTable(In(namespace, catalog.KindTable, want[i]), false)
		require.NoError(t, err)
	}
	all, next, err := r.List(t.Context(), catalog.KindTable, namespace.Namespace, upstreams.Page{})
	require.NoError(t, err)
	require.ElementsMatch(t, want, all)
	require.Empty(t, next)

	var paged []string
	for page, more := (upstreams.Page{Paged: true, Size: 2}), true; more; more = page.Token != "" {
		var names []string
		names, page.Token, err = r.List(t.Context(), catalog.KindTable, namespace.Namespace, page)
		require.NoError(t, err)
		paged = append(paged, names...)
	}
	require.ElementsMatch(t, want, paged)

	large, _, err := r.List(t.Context(), catalog.KindTable, namespace.Namespace, upstreams.Page{Paged: true, Size: 5000})
	require.NoError(t, err)
	require.NotEmpty(t, large)

	functions, _, err := r.List(t.Context(), catalog.KindFunction, namespace.Namespace, upstreams.Page{})
	require.NoError(t, err)
	require.Empty(t, functions)
}

func views(t *testing.T, r *Rig, target Target) {
	ctx, view := t.Context(), In(r.Namespace(), catalog.KindView, "recent")
	require.Equal(t, target.Views, r.Supports(ctx, rest.CreateView))
	names, _, err := r.List(ctx, catalog.KindView, view.Namespace, upstreams.Page{})
	require.NoError(t, err)
	require.Empty(t, names)
	_, err = r.Load(ctx, view, upstreams.LoadOptions{})
	require.Equal(t, fault.Missing(view), err)

	create, err := commit.ParseCreate(fmt.Appendf(nil, `{"name": "recent", "properties": {},
		"schema": {"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "one", "type": "int", "required": false}]},
		"view-version": {"version-id": 1, "timestamp-ms": 1700000000000, "schema-id": 0, "summary": {}, "default-namespace": [%q],
			"representations": [{"type": "sql", "sql": "SELECT 1 AS one", "dialect": "spark"}]}}`, view.Namespace[0]), catalog.KindView)
	require.NoError(t, err)
	_, err = r.Create(ctx, view, create, false)
	if !target.Views {
		RequireFault(t, fault.Unsupported, err)
		RequireFault(t, fault.NotFound, r.Drop(ctx, view, false))
		return
	}
	require.NoError(t, err)
	r.Network.Next(http.MethodPost, flaky.AfterDelivery(flaky.Drop))
	_, err = r.Send(view, r.Current(view), `{"updates": [{"action": "set-properties", "updates": {"comment": "new"}}]}`)
	require.NoError(t, err)
	require.Equal(t, "new", r.Current(view).Facts.Properties["comment"])
	if target.KeepsViews {
		RequireFault(t, fault.Forbidden, r.Drop(ctx, view, false))
	} else {
		require.NoError(t, r.Drop(ctx, view, false))
	}
}

var warehouseKey = regexp.MustCompile(`(warehouse|prefix): "?[^,"]*"?`)

func wrongWarehouse(t *testing.T, r *Rig, target Target) {
	table, settings := Table("gold.orders"), warehouseKey.ReplaceAllString(r.Settings, "$1: elsewhere")
	if target.AnyWarehouse {
		settings = strings.Replace(r.Settings, `",`, `/elsewhere",`, 1)
	}
	wrong := Open(t, settings)
	_, err := wrong.Load(t.Context(), table, upstreams.LoadOptions{})
	RequireFault(t, fault.Upstream, err)
	_, _, err = wrong.List(t.Context(), catalog.KindTable, table.Namespace, upstreams.Page{})
	RequireFault(t, fault.Upstream, err)
}

func commits(t *testing.T, r *Rig, _ Target) {
	table, id := r.NewTable(), NewSnapshotID()
	before := r.Current(table)
	body := Append(before.JSON.Bytes(), id)
	r.Network.Seen()
	reply, err := r.Send(table, before, body)
	require.NoError(t, err)
	require.Len(t, r.Network.Seen(), 1)
	require.NotEmpty(t, reply.Location)
	require.Equal(t, id, r.Head(table))

	// Sent again: once as if it had raced its first sending, and once well after it.
	_, err = r.Send(table, before, body)
	require.NoError(t, err)
	r.Network.Seen()
	again, err := r.Send(table, r.Current(table), body)
	require.NoError(t, err)
	require.Zero(t, r.Changes())
	require.NotEmpty(t, again.Location)
	state, err := r.Current(table).State()
	require.NoError(t, err)
	require.Len(t, state.Snapshots, 1)

	_, err = r.Send(table, before, Append(before.JSON.Bytes(), NewSnapshotID()))
	RequireFault(t, fault.CommitConflict, err)
	_, err = r.Send(table, r.Current(table), Append(before.JSON.Bytes(), NewSnapshotID()))
	RequireFault(t, fault.CommitConflict, err)
	require.Equal(t, id, r.Head(table))
}

// failures are answers that leave it open whether a change was made.
var failures = map[string]flaky.Fault{
	"dropped":        flaky.Drop,
	"500":            flaky.Answer(http.StatusInternalServerError, `{"error": {"message": "?", "type": "CommitStateUnknownException", "code": 500}}`),
	"503":            flaky.Answer(http.StatusServiceUnavailable, "<html>Service Unavailable</html>", "Retry-After", "1"),
	"doubt in a 400": flaky.Answer(http.StatusBadRequest, `{"error": {"message": "?", "type": "CommitStateUnknownException", "code": 400}}`),
	"garbled 200":    flaky.Answer(http.StatusOK, "<html>Sign in</html>"),
}

func lostAnswers(t *testing.T, r *Rig, _ Target) {
	table := r.NewTable()
	losses := map[string]flaky.Fault{"truncated": flaky.Truncate, "resent by a gateway": flaky.Resend}
	for name, failure := range failures {
		losses[name] = flaky.AfterDelivery(failure)
	}
	for name, loss := range losses {
		before, id := r.Current(table), NewSnapshotID()
		r.Network.Next(http.MethodPost, loss)
		r.Network.Seen()
		reply, err := r.Send(table, before, Append(before.JSON.Bytes(), id))
		require.NoError(t, err, name)
		require.Equal(t, 1, r.Changes(), name)
		require.Contains(t, string(reply.Metadata.JSON.Bytes()), fmt.Sprint(id), name)
		require.Equal(t, id, r.Head(table), name)
	}
}

func lostRequests(t *testing.T, r *Rig, _ Target) {
	table, id := r.NewTable(), NewSnapshotID()
	before := r.Current(table)
	reported, delivered := make(chan struct{}), make(chan struct{})
	r.Network.Next(http.MethodPost, flaky.Late(func() { <-reported }, func() { close(delivered) }))
	r.Network.Seen()
	_, err := r.Send(table, before, Append(before.JSON.Bytes(), id))
	require.Zero(t, RequireFault(t, fault.CommitUnknown, err).RetryAfter)
	require.Equal(t, 1, r.Changes())
	close(reported)
	<-delivered
	require.Equal(t, id, r.Head(table), "this is why it was not reported as failed")
}

func hangUp(t *testing.T, r *Rig, _ Target) {
	table, id := r.NewTable(), NewSnapshotID()
	before := r.Current(table)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	r.Network.Next(http.MethodPost, func(w http.ResponseWriter, _ *http.Request, deliver func() *httptest.ResponseRecorder) {
		hangUp()
		flaky.Relay(w, deliver())
	})
	_, err := r.Commit(ctx, []upstreams.Change{r.Change(table, before, Append(before.JSON.Bytes(), id))})
	require.NoError(t, err)
	require.Equal(t, id, r.Head(table))
}

func transactions(t *testing.T, r *Rig, target Target) {
	first, second := r.NewTable(), r.NewTable()
	for _, loss := range []flaky.Fault{nil, flaky.AfterDelivery(flaky.Drop), flaky.Resend} {
		ids, changes := map[int64]catalog.Object{NewSnapshotID(): first, NewSnapshotID(): second}, []upstreams.Change{}
		for id, table := range ids {
			before := r.Current(table)
			changes = append(changes, r.Change(table, before, Append(before.JSON.Bytes(), id)))
		}
		r.Network.Next(http.MethodPost, loss)
		_, err := r.Commit(t.Context(), changes)
		if !target.Transactions {
			RequireFault(t, fault.Unsupported, err)
			require.Zero(t, r.Head(first))
			return
		}
		require.NoError(t, err)
		for id, table := range ids {
			require.Equal(t, id, r.Head(table))
		}
	}
}
