package proxy

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"bergwarden/internal/audit"
	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
)

var errHidden = errors.New("hidden by policy")

// checkVisible answers for a hidden object as for a missing one, before the upstream hears of it.
func (c *Call) checkVisible(ctx context.Context) error {
	for _, target := range c.request.Targets {
		if err := c.MustSee(ctx, target); err != nil {
			return err
		}
		if target.Destination != nil {
			if err := c.MustSee(ctx, target.Destination); err != nil {
				return err
			}
		}
	}
	return nil
}

// MustSee is the visible step for one target. A dialect that has to fetch before it can parse asks this first.
func (c *Call) MustSee(ctx context.Context, target *Target) error {
	object, asked := target.subject()
	if target.Link == nil {
		return fault.Missing(asked)
	}
	visible, err := c.sees(ctx, target.Action, object)
	if err != nil {
		return err
	}
	if !visible {
		input := c.input(target.Action, catalog.Resource{Object: object}, nil)
		c.Record.Decisions = append(c.Record.Decisions, audit.Decision{Input: input, Hidden: true, Shadow: c.Policy.ShadowHidden(ctx, &input)})
		return fault.Missing(asked).Because(errHidden)
	}
	return nil
}

func (c *Call) sees(ctx context.Context, action catalog.Action, object catalog.Object) (bool, error) {
	input := c.input(action, catalog.Resource{Object: object}, nil)
	visible, err := c.inquiry.Visible(ctx, &input)
	if err != nil {
		return false, undecided(err)
	}
	return visible, nil
}

// Visible keeps the entries of a listing that the caller may see. name gives
// each entry's object, as the upstream spells it.
func Visible[E any](ctx context.Context, c *Call, action catalog.Action, entries []E, name func(E) catalog.Object) ([]E, error) {
	objects := make([]catalog.Object, len(entries))
	var link *Link
	for i, entry := range entries {
		object := name(entry)
		if link == nil || link.Name != object.Link {
			link = c.Links[object.Link]
		}
		objects[i] = link.Config.Folding().Object(object)
	}
	input := c.input(action, catalog.Resource{}, nil)
	visible, err := c.Policy.Filter(ctx, &input, objects)
	if err != nil {
		return nil, undecided(err)
	}
	if shadow := c.Policy.ShadowListing(ctx, &input, objects, visible); shadow != nil {
		c.Record.Decisions = append(c.Record.Decisions, audit.Decision{Input: input, Allowed: true, Shadow: shadow})
	}
	kept := make([]E, 0, len(entries))
	for i, entry := range entries {
		if visible[i] {
			kept = append(kept, entry)
		}
	}
	return kept, nil
}

// inCallersNames words an upstream's "not found" exactly as MustSee words a hidden object,
// and spells a name that is taken as the caller did.
func (c *Call) inCallersNames(err error) error {
	failure := fault.From(err)
	if failure.Object == nil {
		return err
	}
	for _, target := range c.request.Targets {
		for _, end := range []*Target{target, target.Destination} {
			if end == nil || end.Link == nil {
				continue
			}
			switch object, asked := end.subject(); {
			case failure.Kind == fault.AlreadyExists && failure.Object.Equal(end.Object):
				return fault.Taken(end.Asked).Because(failure.Cause)
			case failure.Kind == fault.NotFound && (failure.Object.Equal(object) || failure.Object.Equal(end.Object)):
				return fault.Missing(asked).Because(failure.Cause)
			}
		}
	}
	return err
}

// fromUpstream says which object an upstream's "not found" is about, and puts
// the caller's names into any other message.
func (c *Call) fromUpstream(err error) error {
	if len(c.request.Targets) == 0 {
		return err
	}
	failure, first := *fault.From(err), c.request.Targets[0]
	if failure.Kind == fault.NotFound && !strings.HasPrefix(failure.Code, "NoSuchPlan") && failure.Code != "NotFoundException" {
		if first.Destination != nil && failure.Code == "NoSuchNamespaceException" {
			first = first.Destination
		}
		object, _ := first.subject()
		return fault.Missing(object).Because(err)
	}
	var renames []string
	for _, target := range c.request.Targets {
		renames = append(renames, target.spellings()...)
	}
	failure.Message = replaceNames(failure.Message, renames)
	return &failure
}

// spellings pairs the upstream's dotted name for the target with the caller's.
func (t *Target) spellings() []string {
	pair := []string{Dotted(t.Object), Dotted(t.Asked)}
	if t.Destination != nil {
		return append(pair, t.Destination.spellings()...)
	}
	return pair
}

var dottedName = regexp.MustCompile(`[^\s,:;'"()\[\]]*[^\s,:;'"()\[\].]`)

func replaceNames(message string, pairs []string) string {
	return dottedName.ReplaceAllStringFunc(message, func(word string) string {
		for i := 0; i < len(pairs); i += 2 {
			if word == pairs[i] {
				return pairs[i+1]
			}
		}
		return word
	})
}

// Dotted is an object's name within its warehouse, as catalogs write it in messages.
func Dotted(object catalog.Object) string {
	return strings.Join(object.Parts()[1:], ".")
}
