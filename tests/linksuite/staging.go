package linksuite

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/metadata"
	"bergwarden/internal/standin/flaky"
	"bergwarden/upstreams"
)

func stage(t *testing.T, r *Rig) (catalog.Object, *metadata.Metadata) {
	table := In(r.Namespace(), catalog.KindTable, "summary")
	staged, err := r.MakeTable(table, true)
	require.NoError(t, err)
	return table, staged.Metadata
}

func requireTables(t *testing.T, r *Rig, namespace catalog.Namespace, want ...string) {
	t.Helper()
	names, _, err := r.List(t.Context(), catalog.KindTable, namespace, upstreams.Page{})
	require.NoError(t, err)
	require.ElementsMatch(t, want, names)
}

func stagedCreate(t *testing.T, r *Rig, _ Target) {
	for _, id := range []int64{NewSnapshotID(), 0} {
		table, staged := stage(t, r)
		requireTables(t, r, table.Namespace)
		_, err := r.Load(t.Context(), table, upstreams.LoadOptions{})
		require.Equal(t, fault.Missing(table), err)

		body := EndStaging(staged.JSON.Bytes(), id)
		for range 2 {
			replica := Open(t, r.Settings)
			_, err = replica.Commit(t.Context(), []upstreams.Change{r.Change(table, nil, body)})
			require.NoError(t, err)
		}
		made := r.Current(table)
		r.Network.Seen()
		_, err = r.Send(table, made, body)
		require.NoError(t, err)
		require.Zero(t, r.Changes())
		requireTables(t, r, table.Namespace, table.Name)
		require.Equal(t, id, r.Head(table))
		require.Equal(t, staged.Facts.Location, made.Facts.Location)
		require.Equal(t, staged.Facts.Columns, made.Facts.Columns)
		require.Equal(t, "sales", made.Facts.Properties["team"])

		_, err = r.MakeTable(table, true)
		RequireFault(t, fault.AlreadyExists, err)
	}

	// A job that never commits leaves nothing in the way.
	abandoned, _ := stage(t, r)
	require.NoError(t, r.Drop(t.Context(), abandoned.Parent(), false))
}

// An emulated create takes up to three changes upstream. The answer to each is lost in turn.
func stagedCreateWithLosses(t *testing.T, r *Rig, _ Target) {
	for step := range 3 {
		table, staged := stage(t, r)
		id := NewSnapshotID()
		r.Network.Next(http.MethodPost, append(slices.Repeat([]flaky.Fault{nil}, step), flaky.AfterDelivery(failures["503"]))...)
		_, err := r.Send(table, nil, EndStaging(staged.JSON.Bytes(), id))
		r.Network.Choose(nil)
		require.NoError(t, err, "step %d", step)
		require.Equal(t, id, r.Head(table))
	}
}

func stagedCreateRaced(t *testing.T, r *Rig, _ Target) {
	table, winner := stage(t, r)
	loser, err := r.MakeTable(table, true)
	require.NoError(t, err)
	id := NewSnapshotID()
	_, err = r.Send(table, nil, EndStaging(winner.JSON.Bytes(), id))
	require.NoError(t, err)
	r.Network.Seen()
	_, err = r.Send(table, r.Current(table), EndStaging(loser.Metadata.JSON.Bytes(), NewSnapshotID()))
	RequireFault(t, fault.CommitConflict, err)
	require.Zero(t, r.Changes(), "the pipeline does not judge the content of a create that comes too late")
	_, err = r.Send(table, nil, EndStaging(loser.Metadata.JSON.Bytes(), NewSnapshotID()))
	require.Error(t, err)
	require.Equal(t, http.StatusConflict, fault.From(err).Kind.Status(), "%v", err)
	require.Equal(t, id, r.Head(table))
}

// The answers to all but the first change upstream never come, as when the proxy dies. The engine then asks another replica.
func stagedCreateTakenUp(t *testing.T, r *Rig, _ Target) {
	table, staged := stage(t, r)
	id := NewSnapshotID()
	body := EndStaging(staged.JSON.Bytes(), id)
	r.Network.Next(http.MethodPost, nil, flaky.Drop, flaky.Drop)
	if _, err := r.Send(table, nil, body); err != nil {
		RequireFault(t, fault.CommitUnknown, err)
	}
	r.Network.Choose(nil)
	var before *metadata.Metadata
	if half, err := r.Load(t.Context(), table, upstreams.LoadOptions{}); err == nil {
		before = half.Metadata
		_, err = r.Send(table, before, EndStaging(staged.JSON.Bytes(), NewSnapshotID()))
		require.Equal(t, http.StatusConflict, fault.From(err).Kind.Status(), "only the same commit may finish the table: %v", err)
	}
	_, err := Open(t, r.Settings).Commit(t.Context(), []upstreams.Change{r.Change(table, before, body)})
	require.NoError(t, err)
	require.Equal(t, id, r.Head(table))
}
