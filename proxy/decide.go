package proxy

import (
	"cmp"
	"context"
	"strings"

	"bergwarden/internal/audit"
	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/policy"
)

// decide asks the policy about every target. A data action takes the levels below it too.
func (c *Call) decide(ctx context.Context) error {
	for _, target := range c.request.Targets {
		if needed := levelOf(target.Action); needed > catalog.LevelRead {
			for level := catalog.LevelRead; level < needed; level++ {
				if err := c.judge(ctx, target, level.Action(), recordRefusal); err != nil {
					return err
				}
			}
		}
		if err := c.judge(ctx, target, target.Action, recordAlways); err != nil {
			return err
		}
	}
	c.Record.Allowed = true
	return nil
}

// recording says when a decision belongs in the audit record. One that the shadow policy differs on always does.
type recording uint8

const (
	recordNever recording = iota
	recordRefusal
	recordAlways
)

// judge returns nil if both the policy and the rules that no policy can lift allow the action.
func (c *Call) judge(ctx context.Context, target *Target, action catalog.Action, record recording) error {
	input := c.input(action, target.Resource, target.Change)
	decision, err := c.ask(ctx, &input, record)
	if err != nil {
		return undecided(err)
	}
	shadow := c.Policy.ShadowDecision(ctx, &input, decision, record == recordNever)
	if record == recordAlways || (record == recordRefusal && !decision.Allowed) || shadow != nil {
		c.Record.Decisions = append(c.Record.Decisions, audit.Decision{
			Input: input, Allowed: decision.Allowed, Restricted: decision.Restrictions != nil, Reasons: decision.Reasons, Shadow: shadow,
		})
	}
	if !decision.Allowed {
		if record == recordNever {
			return errLevelRefused
		}
		return fault.New(fault.Forbidden, "%s", cmp.Or(strings.Join(decision.Reasons, "; "),
			"policy does not allow "+c.Principal.Name+" "+string(action)+" on "+target.Object.String()))
	}
	target.Restrictions = cmp.Or(decision.Restrictions, target.Restrictions)
	return c.checkFixedRules(target, action)
}

func (c *Call) ask(ctx context.Context, input *catalog.Input, record recording) (policy.Decision, error) {
	if record == recordNever {
		return c.inquiry.Permits(ctx, input)
	}
	return c.inquiry.Decide(ctx, input)
}

// errLevelRefused spares a load the wording of a refusal that nobody will read.
var errLevelRefused = fault.New(fault.Forbidden, "policy does not allow this level of storage access")

// checkFixedRules holds under any policy.
func (c *Call) checkFixedRules(target *Target, action catalog.Action) error {
	var upstream catalog.UpstreamState
	if target.Facts != nil {
		upstream = target.Upstream
	}
	switch {
	case target.Link.Config.ReadOnly && action.Mutates():
		return fault.New(fault.Forbidden, "link %s is read-only", target.Object.Link)
	case upstream.ReadOnly && action.Mutates():
		return fault.New(fault.Forbidden, "%s is read-only in its own catalog: %s", target.Object, upstream.Reason)
	case upstream.Restricted && levelOf(action) != catalog.LevelNone && target.mode() != catalog.ModePass:
		return fault.New(fault.Forbidden, "%s gets no storage access from this proxy, which would go around its own catalog's rules: %s",
			target.Object, upstream.Reason)
	case target.Restrictions != nil && !c.Principal.Enforces && servesContent(action):
		return fault.New(fault.Forbidden, "%s has masks or row filters for %s, which an engine that reads files directly would skip; "+
			"query it through an engine that enforces them, such as Trino", target.Object, c.Principal.Name)
	}
	return nil
}

// servesContent reports whether the action's reply holds metadata, or a way to the files.
func servesContent(action catalog.Action) bool {
	switch action.Verb() {
	case "list", "exists", "report", "rename", "drop":
		return false
	default:
		return true
	}
}

func levelOf(action catalog.Action) catalog.Level {
	for level := catalog.LevelRead; level <= catalog.LevelDelete; level++ {
		if level.Action() == action {
			return level
		}
	}
	return catalog.LevelNone
}

// Level is the highest level of storage access that the caller has on the
// target. A level includes those below it, so the first refusal ends the climb.
func (c *Call) Level(ctx context.Context, target *Target) (catalog.Level, error) {
	ceiling := catalog.LevelDelete
	if target.Access != nil {
		ceiling = cmp.Or(target.Access.AtMost, ceiling)
	}
	level := levelOf(target.Action)
	for ; level < ceiling; level++ {
		err := c.judge(ctx, target, (level + 1).Action(), recordNever)
		if fault.Is(err, fault.Forbidden) {
			break
		}
		if err != nil {
			return catalog.LevelNone, err
		}
	}
	return level, nil
}

func (c *Call) input(action catalog.Action, resource catalog.Resource, change *catalog.Change) catalog.Input {
	return catalog.Input{Action: action, Principal: c.Principal, Resource: resource, Change: change, Request: c.Record.Origin}
}

// undecided keeps "could not decide" apart from "denied". Both refuse.
func undecided(cause error) error {
	return fault.New(fault.Internal, "the policy could not decide, so the request is refused").Because(cause)
}
