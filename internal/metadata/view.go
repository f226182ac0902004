package metadata

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/catalog"
)

// ViewVersion is one definition of a view.
type ViewVersion struct {
	ID               int               `json:"version-id"`
	SchemaID         int               `json:"schema-id"`
	Representations  []Representation  `json:"representations"`
	DefaultCatalog   string            `json:"default-catalog"`
	DefaultNamespace catalog.Namespace `json:"default-namespace"`
}

// Representation is a view's query in one dialect.
type Representation struct {
	Type    string `json:"type"`
	SQL     string `json:"sql"`
	Dialect string `json:"dialect"`
}

// SameQuery reports whether both versions run the same SQL in the same place.
func (v ViewVersion) SameQuery(other ViewVersion) bool {
	return slices.Equal(v.Representations, other.Representations) && v.DefaultCatalog == other.DefaultCatalog &&
		slices.Equal(v.DefaultNamespace, other.DefaultNamespace)
}

// MapDefaultNamespaces returns a view's JSON with each version's default namespace mapped.
func (m *Metadata) MapDefaultNamespaces(mapping func(catalog.Namespace) catalog.Namespace) (Text, error) {
	if m.member(memberVersions) == nil {
		return m.JSON, nil
	}
	whole := m.JSON.Bytes()
	at, err := memberValue(whole, memberNames[memberVersions])
	if err != nil {
		return Text{}, errUnreadable(err)
	}
	versions, err := elements(at.of(whole))
	if err != nil {
		return Text{}, errUnreadable(err)
	}
	edited, copied := make([]byte, 0, len(whole)), 0
	for _, version := range versions {
		mapped, err := MapDefaultNamespace(version.of(at.of(whole)), mapping)
		if err != nil {
			return Text{}, errUnreadable(err)
		}
		edited = append(append(edited, whole[copied:at.start+version.start]...), mapped...)
		copied = at.start + version.end
	}
	return Text{edited, whole[copied:]}, nil
}

// sparkSessionCatalog is a view's default catalog if it was made in a Spark session that had chosen none.
const sparkSessionCatalog = `"spark_catalog"`

// MapDefaultNamespace splices the mapped default namespace into one view version's JSON.
// A namespace of Spark's own catalog is no link's, and stays as it is.
func MapDefaultNamespace(version jsontext.Value, mapping func(catalog.Namespace) catalog.Namespace) (jsontext.Value, error) {
	if at, err := memberValue(version, "default-catalog"); err != nil || string(at.of(version)) == sparkSessionCatalog {
		return version, err
	}
	at, err := memberValue(version, "default-namespace")
	if err != nil || at == (span{}) {
		return version, err
	}
	var namespace catalog.Namespace
	if err := json.Unmarshal(at.of(version), &namespace); err != nil {
		return nil, err
	}
	mapped := mapping(slices.Clone(namespace))
	if slices.Equal(mapped, namespace) {
		return version, nil
	}
	spelled, err := json.Marshal(mapped)
	return slices.Concat(version[:at.start], spelled, version[at.end:]), err
}
