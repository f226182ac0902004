package proxy

import (
	"context"
	"slices"

	"bergwarden/internal/audit"
	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/upstreams"
)

var errAuditDown = fault.New(fault.Unavailable, "the audit log cannot be written, so changes and storage access are refused")

// forward makes the upstream call, and tells the location index what came of it.
func (c *Call) forward(ctx context.Context) error {
	if c.request.Forward == nil {
		return nil
	}
	changes := slices.ContainsFunc(c.request.Targets, func(t *Target) bool { return t.Action.Mutates() })
	if changes && c.gateway.audit.Failing() {
		c.Record.Allowed = false
		c.releaseClaims()
		return errAuditDown
	}
	if err := c.request.Forward(ctx); err != nil {
		if !upstreams.MayHaveLanded(err) {
			c.releaseClaims()
		}
		return c.fromUpstream(err)
	}
	for _, target := range c.request.Targets {
		if err := c.checkResend(ctx, target); err != nil {
			return err
		}
	}
	if c.landed = changes; c.request.Starts {
		c.Record.Outcome = audit.Started
	} else if changes {
		for _, target := range c.request.Targets {
			target.settle()
		}
	}
	return nil
}

// settle brings the target, and the index, to the state after its change.
func (t *Target) settle() {
	switch {
	case levelOf(t.Action) != catalog.LevelNone:
	case t.Change.Has(catalog.ChangeDrop), t.Change.Has(catalog.ChangeUnregister):
		t.Link.Storage.Forget(t.Object)
	case t.Destination != nil:
		t.Link.Storage.Rename(t.Object, t.Destination.Object)
	case t.Result != nil:
		if t.Facts = t.Result; !t.Staged {
			t.observe()
		}
	}
}
