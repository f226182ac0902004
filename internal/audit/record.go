// Package audit keeps one JSON line for each request: who asked for what, what
// was decided, and enough to decide it again under another policy.
package audit

import (
	"time"

	"bergwarden/internal/catalog"
)

// Version is the format of the lines written. Members may be added within a version.
const Version = 1

// The outcomes of work that outlasts its request.
const (
	// Staged is a create that only a later commit can finish.
	Staged = "staged"
	// Started is a change that the upstream has begun, and that may yet fail.
	Started = "started"
)

// Record is the account of one request.
type Record struct {
	Time      time.Time `json:"time"`
	RequestID string    `json:"request_id"`
	TraceID   string    `json:"trace_id"`
	Dialect   string    `json:"dialect"`
	Operation string    `json:"operation"`
	// Principal is empty if the caller did not authenticate.
	Principal string `json:"principal"`
	// Via is the client that acted for the principal.
	Via    string         `json:"via"`
	Action catalog.Action `json:"action"`
	// Resource is spelled as catalog.Object.String spells it.
	Resource       string `json:"resource"`
	Allowed        bool   `json:"allowed"`
	Status         int    `json:"status"`
	PolicyRevision string `json:"policy_revision"`
	// Reason is the true cause of a refusal or failure, which the caller may not have been told.
	Reason string `json:"reason"`
	// Outcome is the state of work that outlasts its request, such as Staged.
	Outcome   string         `json:"outcome"`
	Origin    catalog.Origin `json:"request"`
	Access    *Access        `json:"access"`
	Decisions []Decision     `json:"-"`
	Duration  time.Duration  `json:"-"`
}

// Access is the storage access that a request handed out or used.
type Access struct {
	Mode     catalog.Mode  `json:"mode"`
	Level    catalog.Level `json:"level"`
	Prefixes []string      `json:"prefixes"`
	Expires  time.Time     `json:"expires"`
}

// Decision is one question to the policy, and its answer.
type Decision struct {
	Input   catalog.Input
	Allowed bool
	// Restricted says that it was allowed under masks or row filters.
	Restricted bool
	// Hidden says that the resource was not visible, so nothing more was asked.
	Hidden  bool
	Reasons []string
	// Shadow is the candidate policy's answer, where it differs.
	Shadow *Shadow
}

// Shadow is the answer of a policy that is tried beside the live one.
type Shadow struct {
	Revision string   `json:"revision"`
	Allowed  bool     `json:"allowed"`
	Hidden   bool     `json:"hidden,omitzero"`
	Reasons  []string `json:"reasons,omitempty"`
	// Aside marks a question that only chose what to show or hand out, such as a listing's entries or a level of storage access.
	Aside bool `json:"aside,omitzero"`
}
