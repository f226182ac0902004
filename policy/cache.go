package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/open-policy-agent/opa/v1/ast"

	"bergwarden/internal/catalog"
)

// An entry past its size is not kept, which bounds each cache in bytes.
const (
	cachedDecisions  = 32_768
	maxDecisionBytes = 2 << 10
	cachedAskers     = 1024
	maxAskerBytes    = 8 << 10
)

// asking is which rule is asked.
type asking byte

const (
	askVisible asking = iota
	askDecision
	// askAllow is the part of a decision that grants settle.
	askAllow
)

type wording bool

const (
	withReasons    wording = true
	withoutReasons wording = false
)

type digest = [sha256.Size]byte

// key stands for a question, or for its likeness.
type key struct {
	// subject covers all but the rule and the action.
	subject digest
	rule    asking
	action  catalog.Action
}

// The text behind a digest begins with one of these, so that no likeness is that of a whole question.
const wholeMark, likenessMark = 0, 1

// cache belongs to one Policy, so no answer outlives its revision.
type cache struct {
	decisions *lru.Cache[key, Decision]
	// askers go by address: a Principal never changes, and its entry keeps the address from reuse.
	askers *lru.Cache[*catalog.Principal, *asker]
}

// asker is a principal, made ready for keys and for Rego.
type asker struct {
	digest digest
	term   func() *ast.Term
}

func newCache() *cache {
	// New fails only for a size below one.
	decisions, _ := lru.New[key, Decision](cachedDecisions)
	askers, _ := lru.New[*catalog.Principal, *asker](cachedAskers)
	return &cache{decisions: decisions, askers: askers}
}

func (c *cache) asker(principal *catalog.Principal) (*asker, error) {
	if principal == nil {
		return nil, errors.New("the policy was asked about no principal")
	}
	if known, found := c.askers.Get(principal); found {
		return known, nil
	}
	text, err := json.Marshal(principal, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	made := &asker{digest: sha256.Sum256(text), term: sync.OnceValue(func() *ast.Term {
		// JSON that was just written reads.
		value, _ := ast.ValueFromReader(bytes.NewReader(text))
		return ast.NewTerm(value)
	})}
	if len(text) <= maxAskerBytes {
		c.askers.Add(principal, made)
	}
	return made, nil
}

func (c *cache) get(asked key, wanted wording) (Decision, bool) {
	decision, found := c.decisions.Get(asked)
	return decision, found && (decision.Allowed || decision.Reasons != nil || wanted == withoutReasons)
}

func (c *cache) keep(asked key, decision Decision) {
	if decision.size() <= maxDecisionBytes {
		c.decisions.Add(asked, decision)
	}
}

func subjectOf(asker *asker, in *catalog.Input) digest {
	text := appendParts(append(make([]byte, 0, 512), wholeMark), allParts, asker, in)
	if in.Change != nil {
		// Strings and booleans always encode.
		change, _ := json.Marshal(in.Change, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		text = append(text, change...)
	}
	return sha256.Sum256(text)
}

// appendParts leaves out the roles, which follow from the principal and the time.
func appendParts(text []byte, wanted parts, asker *asker, in *catalog.Input) []byte {
	if wanted&partPrincipal != 0 {
		text = append(text, asker.digest[:]...)
	}
	if wanted&partFacts != 0 {
		facts := in.Resource.Digest()
		text = append(text, facts[:]...)
	}
	if wanted&partRequest != 0 {
		text = appendTexts(binary.AppendVarint(text, in.Request.Time.Unix()), in.Request.Warehouse, in.Request.Engine, in.Request.IP)
	}
	if wanted&partName != 0 {
		text = appendTexts(text, in.Resource.Name)
	}
	if wanted&partPlace != 0 {
		place := in.Resource.Object
		place.Name = ""
		text = binary.AppendUvarint(appendObject(text, place), uint64(len(in.Resource.Aliases)))
		for _, alias := range in.Resource.Aliases {
			text = appendObject(text, alias)
		}
	}
	return text
}

func appendObject(text []byte, object catalog.Object) []byte {
	return appendTexts(appendTexts(text, string(object.Kind), object.Link, object.Name), object.Namespace...)
}

// appendTexts writes every length, so that no two lists give the same bytes.
func appendTexts(text []byte, texts ...string) []byte {
	text = binary.AppendUvarint(text, uint64(len(texts)))
	for _, item := range texts {
		text = append(binary.AppendUvarint(text, uint64(len(item))), item...)
	}
	return text
}

func (d Decision) size() int {
	const overhead = 24
	size := 0
	for _, reason := range d.Reasons {
		size += overhead + len(reason)
	}
	if d.Restrictions != nil {
		for column := range d.Restrictions.Masks {
			size += overhead + len(column)
		}
		for column, values := range d.Restrictions.RowFilter {
			size += overhead + len(column)
			for _, value := range values {
				size += overhead + len(value)
			}
		}
	}
	return size
}
