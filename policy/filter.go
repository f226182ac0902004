package policy

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"

	"bergwarden/internal/catalog"
	"bergwarden/policy/access"
)

// mostKeptOfListing keeps one listing from pushing out every other decision.
const mostKeptOfListing = cachedDecisions / 2

// Filter is Visible for each entry of a listing, in at most one evaluation.
func (p *Policy) Filter(ctx context.Context, in *catalog.Input, entries []catalog.Object) ([]bool, error) {
	asker, err := p.cache.asker(in.Principal)
	if err != nil {
		return nil, err
	}
	q := p.question(askVisible, in, asker)
	samples, sampleOf := p.sample(q.holder, entries)
	shown, err := p.shows(ctx, q, samples)
	if err != nil {
		return nil, err
	}
	visible := make([]bool, len(entries))
	for i, sample := range sampleOf {
		visible[i] = shown[sample]
	}
	return visible, nil
}

// sample picks one of each set of entries that must get the same answer: those with the same grants, unless a team's rule reads more.
func (p *Policy) sample(holder access.Holder, entries []catalog.Object) (samples []catalog.Object, sampleOf []int) {
	type traits struct {
		kind        catalog.Kind
		standing    access.Standing
		place, name string
	}
	read, picked, sampleOf := p.engine.teamReads[askVisible], map[traits]int{}, make([]int, len(entries))
	var last traits
	for i, entry := range entries {
		own := traits{kind: entry.Kind, standing: holder.Standing(entry)}
		if read&partPlace != 0 {
			own.place = catalog.Container(entry.Link, entry.Namespace).String()
		}
		if read&partName != 0 {
			own.name = entry.Name
		}
		if i > 0 && own == last {
			sampleOf[i] = sampleOf[i-1]
			continue
		}
		sample, seen := picked[own]
		if !seen {
			sample, samples = len(samples), append(samples, entry)
			picked[own] = sample
		}
		sampleOf[i], last = sample, own
	}
	return samples, sampleOf
}

// shows asks `visible` of all the objects at once, but for those whose likeness is in the cache.
func (p *Policy) shows(ctx context.Context, q question, objects []catalog.Object) ([]bool, error) {
	shown, keys := make([]bool, len(objects)), make([]key, len(objects))
	var open []int
	var questions []*ast.Term
	for i, object := range objects {
		q.Input = new(nameOnly(q.Input, object))
		keys[i], _ = p.likeness(q)
		if decision, known := p.cache.get(keys[i], withoutReasons); known {
			shown[i] = decision.Allowed
		} else {
			open, questions = append(open, i), append(questions, ast.ArrayTerm(q.input(), p.lookUp(q)))
		}
	}
	if len(open) == 0 {
		return shown, nil
	}
	answers, err := p.engine.filter(ctx, questions)
	if err != nil {
		return nil, err
	}
	for n, i := range open {
		if shown[i] = answers[n]; i < mostKeptOfListing {
			p.cache.keep(keys[i], Decision{Allowed: shown[i]})
		}
	}
	return shown, nil
}
