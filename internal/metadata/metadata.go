// Package metadata reads the metadata of tables, views and functions. It keeps
// the upstream's bytes and decodes only what a decision needs.
package metadata

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/buffers"
	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/gzipped"
)

// Metadata is one version of an object's metadata. It is never changed once
// made, so requests may share it.
type Metadata struct {
	// JSON is the upstream's, byte for byte, less the properties that invariant 8 cuts.
	JSON  Text
	Facts *catalog.Facts
	// Deflated keeps JSON compressed, once a caller has wanted it so.
	Deflated gzipped.Memo

	// source is the JSON before the cut. It is own, with the history put back if there is one.
	source  Text
	own     []byte
	history *history
	// outline is that of own.
	outline outline
	// cut holds the keys of the properties that were cut.
	cut map[string]bool

	// schemas are set once this version, or an earlier one with the same, has decoded them.
	schemas atomic.Pointer[[]*Schema]

	decode   sync.Once
	state    *State
	stateErr error
}

// Parse reads a metadata file. raw may go back to its pool afterwards.
func Parse(raw []byte) (*Metadata, error) {
	raw = bytes.TrimSpace(raw)
	// A caller may have written the file, and readers disagree on which of two duplicates counts.
	if !jsontext.Value(raw).IsValid() {
		return nil, fault.New(fault.BadRequest, "the metadata is not valid JSON, or names a member twice")
	}
	parsed, err := parsePrefix(raw, nil)
	if err != nil {
		return nil, fault.New(fault.BadRequest, "the metadata cannot be read: %v", err)
	}
	return parsed, nil
}

// parsePrefix reads the metadata that text starts with, sharing what has not changed since last.
func parsePrefix(text []byte, last *Metadata) (*Metadata, error) {
	m := new(Metadata)
	if err := m.keep(text, last); err != nil {
		return nil, err
	}
	m.source = m.withHistory(m.own, m.outline[memberSnapshots].start)
	m.JSON = m.source
	if m.shares(last, memberSchemas, memberSchemas+1) {
		m.schemas.Store(last.schemas.Load())
	}
	// Most commits only add a snapshot. Sharing the facts then keeps cached decisions in use.
	if m.shares(last, 0, factMembers) {
		m.Facts, m.cut = last.Facts, last.cut
	} else if err := m.readFacts(last); err != nil {
		return nil, err
	}
	if len(m.cut) > 0 {
		return m, m.applyCut()
	}
	return m, nil
}

func (m *Metadata) applyCut() error {
	properties, snapshots := m.outline[memberProperties], m.outline[memberSnapshots].start
	edited, err := withoutMembers(m.own, properties, m.cut)
	if err != nil {
		return err
	}
	if properties.start < snapshots {
		snapshots -= len(m.own) - len(edited)
	}
	m.JSON = m.withHistory(edited, snapshots)
	return nil
}

// shares reports whether a range of members is as it was in the last version, which may be nil.
func (m *Metadata) shares(last *Metadata, from, to memberName) bool {
	if last == nil {
		return false
	}
	for name := from; name < to; name++ {
		if !bytes.Equal(m.member(name), last.member(name)) {
			return false
		}
	}
	return true
}

func (m *Metadata) readFacts(last *Metadata) error {
	facts := &catalog.Facts{Properties: map[string]string{}}
	err := errors.Join(
		m.decodeMember(memberTableUUID, &facts.UUID),
		m.decodeMember(memberViewUUID, &facts.UUID),
		m.decodeMember(memberFunctionUUID, &facts.UUID),
		m.decodeMember(memberLocation, &facts.Location),
		m.decodeMember(memberProperties, &facts.Properties),
	)
	if err != nil {
		return err
	}
	if facts.UUID == "" && facts.Location == "" {
		return errors.New("it has neither a UUID nor a location")
	}
	m.cut = map[string]bool{}
	for key := range facts.Properties {
		if configuresReaders(key) {
			m.cut[key] = true
			delete(facts.Properties, key)
		}
	}
	m.Facts = facts
	facts.Columns, err = m.columns(last)
	return err
}

func (m *Metadata) columns(last *Metadata) ([]string, error) {
	if m.shares(last, memberSchema, factMembers) {
		return last.Facts.Columns, nil
	}
	schema, err := m.currentSchema()
	if err != nil {
		return nil, err
	}
	if err := schema.checkPaths(); err != nil {
		return nil, err
	}
	return schema.Names(), nil
}

// currentSchema decodes one schema, however many the object has had. A function has none.
func (m *Metadata) currentSchema() (*Schema, error) {
	schema := new(Schema)
	id, named, err := m.currentSchemaID()
	if err != nil {
		return nil, err
	}
	if !named || m.member(memberSchemas) == nil {
		return schema, m.decodeMember(memberSchema, schema)
	}
	raw, err := elementWithID(m.member(memberSchemas), "schema-id", id)
	if err != nil {
		return nil, err
	}
	return schema, json.Unmarshal(raw, schema)
}

func (m *Metadata) currentSchemaID() (id int, named bool, err error) {
	if m.member(memberCurrentVersionID) == nil {
		return id, m.member(memberCurrentSchemaID) != nil, m.decodeMember(memberCurrentSchemaID, &id)
	}
	if err := m.decodeMember(memberCurrentVersionID, &id); err != nil {
		return 0, false, err
	}
	raw, err := elementWithID(m.member(memberVersions), "version-id", id)
	if err != nil {
		return 0, false, err
	}
	var version ViewVersion
	err = json.Unmarshal(raw, &version)
	return version.SchemaID, true, err
}

// member returns a top-level member's JSON, or nil if it is absent or null.
func (m *Metadata) member(name memberName) []byte {
	value := m.outline[name].of(m.own)
	if len(value) == 0 || value[0] == 'n' {
		return nil
	}
	return value
}

func (m *Metadata) decodeMember(name memberName, into any) error {
	value := m.member(name)
	if value == nil {
		return nil
	}
	if err := json.Unmarshal(value, into); err != nil {
		return fmt.Errorf("%s: %w", memberNames[name], err)
	}
	return nil
}

// Check refuses metadata that a caller supplies if it holds a property that invariant 8 bars.
func (m *Metadata) Check() error {
	if len(m.cut) > 0 {
		return errConfiguresReaders(slices.Sorted(maps.Keys(m.cut))[0])
	}
	return CheckProperties(m.Facts.Properties)
}

// Holds reports whether the upstream has this property, though it may have been cut.
func (m *Metadata) Holds(key string) bool {
	_, shown := m.Facts.Properties[key]
	return shown || m.cut[key]
}

// Hold charges the metadata to the request's memory until that ends.
func (m *Metadata) Hold(ctx context.Context) {
	for _, piece := range m.JSON {
		buffers.Hold(ctx, piece)
	}
}

// Size is about how many bytes the metadata keeps alive.
func (m *Metadata) Size() int {
	const fixed, perString = 1024, 32
	// A commit decodes the state, and a reply may be compressed. Together they take about half as much as the JSON.
	size := fixed + m.source.Len()*3/2 + len(m.member(memberProperties))
	if len(m.cut) > 0 {
		size += len(m.own)
	}
	for _, column := range m.Facts.Columns {
		size += perString + len(column)
	}
	return size + 2*perString*len(m.Facts.Properties)
}

// State decodes what a commit is judged against. A load never needs it.
func (m *Metadata) State() (*State, error) {
	m.decode.Do(func() {
		state, err := m.decodeState()
		if err != nil {
			m.stateErr = errUnreadable(err)
		}
		m.state = state
	})
	return m.state, m.stateErr
}
