package linksuite

import (
	"testing"

	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/upstreams"
)

func reads(t *testing.T, r *Rig, target Target) {
	ctx, table := t.Context(), Table(target.OnlyReads)
	top, _, err := r.Namespaces(ctx, nil, upstreams.Page{})
	require.NoError(t, err)
	require.Contains(t, top, table.Namespace)
	requireTables(t, r, table.Namespace, table.Name)
	require.NotEmpty(t, r.Current(table).Facts.Columns)
	for _, kind := range []catalog.Kind{catalog.KindNamespace, catalog.KindView, catalog.KindFunction} {
		names, _, err := r.List(ctx, kind, table.Namespace, upstreams.Page{})
		require.NoError(t, err, kind)
		require.Empty(t, names, kind)
	}
	for _, missing := range []catalog.Object{
		In(table, catalog.KindTable, "none"), In(table, catalog.KindView, table.Name), Table("nowhere.orders"), Table(target.OnlyReads + ".snapshots"),
	} {
		_, err = r.Load(ctx, missing, upstreams.LoadOptions{})
		require.Equal(t, fault.Missing(missing), err)
	}
}

func writesAreRefused(t *testing.T, r *Rig, target Target) {
	table := Table(target.OnlyReads)
	before := r.Current(table)
	_, namespace := r.MakeNamespace("fresh")
	_, create := r.MakeTable(In(table, catalog.KindTable, "fresh"), false)
	_, commit := r.Send(table, before, Append(before.JSON.Bytes(), NewSnapshotID()))
	for _, err := range []error{namespace, create, commit, r.Drop(t.Context(), table, false)} {
		require.Error(t, err)
		require.Contains(t, []fault.Kind{fault.Forbidden, fault.Unsupported}, fault.From(err).Kind, "%v", err)
	}
	require.Equal(t, before.JSON.Bytes(), r.Current(table).JSON.Bytes())
}
