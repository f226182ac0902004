package audit

import (
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/catalog"
)

// encoder builds a line by hand: reflection would cost several times as much, on every request.
type encoder struct {
	line []byte
	// The decisions of one request mostly share these, so each is written once and referred to by position.
	principals []*catalog.Principal
	resources  []*catalog.Resource
}

var (
	encodedPrincipals = memo[catalog.Principal]{encode: func(p *catalog.Principal) []byte { return marshal(redactPrincipal(p)) }}
	encodedFacts      = memo[catalog.Facts]{encode: func(f *catalog.Facts) []byte { return marshal(redactFacts(f)) }}
)

// encode returns the record's line, which is valid until the next call.
func (e *encoder) encode(r *Record) []byte {
	e.line = append(e.line[:0], '{')
	e.number("version", Version)
	e.time("time", r.Time)
	e.text("request_id", r.RequestID)
	e.text("principal", r.Principal)
	e.optional("via", r.Via)
	e.text("action", string(r.Action))
	e.text("resource", r.Resource)
	e.flag("allowed", r.Allowed)
	e.number("status", int64(r.Status))
	e.text("policy_revision", r.PolicyRevision)
	e.optional("reason", r.Reason)
	e.optional("outcome", r.Outcome)
	e.optional("trace_id", r.TraceID)
	e.optional("dialect", r.Dialect)
	e.optional("operation", r.Operation)
	e.number("duration_us", r.Duration.Microseconds())
	e.origin(r.Origin)
	if r.Access != nil {
		e.access(r.Access)
	}
	if len(r.Decisions) > 0 {
		e.decisions(r)
	}
	e.close('}')
	e.line[len(e.line)-1] = '\n'
	return e.line
}

func (e *encoder) origin(origin catalog.Origin) {
	e.open("request", '{')
	e.optional("warehouse", origin.Warehouse)
	e.optional("engine", origin.Engine)
	e.optional("ip", origin.IP)
	if !origin.Time.IsZero() {
		e.time("time", origin.Time)
	}
	e.close('}')
}

func (e *encoder) access(access *Access) {
	e.open("access", '{')
	e.text("mode", string(access.Mode))
	e.text("level", access.Level.String())
	e.list("prefixes", access.Prefixes)
	if !access.Expires.IsZero() {
		e.time("expires", access.Expires)
	}
	e.close('}')
}

func (e *encoder) decisions(r *Record) {
	e.open("decisions", '[')
	for i := range r.Decisions {
		e.decision(&r.Decisions[i], r.Origin)
	}
	e.close(']')

	e.open("principals", '[')
	for _, principal := range e.principals {
		e.raw("", encodedPrincipals.get(principal))
	}
	e.close(']')

	e.open("resources", '[')
	for _, resource := range e.resources {
		e.resource(resource)
	}
	e.close(']')

	e.principals = slices.Delete(e.principals, 0, len(e.principals))
	e.resources = slices.Delete(e.resources, 0, len(e.resources))
}

func (e *encoder) decision(d *Decision, shared catalog.Origin) {
	e.open("", '{')
	e.text("action", string(d.Input.Action))
	e.number("principal", position(&e.principals, d.Input.Principal, func(a, b *catalog.Principal) bool { return a == b }))
	e.number("resource", position(&e.resources, &d.Input.Resource, (*catalog.Resource).Same))
	e.flag("allowed", d.Allowed)
	if d.Restricted {
		e.flag("restricted", true)
	}
	if d.Hidden {
		e.flag("hidden", true)
	}
	e.list("reasons", d.Reasons)
	if d.Input.Change != nil {
		e.raw("change", marshal(redactChange(*d.Input.Change)))
	}
	if d.Input.Request != shared {
		e.origin(d.Input.Request)
	}
	if d.Shadow != nil {
		e.raw("shadow", marshal(d.Shadow))
	}
	e.close('}')
}

func (e *encoder) resource(resource *catalog.Resource) {
	e.open("", '{')
	e.text("kind", string(resource.Kind))
	e.text("link", resource.Link)
	e.list("namespace", resource.Namespace)
	e.optional("name", resource.Name)
	if len(resource.Aliases) > 0 {
		e.raw("aliases", marshal(resource.Aliases))
	}
	if resource.Facts != nil {
		e.raw("facts", encodedFacts.get(resource.Facts))
	}
	e.close('}')
}

// position finds an item among the last few seen, or adds it. Looking no further keeps a long transaction linear.
func position[T any](seen *[]T, item T, same func(a, b T) bool) int64 {
	const lookBack = 8
	for i := len(*seen) - 1; i >= max(0, len(*seen)-lookBack); i-- {
		if same((*seen)[i], item) {
			return int64(i)
		}
	}
	*seen = append(*seen, item)
	return int64(len(*seen) - 1)
}

// Every value ends in a comma, and close takes the last one back. An array's items have no name.

func (e *encoder) name(name string) {
	if name != "" {
		e.line = append(append(append(e.line, '"'), name...), '"', ':')
	}
}

func (e *encoder) open(name string, bracket byte) {
	e.name(name)
	e.line = append(e.line, bracket)
}

func (e *encoder) close(bracket byte) {
	if last := len(e.line) - 1; e.line[last] == ',' {
		e.line = e.line[:last]
	}
	e.line = append(e.line, bracket, ',')
}

func (e *encoder) raw(name string, value []byte) {
	e.name(name)
	e.line = append(append(e.line, value...), ',')
}

func (e *encoder) text(name, value string) {
	e.name(name)
	// The one error is for bytes that are not UTF-8, which it has replaced.
	e.line, _ = jsontext.AppendQuote(e.line, value)
	e.line = append(e.line, ',')
}

func (e *encoder) optional(name, value string) {
	if value != "" {
		e.text(name, value)
	}
}

func (e *encoder) list(name string, values []string) {
	if len(values) == 0 {
		return
	}
	e.open(name, '[')
	for _, value := range values {
		e.text("", value)
	}
	e.close(']')
}

func (e *encoder) number(name string, value int64) {
	e.name(name)
	e.line = append(strconv.AppendInt(e.line, value, 10), ',')
}

func (e *encoder) flag(name string, value bool) {
	e.name(name)
	e.line = append(strconv.AppendBool(e.line, value), ',')
}

func (e *encoder) time(name string, value time.Time) {
	e.open(name, '"')
	e.line = append(value.UTC().AppendFormat(e.line, time.RFC3339Nano), '"', ',')
}

// marshal is for the parts that are rare or remembered. A part that won't encode must not cost the record.
func marshal(value any) []byte {
	encoded, err := json.Marshal(value, json.Deterministic(true), json.OmitZeroStructFields(true),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return []byte("null")
	}
	return encoded
}
