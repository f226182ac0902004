package commit

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/internal/metadata"
)

// oracle applies a commit as an upstream would, with iceberg-go.
func oracle(t testing.TB, before *metadata.Metadata, request string) (*metadata.Metadata, error) {
	t.Helper()
	var decoded struct {
		Requirements table.Requirements
		Updates      table.Updates
	}
	require.NoError(t, json.Unmarshal([]byte(request), &decoded))
	base := byOracle(t, before)
	for _, required := range decoded.Requirements {
		if err := required.Validate(base); err != nil {
			return nil, err
		}
	}
	after, err := table.UpdateTableMetadata(base, decoded.Updates, "")
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(after)
	require.NoError(t, err)
	return load(t, string(raw)), nil
}

func byOracle(t testing.TB, ours *metadata.Metadata) table.Metadata {
	t.Helper()
	theirs, err := table.ParseMetadataBytes(ours.JSON.Bytes())
	require.NoError(t, err)
	return theirs
}

func applied(t testing.TB, before *metadata.Metadata, updates ...string) *metadata.Metadata {
	t.Helper()
	after, err := oracle(t, before, string(body("", updates...)))
	require.NoError(t, err)
	return after
}

// author writes random commits.
type author struct {
	*rand.Rand
	nextID int64
}

func pick[T any](a *author, from ...T) T { return from[a.IntN(len(from))] }

func (a *author) update(state *metadata.State) string {
	existing := pick(a, state.Snapshots...).ID
	ref := pick(a, "main", "main", "audit", "dev")
	switch a.IntN(10) {
	case 0, 1:
		a.nextID++
		parent := pick(a, state.Refs[ref].SnapshotID, state.Refs[ref].SnapshotID, existing)
		snapshot := add(a.nextID, parent, pick(a, "append", "overwrite", "delete", "replace"))
		return snapshot + pick(a, "", ","+branch(ref, a.nextID))
	case 2:
		return branch(ref, existing)
	case 3:
		return pick(a, do("remove-snapshot-ref", `"ref-name":%q`, ref), do("remove-snapshots", `"snapshot-ids":[%d]`, existing))
	case 4:
		email := strings.Replace(emailField, "email", pick(a, "email", "mail"), 1)
		address := strings.NewReplacer("city", pick(a, "city", "town"), "(9", pick(a, "(9", "(12")).Replace(addressField)
		fields := []string{strings.Replace(idField, "int", pick(a, "int", "long"), 1), pick(a, email, address), pick(a, address, email)}
		return strings.Replace(evolve(slices.Compact(fields)...), `"schema-id":2`, fmt.Sprintf(`"schema-id":%d`, len(state.Schemas)), 1)
	case 5:
		return do("set-current-schema", `"schema-id":%d`, pick(a, state.Schemas...).ID)
	case 6:
		return pick(a, do("set-default-spec", `"spec-id":%d`, a.IntN(2)), do("set-default-sort-order", `"sort-order-id":%d`, a.IntN(2)))
	case 7:
		return do("set-location", `"location":%q`, pick(a, "s3://lake/orders", "s3://lake/moved"))
	case 8:
		return set(pick(a, "owner", "tier"), pick(a, "ana", "bob"))
	default:
		return do("remove-properties", `"removals":[%q]`, pick(a, "owner", "tier"))
	}
}

func (a *author) commit(t *testing.T, current *metadata.Metadata) (updates []string) {
	state, err := current.State()
	require.NoError(t, err)
	for range 1 + a.IntN(3) {
		if len(state.Snapshots) > 0 {
			updates = append(updates, a.update(state))
		}
	}
	return updates
}

func columnsByID(t *testing.T, of table.Metadata) map[int]string {
	names, err := iceberg.IndexNameByID(of.CurrentSchema())
	require.NoError(t, err)
	return names
}

// observed works out what happened from iceberg-go's view of the two states alone.
func observed(t *testing.T, ourBefore, ourAfter *metadata.Metadata) *catalog.Change {
	before, after, seen := byOracle(t, ourBefore), byOracle(t, ourAfter), emptyChange()
	when := func(happened bool, kind catalog.ChangeKind) {
		if happened {
			seen.Add(kind)
		}
	}
	when(before.Location() != after.Location(), catalog.ChangeLocation)
	when(before.DefaultPartitionSpec() != after.DefaultPartitionSpec(), catalog.ChangeSpec)
	when(before.DefaultSortOrder() != after.DefaultSortOrder(), catalog.ChangeSortOrder)
	for key, value := range after.Properties() {
		when(before.Properties()[key] != value, catalog.ChangeSetProperties)
	}
	for key := range before.Properties() {
		when(after.Properties()[key] == "", catalog.ChangeRemoveProperties)
	}
	for _, snapshot := range before.Snapshots() {
		when(after.SnapshotByID(snapshot.SnapshotID) == nil, catalog.ChangeExpireSnapshots)
	}
	names := columnsByID(t, after)
	for id, name := range columnsByID(t, before) {
		when(names[id] == "", catalog.ChangeDropColumn)
		when(names[id] != "" && names[id] != name, catalog.ChangeRenameColumn)
		was, _ := before.CurrentSchema().FindTypeByID(id)
		is, kept := after.CurrentSchema().FindTypeByID(id)
		when(kept && was.Type() != is.Type(), catalog.ChangeRetypeColumn)
	}
	find := func(id int64) *table.Snapshot {
		if found := before.SnapshotByID(id); found != nil {
			return found
		}
		return after.SnapshotByID(id)
	}
	refs := maps.Collect(after.Refs())
	for name, old := range before.Refs() {
		ref, kept := refs[name]
		when(!kept, catalog.ChangeRemoveRef)
		if kept && ref.SnapshotID != old.SnapshotID {
			seen.Refs = append(seen.Refs, name)
			when(!table.IsAncestorOf(ref.SnapshotID, old.SnapshotID, find), catalog.ChangeRollback)
		}
	}
	return seen
}

func TestChangeAgreesWithIcebergGo(t *testing.T) {
	a := &author{Rand: rand.New(rand.NewPCG(3, 11))}
	exact := []catalog.ChangeKind{
		catalog.ChangeLocation, catalog.ChangeSpec, catalog.ChangeSortOrder, catalog.ChangeSetProperties,
		catalog.ChangeRemoveProperties, catalog.ChangeRemoveRef, catalog.ChangeExpireSnapshots,
	}
	seenKinds := emptyChange()
	for range 40 {
		current := load(t, ordersJSON)
		a.nextID = 6
		for range 10 {
			updates := a.commit(t, current)
			c := parsed(t, "", updates...)
			decided, err := c.Change(current)
			if err != nil {
				continue
			}
			c.Pin(current)
			after, err := oracle(t, current, encoded(t, c))
			if err != nil {
				require.NotContains(t, err.Error(), "requirement failed", "a pin conflicted with the state that it came from")
				continue
			}
			seen := observed(t, current, after)
			require.Subset(t, decided.Kinds, seen.Kinds, updates)
			require.Subset(t, decided.Refs, seen.Refs, updates)
			for _, kind := range exact {
				require.Equal(t, seen.Has(kind), decided.Has(kind), "%s in %s", kind, updates)
			}
			require.Equal(t, after.Facts.Properties, c.FactsAfter(current).Properties, updates)
			require.Equal(t, after.Facts.Columns, c.FactsAfter(current).Columns, updates)
			require.True(t, len(decided.Kinds) == 0 || c.Landed(current, after) != NotLanded, updates)
			require.True(t, len(decided.Kinds) == 0 || c.Landed(current, current) == NotLanded, updates)
			for _, kind := range seen.Kinds {
				seenKinds.Add(kind)
			}
			current = after
		}
	}
	require.Len(t, seenKinds.Kinds, 11, "the commits should cover all that is observed")
}

func TestAPinnedCommitDoesNoMoreAfterARace(t *testing.T) {
	a := &author{Rand: rand.New(rand.NewPCG(3, 12))}
	current := load(t, ordersJSON)
	raced := 0
	for range 400 {
		a.nextID = 6
		rival := a.commit(t, current)
		between, err := oracle(t, current, string(body("", rival...)))
		if err != nil {
			continue
		}
		updates := a.commit(t, current)
		c := parsed(t, "", updates...)
		decided, err := c.Change(current)
		if err != nil {
			continue
		}
		c.Pin(current)
		after, err := oracle(t, between, encoded(t, c))
		if err != nil {
			continue
		}
		raced++
		seen := observed(t, between, after)
		// No requirement can say that no ref has come to rest on a snapshot that is being expired.
		if decided.Has(catalog.ChangeExpireSnapshots) {
			decided.Add(catalog.ChangeRemoveRef)
		}
		require.Subset(t, decided.Kinds, seen.Kinds, "%s after %s", updates, rival)
	}
	require.Greater(t, raced, 100)
}
