package proxy

import (
	"context"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
)

// checkResend follows a create that turned out to have landed before. Its reply is the table as it is now, and
// knowing a table's UUID is no proof of having made it. So it takes the right to load, and without that it is never called failed.
func (c *Call) checkResend(ctx context.Context, target *Target) error {
	if !target.Places.Taken || target.Result == nil {
		return nil
	}
	load := &Target{Link: target.Link, Action: catalog.TableLoad, Asked: target.Asked, Resource: catalog.Resource{Object: target.Object, Facts: target.Result}}
	load.observe()
	err := c.MustSee(ctx, load)
	if err == nil {
		err = c.judge(ctx, load, load.Action, recordRefusal)
	}
	if err != nil {
		return fault.New(fault.CommitUnknown, "the name is in use, perhaps from an earlier sending of this commit; only who may load the table is told").Because(err)
	}
	return nil
}
