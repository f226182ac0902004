package policy

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"bergwarden/internal/catalog"
	"bergwarden/policy/access"
)

// Where nothing would change, the shipped rules go by privileges and protections, and use names only to
// word a refusal. So a principal or table that was never seen mostly has the answer of one that was. A
// likeness is the cache key for that: all that the shipped rules decide on, and what a team's rules read.

// parts are those of a question that may be left out of its likeness.
type parts uint8

const (
	partPrincipal parts = 1 << iota
	partRoles
	// partPlace is the link, the namespace and the aliases, and partName the last part of the name.
	partPlace
	partName
	partFacts
	partRequest
	allParts = partPrincipal | partRoles | partPlace | partName | partFacts | partRequest
)

// byLikeness answers as it did a question that was alike, or else evaluates.
func (p *Policy) byLikeness(ctx context.Context, q question, wanted wording) (decision Decision, hit bool, err error) {
	key, exists := p.likeness(q)
	if !exists {
		decision, err = p.evaluate(ctx, q)
		return decision, false, err
	}
	if decision, hit = p.cache.get(key, wanted); hit {
		return decision, true, nil
	}
	if q.rule == askDecision {
		decision, err = p.allowThenObjections(ctx, q, wanted)
	} else {
		decision, err = p.evaluate(ctx, q)
	}
	if err == nil {
		p.cache.keep(key, Decision{Allowed: decision.Allowed, Restrictions: decision.Restrictions})
	}
	return decision, false, err
}

// allowThenObjections asks `allow` by its own likeness. It is the costlier part, and it is `deny` and masks that tell most questions apart.
func (p *Policy) allowThenObjections(ctx context.Context, q question, wanted wording) (Decision, error) {
	granting := q
	granting.rule = askAllow
	granted, _, err := p.byLikeness(ctx, granting, withoutReasons)
	switch {
	case err != nil || (!granted.Allowed && wanted == withoutReasons):
		return Decision{}, err
	case !granted.Allowed:
		return p.evaluate(ctx, q)
	}
	answer, err := p.engine.ask(ctx, p.engine.objections.about(q.Input), q.input(), p.lookUp(q))
	if err != nil {
		return Decision{}, err
	}
	return readObjections(answer)
}

// likeness is the same for two questions only if their answers are, but for the words of a refusal.
func (p *Policy) likeness(q question) (alike key, exists bool) {
	onlyReads := q.Change == nil && (!q.Action.Mutates() || q.Action == catalog.DataWrite || q.Action == catalog.DataDelete)
	if !onlyReads && q.rule != askVisible {
		return alike, false
	}
	standing, read := q.holder.Standing(q.Resource.Object), p.engine.teamReads[q.rule]
	text := append(make([]byte, 0, 512), likenessMark)
	text = appendTexts(text, string(q.Resource.Kind))
	text = binary.AppendUvarint(text, uint64(standing.Privileges))
	text = appendFlags(text, standing.LinkUsage, standing.NamespaceUsage, standing.Passage, p.storageAccess[q.Resource.Link])
	if q.rule == askDecision {
		covers := p.access.Protections(q.Resource, nil)
		text = binary.AppendUvarint(text, uint64(len(covers)))
		for _, cover := range covers {
			text = appendFlags(binary.AppendUvarint(text, uint64(cover.ID)), cover.Alias, q.Resource.Facts != nil && q.Resource.FileCommits)
			read |= partsReadBy(cover.Protection)
		}
	}
	if read&partRoles != 0 {
		text = appendTexts(appendTexts(text, q.holder.Roles()...), q.holder.HeldRoles()...)
	}
	return key{sha256.Sum256(appendParts(text, read, q.asker, q.Input)), q.rule, q.Action}, true
}

func partsReadBy(rule *access.Protection) parts {
	read := partRoles
	if len(rule.Masks)+len(rule.RowFilter) > 0 {
		read |= partFacts
	}
	for _, allowed := range rule.RowFilter {
		if allowed.Claim != "" {
			read |= partPrincipal
		}
	}
	return read
}

func appendFlags(text []byte, flags ...bool) []byte {
	var bits byte
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return append(text, bits)
}

// partsByRef says what reading each document depends on, beyond what every likeness holds.
var partsByRef = []struct {
	ref  ast.Ref
	read parts
}{
	{ast.MustParseRef("input.action"), 0},
	{changeRef, 0},
	{ast.MustParseRef("input.principal"), partPrincipal},
	{ast.MustParseRef("input.request"), partRequest},
	{ast.MustParseRef("input.resource.kind"), 0},
	{ast.MustParseRef("input.resource.link"), partPlace},
	{ast.MustParseRef("input.resource.namespace"), partPlace},
	{ast.MustParseRef("input.resource.name"), partName},
	{ast.MustParseRef("input.resource.aliases"), partPlace},
	{ast.MustParseRef("input.resource.properties"), partFacts},
	{ast.MustParseRef("input.resource.columns"), partFacts},
	{ast.MustParseRef("input.resource"), partPlace | partName | partFacts},
	{ast.MustParseRef("data.access.roles"), partRoles},
	{ast.MustParseRef("data.access.held_roles"), partRoles},
}

var (
	accessRef = ast.MustParseRef("data.access")
	changeRef = ast.MustParseRef("input.change")
	rolesRef  = ast.MustParseRef("data.bergwarden.roles")
)

// partsBehind takes any reference into the question that it does not know to read all of it.
func partsBehind(ref ast.Ref) parts {
	for _, known := range partsByRef {
		if ref.HasPrefix(known.ref) {
			return known.read
		}
	}
	if ref.HasPrefix(ast.InputRootRef) || ref.HasPrefix(accessRef) || accessRef.HasPrefix(ref.GroundPrefix()) {
		return allParts
	}
	return 0
}

// teamReads looks through the team's rules of these names, and all that they depend on.
func teamReads(compiler *ast.Compiler, names ...string) (read parts) {
	var pending []*ast.Rule
	for _, name := range names {
		pending = append(pending, compiler.GetRules(mainPackage.Append(ast.StringTerm(name)))...)
	}
	pending = slices.DeleteFunc(pending, func(rule *ast.Rule) bool { return isShipped(rule.Location) })
	for seen := map[*ast.Rule]bool{}; len(pending) > 0; pending = pending[1:] {
		rule := pending[0]
		switch {
		case seen[rule] || needsChange(rule):
			continue
		case isShipped(rule.Location) && !rule.Ref().Equal(rolesRef):
			// It may hand on the words of a refusal.
			return allParts
		}
		seen[rule] = true
		for dependency := range compiler.Graph.Dependencies(rule) {
			pending = append(pending, dependency.(*ast.Rule))
		}
		if rule.Else != nil {
			pending = append(pending, rule.Else)
		}
		ast.WalkWiths(rule, func(*ast.With) bool {
			read = allParts
			return true
		})
		ast.WalkRefs(rule, func(ref ast.Ref) bool {
			read |= partsBehind(ref)
			return false
		})
	}
	return read
}

// needsChange finds a rule that cannot hold for a question with a likeness, since it looks up a member of a change that is null.
func needsChange(rule *ast.Rule) bool {
	return rule.Else == nil && slices.ContainsFunc(rule.Body, func(expression *ast.Expr) bool {
		return expression.IsEquality() && !expression.Negated && len(expression.With) == 0 && slices.ContainsFunc(expression.Operands(), func(side *ast.Term) bool {
			ref, isRef := side.Value.(ast.Ref)
			return isRef && len(ref) > len(changeRef) && ref.HasPrefix(changeRef)
		})
	})
}
