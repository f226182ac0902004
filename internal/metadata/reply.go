package metadata

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
)

// Reply is an upstream's answer to a load, create, register or commit.
type Reply struct {
	// Location is the metadata file's. A staged table has none.
	Location           string                   `json:"metadata-location"`
	Metadata           *Metadata                `json:"-"`
	Config             map[string]string        `json:"config"`
	StorageCredentials []rest.StorageCredential `json:"storage-credentials"`
	ReadRestrictions   jsontext.Value           `json:"read-restrictions"`

	// Source is the whole reply as it came, in pieces. It may hold secrets, and is only for telling a repeat.
	Source [][]byte `json:"-"`

	envelopeBytes int
}

// Size is about how many bytes the reply keeps alive.
func (r *Reply) Size() int { return r.Metadata.Size() + 3*r.envelopeBytes }

// ParseReply reads the reply for a table, view or function. body may go back
// to its pool afterwards. If the metadata is the same as last, which may be nil,
// it is compared rather than scanned, and the reply holds last itself.
func ParseReply(body []byte, last *Metadata) (*Reply, error) {
	start, err := valueStart(body, "metadata")
	if err != nil {
		return nil, errUnreadable(err)
	}
	// A whole JSON object is a prefix of no other value.
	if last == nil || !last.source.begins(body[start:]) {
		if last, err = parsePrefix(body[start:], last); err != nil {
			return nil, errUnreadable(err)
		}
	}
	const standIn = "null"
	envelope := slices.Concat(body[:start], []byte(standIn), body[start+last.source.Len():])
	reply := &Reply{Metadata: last, Source: last.source.Between(envelope[:start], envelope[start+len(standIn):]), envelopeBytes: len(envelope)}
	if err := json.Unmarshal(envelope, reply); err != nil {
		return nil, errUnreadable(err)
	}
	if reply.ReadRestrictions.Kind() == 'n' {
		reply.ReadRestrictions = nil
	}
	return reply, nil
}

func errUnreadable(cause error) error {
	return fault.New(fault.Upstream, "the upstream catalog's metadata cannot be read").Because(cause)
}
