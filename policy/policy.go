// Package policy decides requests, in embedded OPA.
//
// Rego is given two documents: `input`, the question, and `data.access`, what
// the access files say about it. The second is looked up in Go, in an index,
// so a decision costs the same however many grants there are.
package policy

import (
	"context"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"bergwarden/internal/catalog"
	"bergwarden/policy/access"
	"bergwarden/policy/bundle"
	"bergwarden/policy/source"
)

// ConsoleUse is the action of signing in to the admin console.
const ConsoleUse catalog.Action = "console.use"

// Policy is one revision of the rules. It is safe for concurrent use; a reload makes another.
type Policy struct {
	revision string
	warnings []string
	access   *access.Index
	// rules holds each protection as Rego reads it, by its ID.
	rules  []ast.Object
	rego   []source.File
	engine *engine
	// storageAccess says of each link whether it hands any out.
	storageAccess map[string]bool
	cache         *cache
	files         []source.File
	// feed is nil for a policy from a folder. unfetched marks the empty stand-in for a bundle in an offline check.
	feed      *bundle.Feed
	unfetched bool
	// uncounted keeps a shadow's and a tool's questions out of the metrics.
	uncounted bool
	shadow    *Policy
}

// Decision is the policy's answer. The zero Decision refuses. Its parts are shared, and never changed.
type Decision struct {
	Allowed bool `json:"allowed"`
	// Reasons say why not, in words for the caller.
	Reasons []string `json:"reasons,omitempty"`
	// Restrictions is nil if none bind the principal, or the action shows no rows.
	Restrictions *catalog.Restrictions `json:"restrictions,omitempty"`
}

// Revision is a hash of all that decisions depend on.
func (p *Policy) Revision() string { return p.revision }

// Warnings name what is well formed but has no effect.
func (p *Policy) Warnings() []string { return p.warnings }

// Access is the index of the access files.
func (p *Policy) Access() *access.Index { return p.access }

// Files are all that came with the policy, its tests too.
func (p *Policy) Files() []source.File { return p.files }

// Shadow is the candidate that decides beside this policy, or nil.
func (p *Policy) Shadow() *Policy { return p.shadow }

// HasRole reports whether the access files define the role.
func (p *Policy) HasRole(name string) bool { return p.unfetched || p.access.HasRole(name) }

// Roles are those that the principal can use now, inherited ones too. With a
// session role, they are that role and what it inherits, or none if it is not held.
func (p *Policy) Roles(_ context.Context, principal *catalog.Principal) ([]string, error) {
	return p.access.Holder(principal, time.Now()).Roles(), nil
}

// Visible is an Inquiry of that one question.
func (p *Policy) Visible(ctx context.Context, in *catalog.Input) (bool, error) {
	return new(p.Inquire()).Visible(ctx, in)
}

func nameOnly(in *catalog.Input, object catalog.Object) catalog.Input {
	return catalog.Input{Action: in.Action, Principal: in.Principal, Resource: catalog.Resource{Object: object}, Request: in.Request}
}

// Decide is an Inquiry of that one question.
func (p *Policy) Decide(ctx context.Context, in *catalog.Input) (Decision, error) {
	return new(p.Inquire()).Decide(ctx, in)
}

// evaluate runs all the Rego that the question takes.
func (p *Policy) evaluate(ctx context.Context, q question) (Decision, error) {
	if q.rule == askDecision {
		answer, err := p.engine.ask(ctx, p.engine.whole.about(q.Input), q.input(), p.lookUp(q))
		if err != nil {
			return Decision{}, err
		}
		return readDecision(q.Input, answer)
	}
	name, asked := "visible", p.engine.visible
	if q.rule == askAllow {
		name, asked = "allow", p.engine.allow
	}
	answer, err := p.engine.ask(ctx, asked, q.input(), p.lookUp(q))
	if err != nil {
		return Decision{}, err
	}
	holds, err := truth(name, answer[0])
	return Decision{Allowed: holds}, err
}

// DecideConsole says whether the principal may use the admin console.
func (p *Policy) DecideConsole(ctx context.Context, principal *catalog.Principal, origin catalog.Origin) (Decision, error) {
	console := catalog.Resource{Object: catalog.Object{Kind: access.KindConsole}}
	return p.Decide(ctx, &catalog.Input{Action: ConsoleUse, Principal: principal, Resource: console, Request: origin})
}

// showsRows reports whether the action opens a table's files, or answers with
// its metadata, which holds values too. A table that is being created has none.
func showsRows(in *catalog.Input) bool {
	if in.Resource.Kind != catalog.KindTable && in.Resource.Kind != catalog.KindView {
		return false
	}
	switch in.Action.Verb() {
	case "load", "plan", "register", "unregister", "read", "write", "delete":
		return true
	case "commit":
		return !in.Change.Has(catalog.ChangeCreate)
	default:
		return false
	}
}

// question is an input with what is looked up once about its principal.
type question struct {
	*catalog.Input
	rule   asking
	asker  *asker
	holder access.Holder
}

func (p *Policy) question(rule asking, in *catalog.Input, asker *asker) question {
	now := in.Request.Time
	if now.IsZero() {
		now = time.Now()
	}
	return question{Input: in, rule: rule, asker: asker, holder: p.access.Holder(in.Principal, now)}
}
