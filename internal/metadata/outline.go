package metadata

import (
	"fmt"
	"strings"
)

// memberName is a top-level member that is read without decoding the rest.
type memberName int

const (
	memberTableUUID memberName = iota
	memberViewUUID
	memberFunctionUUID
	memberLocation
	memberProperties
	memberSchema // format 1
	memberSchemas
	memberCurrentSchemaID
	memberVersions
	memberCurrentVersionID
	// These grow with every commit, and say nothing of the facts.
	memberSnapshots
	memberSnapshotLog
	memberMetadataLog
	outlinedMembers

	factMembers = memberSnapshots
)

var memberNames = [outlinedMembers]string{
	"table-uuid", "view-uuid", "function-uuid", "location", "properties",
	"schema", "schemas", "current-schema-id", "versions", "current-version-id",
	"snapshots", "snapshot-log", "metadata-log",
}

// outline says where those members' values lie.
type outline [outlinedMembers]span

// scanOutline makes the one pass over the object that text starts with, and returns its length too.
func scanOutline(text []byte) (found outline, end int, err error) {
	end, err = eachMember(text, func(name string, at member) error {
		for i, known := range memberNames {
			if !strings.EqualFold(name, known) {
				continue
			}
			// Go's readers ignore letter case, so they would obey a "Properties" that we passed over.
			if name != known || found[i] != (span{}) {
				return fmt.Errorf("%q is given twice, or in another letter case", known)
			}
			found[i] = at.value
		}
		return nil
	})
	return found, end, err
}

// shift moves every offset that lies past a point.
func (o *outline) shift(point, by int) {
	for i := range o {
		for _, offset := range []*int{&o[i].start, &o[i].end} {
			if *offset > point {
				*offset += by
			}
		}
	}
}
