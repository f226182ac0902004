package metadata

import (
	"cmp"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
)

// MainBranch is the ref that readers see by default.
const MainBranch = "main"

// State is the metadata of a table or view as a commit meets it, in the terms of format 2 and later.
type State struct {
	FormatVersion      int         `json:"format-version"`
	LastColumnID       int         `json:"last-column-id"`
	Schemas            []*Schema   `json:"-"`
	CurrentSchemaID    int         `json:"current-schema-id"`
	Specs              []Layout    `json:"partition-specs"`
	DefaultSpecID      int         `json:"default-spec-id"`
	LastPartitionID    *int        `json:"last-partition-id"`
	SortOrders         []Layout    `json:"sort-orders"`
	DefaultSortOrderID int         `json:"default-sort-order-id"`
	Snapshots          []*Snapshot `json:"-"`

	Refs                map[string]Ref  `json:"refs"`
	Statistics          []Statistics    `json:"statistics"`
	PartitionStatistics []Statistics    `json:"partition-statistics"`
	EncryptionKeys      []EncryptionKey `json:"encryption-keys"`

	Versions         []ViewVersion `json:"versions"`
	CurrentVersionID int           `json:"current-version-id"`

	snapshotsByID map[int64]*Snapshot
}

// Snapshot is what governance needs to know of a snapshot.
type Snapshot struct {
	ID             int64   `json:"snapshot-id" required:"true"`
	ParentID       *int64  `json:"parent-snapshot-id"`
	SequenceNumber int64   `json:"sequence-number"`
	TimestampMs    int64   `json:"timestamp-ms"`
	ManifestList   string  `json:"manifest-list"`
	Summary        Summary `json:"summary"`
	// Manifests is what format 1 may have in place of a manifest list.
	Manifests []string `json:"manifests"`
}

// Summary is an engine's own account of a snapshot.
type Summary struct {
	Operation string `json:"operation"`
}

// Ref is a branch or a tag. A retention of zero is one that is not set.
type Ref struct {
	Type               string `json:"type" required:"true"`
	SnapshotID         int64  `json:"snapshot-id" required:"true"`
	MaxRefAgeMs        int64  `json:"max-ref-age-ms,omitzero"`
	MaxSnapshotAgeMs   int64  `json:"max-snapshot-age-ms,omitzero"`
	MinSnapshotsToKeep int64  `json:"min-snapshots-to-keep,omitzero"`
}

// Layout is a partition spec or a sort order: each is a list of transformed columns.
type Layout struct {
	SpecID  int           `json:"spec-id"`
	OrderID int           `json:"order-id"`
	Fields  []LayoutField `json:"fields"`
}

// LayoutField is a field of a partition spec or a sort order.
type LayoutField struct {
	SourceID  int    `json:"source-id"`
	SourceIDs []int  `json:"source-ids"`
	Transform string `json:"transform"`
	Name      string `json:"name"`
	Direction string `json:"direction"`
	NullOrder string `json:"null-order"`
}

// Same reports whether both lay rows out alike, whatever their ids.
func (l Layout) Same(other Layout) bool {
	return slices.EqualFunc(l.Fields, other.Fields, func(a, b LayoutField) bool {
		return a.SourceID == b.SourceID && slices.Equal(a.SourceIDs, b.SourceIDs) && a.Transform == b.Transform &&
			a.Name == b.Name && a.Direction == b.Direction && a.NullOrder == b.NullOrder
	})
}

// Statistics is a file of table or partition statistics.
type Statistics struct {
	SnapshotID int64  `json:"snapshot-id" required:"true"`
	Path       string `json:"statistics-path" required:"true"`
}

// EncryptionKey names a wrapped key.
type EncryptionKey struct {
	ID string `json:"key-id" required:"true"`
}

func (m *Metadata) decodeState() (*State, error) {
	var document struct {
		State
		// Format 1 may have these in place of the lists and refs.
		Schema            *Schema       `json:"schema"`
		Spec              []LayoutField `json:"partition-spec"`
		CurrentSnapshotID *int64        `json:"current-snapshot-id"`
	}
	err := json.Unmarshal(m.withoutLists(), &document)
	if err != nil {
		return nil, err
	}
	state := &document.State
	if state.Snapshots, err = m.decodeSnapshots(); err != nil {
		return nil, err
	}
	if state.Schemas, err = m.decodeSchemas(); err != nil {
		return nil, err
	}
	if len(state.Schemas) == 0 && document.Schema != nil {
		state.Schemas, state.CurrentSchemaID = []*Schema{document.Schema}, document.Schema.ID
	}
	if len(state.Specs) == 0 {
		state.Specs = []Layout{{Fields: document.Spec}}
	}
	if len(state.SortOrders) == 0 {
		state.SortOrders = []Layout{{}}
	}
	if version, ok := state.Version(state.CurrentVersionID); ok {
		state.CurrentSchemaID = version.SchemaID
	}
	state.snapshotsByID = make(map[int64]*Snapshot, len(state.Snapshots))
	for _, snapshot := range state.Snapshots {
		state.snapshotsByID[snapshot.ID] = snapshot
	}
	if state.Refs == nil {
		state.Refs = map[string]Ref{}
	}
	if _, named := state.Refs[MainBranch]; !named && document.CurrentSnapshotID != nil && *document.CurrentSnapshotID != -1 {
		state.Refs[MainBranch] = Ref{Type: "branch", SnapshotID: *document.CurrentSnapshotID}
	}
	return state, nil
}

// Snapshot returns the snapshot with this id, or nil.
func (s *State) Snapshot(id int64) *Snapshot { return s.snapshotsByID[id] }

// Schema returns the schema with this id, or nil.
func (s *State) Schema(id int) *Schema {
	if i := slices.IndexFunc(s.Schemas, func(schema *Schema) bool { return schema.ID == id }); i >= 0 {
		return s.Schemas[i]
	}
	return nil
}

// Version returns the view version with this id.
func (s *State) Version(id int) (ViewVersion, bool) {
	if i := slices.IndexFunc(s.Versions, func(version ViewVersion) bool { return version.ID == id }); i >= 0 {
		return s.Versions[i], true
	}
	return ViewVersion{}, false
}

// Lineage yields a snapshot and then its ancestors, as far as find knows them. Parents that form a ring end it.
func Lineage(id int64, find func(int64) *Snapshot) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		seen := map[int64]bool{}
		for snapshot := find(id); snapshot != nil && !seen[snapshot.ID]; snapshot = find(*snapshot.ParentID) {
			if !yield(snapshot) || snapshot.ParentID == nil {
				return
			}
			seen[snapshot.ID] = true
		}
	}
}

func (m *Metadata) decodeSchemas() (all []*Schema, err error) {
	if known := m.schemas.Load(); known != nil {
		return *known, nil
	}
	if err := m.decodeMember(memberSchemas, &all); err != nil {
		return nil, err
	}
	all = slices.Clip(slices.DeleteFunc(all, func(s *Schema) bool { return s == nil }))
	m.schemas.Store(&all)
	return all, nil
}

// withoutLists is the metadata with null for its schemas, snapshots and logs.
func (m *Metadata) withoutLists() (text []byte) {
	lists, copied := append([]span{m.outline[memberSchemas]}, m.outline[factMembers:]...), 0
	slices.SortFunc(lists, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, at := range lists {
		if at != (span{}) {
			text, copied = append(append(text, m.own[copied:at.start]...), "null"...), at.end
		}
	}
	return append(text, m.own[copied:]...)
}
