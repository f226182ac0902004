package iceberg

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
	"bergwarden/proxy"
	"bergwarden/upstreams"
)

// A plan's id and tasks are wrapped, because an upstream may honour them under
// any table's path, and it sees every caller as the same one.
const (
	planID   = "plan id"
	planTask = "plan task"
)

type taskRequest struct {
	PlanTask string `json:"plan-task"`
}

// planResult is the allow-list for the replies of scan planning.
type planResult struct {
	Status        string           `json:"status,omitzero"`
	PlanID        string           `json:"plan-id,omitzero"`
	PlanTasks     []string         `json:"plan-tasks,omitzero"`
	FileScanTasks jsontext.Value   `json:"file-scan-tasks,omitzero"`
	DeleteFiles   jsontext.Value   `json:"delete-files,omitzero"`
	Error         *rest.ErrorModel `json:"error,omitzero"`
	// StorageCredentials are always the proxy's own.
	StorageCredentials []rest.StorageCredential `json:"storage-credentials,omitempty"`
}

// plan serves the four operations of server-side scan planning.
func (c *call) plan(ctx context.Context) (*proxy.Request, error) {
	target, err := c.target()
	if err != nil {
		return nil, err
	}
	outbound := upstreams.Call{Endpoint: c.route.Endpoint, Object: target.Object}
	var sent taskRequest
	switch c.route.Endpoint {
	case rest.PlanTableScan:
		var scan jsontext.Value
		err = c.decodeBody(ctx, &scan)
		outbound.Body = scan
	case rest.FetchScanTasks:
		err = c.decodeBody(ctx, &sent)
	}
	if err != nil {
		return nil, err
	}
	if c.startsPlan() {
		c.askForAccess(target)
	}
	if target.Access != nil {
		target.Access.AtMost = catalog.LevelRead
	}

	var answer []byte
	return target.WithFacts().Request(func(ctx context.Context) (err error) {
		if err := c.unwrapPlan(target, &outbound, sent); err != nil {
			return err
		}
		answer, err = target.Link.Upstream.Do(ctx, outbound)
		return err
	}, func(ctx context.Context) (*proxy.Reply, error) {
		if c.route.Method == http.MethodDelete {
			return proxy.NoContent(ctx)
		}
		return c.planReply(target, answer)
	}), nil
}

// startsPlan reports whether the operation's reply can carry storage credentials.
func (c *call) startsPlan() bool {
	return c.route.Endpoint == rest.PlanTableScan || c.route.Endpoint == rest.FetchPlanningResult
}

func (c *call) unwrapPlan(target *proxy.Target, outbound *upstreams.Call, sent taskRequest) (err error) {
	if outbound.PlanID, err = c.Unwrap(planID, target, c.Path["plan-id"]); err != nil {
		return &fault.Error{Kind: fault.NotFound, Code: "NoSuchPlanIdException", Message: "there is no such plan"}
	}
	if c.route.Endpoint != rest.FetchScanTasks {
		return nil
	}
	if sent.PlanTask, err = c.Unwrap(planTask, target, sent.PlanTask); err != nil || sent.PlanTask == "" {
		return &fault.Error{Kind: fault.NotFound, Code: "NoSuchPlanTaskException", Message: "there is no such plan task"}
	}
	outbound.Body, err = json.Marshal(sent)
	return err
}

func (c *call) planReply(target *proxy.Target, answer []byte) (*proxy.Reply, error) {
	var result planResult
	if err := json.Unmarshal(answer, &result); err != nil {
		return nil, target.Link.Garbled(err)
	}
	result.PlanID = c.Wrap(planID, target, result.PlanID)
	for i, task := range result.PlanTasks {
		result.PlanTasks[i] = c.Wrap(planTask, target, task)
	}
	if result.StorageCredentials = nil; result.Status == "completed" && target.Access.Vends() {
		result.StorageCredentials = c.storageCredentials(target)
	}
	if result.Error != nil {
		// The upstream's words may hold its addresses, so they go to the operator.
		c.Record.Reason = "planning failed: " + result.Error.Message
		result.Error.Message = "the table's catalog could not plan the scan (request " + c.Record.RequestID + ")"
	}
	return proxy.JSON(result)
}
