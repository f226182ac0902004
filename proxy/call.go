package proxy

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"bergwarden/credentials"
	"bergwarden/internal/audit"
	"bergwarden/internal/buffers"
	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/telemetry"
	"bergwarden/policy"
)

// MaxBodyBytes is the largest request body that is read into memory.
const MaxBodyBytes = 64 << 20

// transferTimeout is how long a caller gets to send a body, or to take a reply.
const transferTimeout = 2 * time.Minute

// Call is one HTTP request on its way through the pipeline.
type Call struct {
	HTTP *http.Request
	// Path holds the route's variables, still escaped. Calls share it.
	Path map[string]string
	// State is the one version of config and policy that the call sees.
	*State
	Principal *catalog.Principal
	// Warehouse is the one that the call entered, if any.
	Warehouse *Warehouse
	// Record is the audit record, filled in along the way.
	Record audit.Record

	gateway  *Gateway
	dialect  *Dialect
	writer   http.ResponseWriter
	address  netip.Addr
	body     *buffers.Buffer
	memory   buffers.Lease
	measured telemetry.Request
	inquiry  policy.Inquiry
	request  *Request
	claims   []claim
	// workDone gives back the room that a large body took to work on.
	workDone func()
	// landed says that a change was made, after which nothing may turn the reply into a refusal.
	landed bool
}

type claim struct {
	storage *credentials.Storage
	credentials.Claim
}

func (o *operation) newCall(w http.ResponseWriter, r *http.Request, path map[string]string) *Call {
	state, now := o.gateway.State(), time.Now()
	address := callerAddress(r, state.Config.TrustedProxies)
	return &Call{
		HTTP: r, Path: path, State: state, gateway: o.gateway, dialect: o.dialect, writer: w, address: address, inquiry: state.Policy.Inquire(),
		Record: audit.Record{
			Time:           now,
			RequestID:      newRequestID(),
			Dialect:        o.dialect.Name,
			Operation:      o.name,
			PolicyRevision: state.Policy.Revision(),
			Origin:         catalog.Origin{Engine: engineOf(r), IP: address.String(), Time: now.UTC().Truncate(time.Minute)},
		},
	}
}

func newRequestID() string {
	var id [12]byte
	binary.BigEndian.PutUint64(id[:], rand.Uint64())
	binary.BigEndian.PutUint32(id[8:], rand.Uint32())
	return hex.EncodeToString(id[:])
}

// Body reads the request's body. The bytes are good until the reply has been sent.
func (c *Call) Body(ctx context.Context) ([]byte, error) {
	if c.body != nil {
		return c.body.Bytes(), nil
	}
	budget := c.gateway.budget
	if c.Principal == nil {
		budget = c.gateway.strangers
	}
	connection := http.NewResponseController(c.writer)
	_ = connection.SetReadDeadline(time.Now().Add(transferTimeout))
	body, err := budget.Read(ctx, c.HTTP.Body, c.HTTP.ContentLength, MaxBodyBytes)
	switch {
	case fault.Is(err, fault.TooLarge):
		return nil, fault.New(fault.TooLarge, "a request body has at most %d MiB", MaxBodyBytes>>20)
	case fault.Is(err, fault.Internal):
		return nil, fault.New(fault.BadRequest, "the request body did not arrive whole").Because(err)
	case err != nil:
		return nil, err
	}
	_ = connection.SetReadDeadline(time.Time{})
	if c.workDone, err = budget.Work(ctx, body); err != nil {
		body.Release()
		return nil, err
	}
	c.body = body
	return body.Bytes(), nil
}

func (c *Call) release() {
	if c.workDone != nil {
		c.workDone()
	}
	c.body.Release()
	c.memory.End()
}

// Bearer authenticates a call by the token in its Authorization header.
func Bearer(ctx context.Context, c *Call) (*catalog.Principal, error) {
	scheme, token, _ := strings.Cut(c.HTTP.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, fault.New(fault.Unauthenticated, "the request carries no bearer token; give the engine a credential or a token")
	}
	return c.Identity.Authenticate(ctx, token)
}

func (c *Call) authenticate(ctx context.Context) error {
	principal, err := c.dialect.Authenticate(ctx, c)
	if err == nil {
		c.Principal, c.Record.Principal = principal, principal.Name
		if principal.Via != nil {
			c.Record.Via = *principal.Via
		}
	}
	return c.gateway.throttle.admit(&c.Config.Limits, c.address, principal, err)
}
