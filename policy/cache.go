package policy

import (
	"bytes"
	"context"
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
	// likenessMark begins the text of a likeness, so that none is that of a whole question.
	likenessMark = 0xff
)

type wording bool

const (
	withReasons    wording = true
	withoutReasons wording = false
)

type digest = [sha256.Size]byte

// cache belongs to one Policy, so no answer outlives its revision.
type cache struct {
	decisions *lru.Cache[digest, Decision]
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
	decisions, _ := lru.New[digest, Decision](cachedDecisions)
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

// cached answers from the cache, by the whole question or else by its likeness. An error is never kept.
func (p *Policy) cached(ctx context.Context, rule asking, in *catalog.Input, wanted wording) (Decision, error) {
	asker, err := p.cache.asker(in.Principal)
	if err != nil {
		return Decision{}, err
	}
	key := keyOf(rule, asker, in)
	decision, hit := p.cache.get(key, wanted)
	if !hit {
		// With a copy here, a hit leaves the caller's input on its stack.
		if decision, hit, err = p.byLikeness(ctx, p.question(rule, new(*in), asker), wanted); err == nil {
			p.cache.keep(key, decision)
		}
	}
	p.count(rule, hit, decision, err)
	return decision, err
}

func (c *cache) get(key digest, wanted wording) (Decision, bool) {
	decision, found := c.decisions.Get(key)
	return decision, found && (decision.Allowed || decision.Reasons != nil || wanted == withoutReasons)
}

func (c *cache) keep(key digest, decision Decision) {
	if decision.size() <= maxDecisionBytes {
		c.decisions.Add(key, decision)
	}
}

func keyOf(rule asking, asker *asker, in *catalog.Input) digest {
	key := appendTexts(append(make([]byte, 0, 512), byte(rule)), string(in.Action))
	key = appendParts(key, allParts, asker, in)
	if in.Change != nil {
		// Strings and booleans always encode.
		change, _ := json.Marshal(in.Change, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		key = append(key, change...)
	}
	return sha256.Sum256(key)
}

// appendParts leaves out the roles, which follow from the principal and the time.
func appendParts(key []byte, wanted parts, asker *asker, in *catalog.Input) []byte {
	if wanted&partPrincipal != 0 {
		key = append(key, asker.digest[:]...)
	}
	if wanted&partFacts != 0 {
		facts := in.Resource.Digest()
		key = append(key, facts[:]...)
	}
	if wanted&partRequest != 0 {
		key = appendTexts(binary.AppendVarint(key, in.Request.Time.Unix()), in.Request.Warehouse, in.Request.Engine, in.Request.IP)
	}
	if wanted&partName != 0 {
		key = appendTexts(key, in.Resource.Name)
	}
	if wanted&partPlace != 0 {
		place := in.Resource.Object
		place.Name = ""
		key = binary.AppendUvarint(appendObject(key, place), uint64(len(in.Resource.Aliases)))
		for _, alias := range in.Resource.Aliases {
			key = appendObject(key, alias)
		}
	}
	return key
}

func appendObject(key []byte, object catalog.Object) []byte {
	return appendTexts(appendTexts(key, string(object.Kind), object.Link, object.Name), object.Namespace...)
}

// appendTexts writes every length, so that no two lists give the same bytes.
func appendTexts(key []byte, texts ...string) []byte {
	key = binary.AppendUvarint(key, uint64(len(texts)))
	for _, text := range texts {
		key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
	}
	return key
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
