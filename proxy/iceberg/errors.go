package iceberg

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
	"bergwarden/internal/rest"
	"bergwarden/proxy"
	"bergwarden/upstreams"
)

// exceptions are the type names that Iceberg's clients know.
var exceptions = map[fault.Kind]string{
	fault.Internal:         "InternalServerError",
	fault.BadRequest:       "BadRequestException",
	fault.Unauthenticated:  "NotAuthorizedException",
	fault.Forbidden:        "ForbiddenException",
	fault.NotFound:         "NotFoundException",
	fault.MethodNotAllowed: "UnsupportedOperationException",
	fault.Unsupported:      "UnsupportedOperationException",
	fault.AlreadyExists:    "AlreadyExistsException",
	fault.NotEmpty:         "NamespaceNotEmptyException",
	fault.CommitConflict:   "CommitFailedException",
	fault.CommitUnknown:    "CommitStateUnknownException",
	fault.TooLarge:         "BadRequestException",
	fault.Unprocessable:    "UnprocessableEntityException",
	fault.Throttled:        "SlowDownException",
	fault.Upstream:         "ServiceFailureException",
	fault.Unavailable:      "ServiceUnavailableException",
	fault.Timeout:          "ServiceFailureException",
}

// Refuse writes Iceberg's error body. It is the only place that does.
func Refuse(c *proxy.Call, failure *fault.Error) *proxy.Reply {
	model := rest.ErrorModel{Message: failure.Message, Type: exceptions[failure.Kind], Code: failure.Kind.Status()}
	switch failure.Kind {
	case fault.BadRequest, fault.NotFound:
		// Java picks its exception by the exact type for these two.
		model.Type = cmp.Or(failure.Code, model.Type)
	}
	if upstreams.LostMetadata(failure) && c.HTTP.Method == http.MethodGet {
		// Java would retry a 502 for half a minute, and has an exception of its own for this.
		model.Code, model.Type = http.StatusNotFound, failure.Code
	}
	if failure.Kind == fault.Unavailable && deletesFilesOn503(c) {
		model.Code, model.Type = http.StatusBadGateway, exceptions[fault.Upstream]
	}
	if object := failure.Object; object != nil {
		noun, name := nounAndName(*object)
		switch failure.Kind {
		case fault.NotFound:
			model.Type, model.Message = "NoSuch"+noun+"Exception", noun+" does not exist: "+name
		case fault.AlreadyExists:
			model.Message = noun + " already exists: " + name
		}
	}
	// Three plain members always encode.
	body, _ := json.Marshal(rest.ErrorBody{Error: model}, jsontext.AllowInvalidUTF8(true))
	reply := &proxy.Reply{Status: model.Code, Body: [][]byte{body}}
	if failure.Kind == fault.Unauthenticated {
		reply.Header = http.Header{"Www-Authenticate": {"Bearer"}}
	}
	return reply
}

var javaBefore110 = regexp.MustCompile(`^Apache Iceberg (0\.|1\.\d\.)`)

// deletesFilesOn503 finds a commit whose client takes a 503 as proof that it failed. It may be a resend of one that landed.
func deletesFilesOn503(c *proxy.Call) bool {
	commits := c.Record.Operation == rest.UpdateTable.ID || c.Record.Operation == rest.CommitTransaction.ID
	return commits && javaBefore110.MatchString(c.HTTP.Header.Get("X-Client-Version"))
}

func nounAndName(object catalog.Object) (noun, name string) {
	if object.Kind == catalog.KindLink {
		return "Warehouse", object.Link
	}
	return strings.ToUpper(string(object.Kind[:1])) + string(object.Kind[1:]), proxy.Dotted(object)
}
