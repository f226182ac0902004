package catalog

import "slices"

// Resource is an object with what is known about it.
type Resource struct {
	Object
	// Aliases are the other names of the same table, under this link or another.
	Aliases []Object `json:"aliases"`
	// Facts is nil for a decision by name alone, and for an object that does not exist yet.
	*Facts
}

// Same reports whether both have the same names, and the very same Facts.
func (r *Resource) Same(other *Resource) bool {
	return r.Facts == other.Facts && r.Equal(other.Object) && slices.EqualFunc(r.Aliases, other.Aliases, Object.Equal)
}

// Facts is the present state of an object. It is never changed once made, so
// requests share one for as long as the upstream's answer stays the same.
type Facts struct {
	UUID       string            `json:"uuid"`
	Location   string            `json:"location"`
	Properties map[string]string `json:"properties"`
	// Columns holds the current schema's names; a nested field reads "address.city".
	Columns  []string      `json:"columns"`
	Upstream UpstreamState `json:"upstream"`
	// FileCommits says that the table's state lies in its files, as a Delta table's
	// does, so that whoever may write them changes it in ways that no request shows.
	FileCommits bool `json:"file_commits,omitzero"`

	digest digestOnce
}

// UpstreamState is what the upstream itself holds a table to.
type UpstreamState struct {
	// Restricted means that the upstream masks or filters the table, or could not be asked.
	Restricted bool `json:"restricted"`
	ReadOnly   bool `json:"read_only"`
	// Reason says why, in words for the caller.
	Reason string `json:"-"`
}

// PathProperties are the table properties that put files somewhere other than its location.
var PathProperties = []string{
	"write.data.path",
	"write.metadata.path",
	"write.object-storage.path",
	"write.folder-storage.path",
}
