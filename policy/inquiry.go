package policy

import (
	"context"

	"bergwarden/internal/catalog"
)

// Inquiry puts one request's questions, one at a time. Most differ from the last in their action alone, so the rest of the key is kept.
type Inquiry struct {
	policy *Policy
	// last is the input that asker and subject stand for.
	last    catalog.Input
	asker   *asker
	subject digest
}

// Inquire begins an inquiry.
func (p *Policy) Inquire() Inquiry { return Inquiry{policy: p} }

// Decide says whether the request may go ahead. An error is no decision, and the request must be refused.
func (i *Inquiry) Decide(ctx context.Context, in *catalog.Input) (Decision, error) {
	return i.ask(ctx, askDecision, in, withReasons)
}

// Permits is Decide for a caller who will not pass a refusal's reasons on. They may be missing, which spares wording them.
func (i *Inquiry) Permits(ctx context.Context, in *catalog.Input) (Decision, error) {
	return i.ask(ctx, askDecision, in, withoutReasons)
}

// Visible decides by name alone whether the principal may know of the resource.
func (i *Inquiry) Visible(ctx context.Context, in *catalog.Input) (bool, error) {
	byName := nameOnly(in, in.Resource.Object)
	decision, err := i.ask(ctx, askVisible, &byName, withoutReasons)
	return decision.Allowed, err
}

// ask answers from the cache, by the whole question or else by its likeness. An error is never kept.
func (i *Inquiry) ask(ctx context.Context, rule asking, in *catalog.Input, wanted wording) (Decision, error) {
	key, err := i.keyOf(rule, in)
	if err != nil {
		return Decision{}, err
	}
	p := i.policy
	decision, hit := p.cache.get(key, wanted)
	if !hit {
		// With a copy here, a hit leaves the caller's input on its stack.
		if decision, hit, err = p.byLikeness(ctx, p.question(rule, new(*in), i.asker), wanted); err == nil {
			p.cache.keep(key, decision)
		}
	}
	p.count(rule, hit, decision, err)
	return decision, err
}

func (i *Inquiry) keyOf(rule asking, in *catalog.Input) (key, error) {
	if i.asker == nil || in.Principal != i.last.Principal {
		asker, err := i.policy.cache.asker(in.Principal)
		if err != nil {
			return key{}, err
		}
		i.asker, i.last = asker, catalog.Input{}
	}
	if !sameSubject(in, &i.last) {
		i.last, i.subject = *in, subjectOf(i.asker, in)
	}
	return key{i.subject, rule, in.Action}, nil
}

// sameSubject never holds for a change, which its owner may have added to meanwhile.
func sameSubject(a, b *catalog.Input) bool {
	return a.Principal == b.Principal && a.Change == nil && b.Change == nil && a.Request == b.Request && a.Resource.Same(&b.Resource)
}
