package commit

import (
	"slices"
	"strings"

	"bergwarden/internal/catalog"
	"bergwarden/internal/metadata"
)

// Outcome is what an object's state shows of a commit whose answer was lost.
type Outcome uint8

// The outcomes. The zero Outcome claims nothing.
const (
	Unknown Outcome = iota
	// Landed means that the object is as the commit would have it.
	Landed
	// NotLanded means that the commit had not been applied when the object was
	// loaded. One that is still in flight may yet be.
	NotLanded
)

func (o Outcome) String() string { return [...]string{"unknown", "landed", "not landed"}[o] }

// Landed looks for the commit in after, which must hold all snapshots. before
// is what it was decided against. Either is nil if the object was missing.
func (c *Commit) Landed(before, after *metadata.Metadata) Outcome {
	if after == nil {
		if c.Creates() {
			return NotLanded
		}
		return Unknown // it may have landed, and the table have been renamed since
	}
	state, err := after.State()
	if err != nil {
		return Unknown
	}
	if before != nil && !strings.EqualFold(before.Facts.UUID, after.Facts.UUID) {
		return Unknown
	}
	for _, asserted := range c.requirements {
		if (asserted.kind == assertTableUUID || asserted.kind == assertViewUUID) && asserted != asserted.met(after.Facts.UUID, state) {
			return NotLanded
		}
	}
	switch {
	case c.AddsSnapshots():
		return c.snapshotsLanded(before, state)
	case c.Creates():
		return c.createLanded(after)
	default:
		return c.metadataLanded(before, after, state)
	}
}

// A commit is atomic and its snapshot ids are random, so one snapshot settles it.
func (c *Commit) snapshotsLanded(before *metadata.Metadata, after *metadata.State) Outcome {
	added := updatesOf[*addSnapshot](c)
	last := &added[len(added)-1].Snapshot.Value
	found := after.Snapshot(last.ID)
	switch {
	case found == nil:
		return expiredOrAbsent(last, after)
	// A format 1 server writes a manifest list of its own for bare manifests.
	case last.ManifestList != "" && found.ManifestList != last.ManifestList:
		return NotLanded
	case !hadSnapshot(before, last.ID):
		return Landed
	}
	// A resend. Another commit may have staged the snapshot, without moving the refs.
	for _, moved := range updatesOf[*setRef](c) {
		if ref, exists := after.Refs[moved.Name]; !exists || !descends(after, ref.SnapshotID, moved.SnapshotID) {
			return Unknown
		}
	}
	return Landed
}

func hadSnapshot(object *metadata.Metadata, id int64) bool {
	if object == nil {
		return false
	}
	state, err := object.State()
	return err == nil && state.Snapshot(id) != nil
}

func descends(state *metadata.State, id, ancestor int64) bool {
	for snapshot := range metadata.Lineage(id, state.Snapshot) {
		if snapshot.ID == ancestor {
			return true
		}
	}
	return false
}

// expiredOrAbsent judges a snapshot that is not there. Its files live on in its descendants if it has expired.
func expiredOrAbsent(ours *metadata.Snapshot, after *metadata.State) Outcome {
	gap, overtaken := false, false
	for _, other := range after.Snapshots {
		if other.ParentID != nil && *other.ParentID == ours.ID {
			return Landed
		}
		newer := other.SequenceNumber > ours.SequenceNumber || ours.SequenceNumber == 0 && other.TimestampMs > ours.TimestampMs
		sibling := ours.SequenceNumber == 0 && ours.ParentID == nil && other.ParentID == nil
		gap = gap || newer && !sibling && (other.ParentID == nil || after.Snapshot(*other.ParentID) == nil)
		overtaken = overtaken || ours.SequenceNumber != 0 && other.SequenceNumber == ours.SequenceNumber
	}
	if gap && !overtaken {
		return Unknown
	}
	return NotLanded
}

func (c *Commit) createLanded(after *metadata.Metadata) Outcome {
	s, err := c.simulate(nil)
	switch {
	case err != nil || s.uuid == "":
		return Unknown
	case strings.EqualFold(s.uuid, after.Facts.UUID):
		return Landed
	case strings.TrimRight(s.location, "/") == strings.TrimRight(after.Facts.Location, "/"):
		return Unknown // not every upstream keeps the UUID that it is given
	default:
		return NotLanded
	}
}

// A commit without snapshots leaves no mark of its own. It is as good as landed if it would now do nothing.
func (c *Commit) metadataLanded(before, after *metadata.Metadata, state *metadata.State) Outcome {
	s, err := c.simulate(after)
	if err == nil && len(c.updates) > 0 && s.doesNothing() {
		return Landed
	}
	if before != nil && before.JSON.Equal(after.JSON) {
		return NotLanded
	}
	// Old schemas stay, so one that is missing was never added. Anything else may have been undone since.
	for _, added := range updatesOf[*addSchema](c) {
		if !c.view && !slices.ContainsFunc(state.Schemas, added.Schema.Value.Same) {
			return NotLanded
		}
	}
	return Unknown
}

func (s *simulation) doesNothing() bool {
	if !slices.Equal(s.change.Kinds, []catalog.ChangeKind{catalog.ChangeViewVersion}) {
		return len(s.change.Kinds) == 0
	}
	present, _ := s.state.Version(s.state.CurrentVersionID)
	return !slices.ContainsFunc(s.versions.candidates(), func(version metadata.ViewVersion) bool { return !version.SameQuery(present) })
}
