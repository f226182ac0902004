package server

import (
	"net/http"
	"strings"
	"sync"

	"bergwarden/internal/unityapi"
	"bergwarden/proxy"
	"bergwarden/proxy/glue"
	"bergwarden/proxy/iceberg"
	"bergwarden/proxy/oauth"
	"bergwarden/proxy/s3"
	"bergwarden/proxy/unity"
)

// mount gives a handler the requests that match.
type mount struct {
	matches func(*http.Request) bool
	handler http.Handler
}

// icebergBases are where Iceberg REST is served: at the root, and at the
// vendors' base paths, so that an engine's config moves over with a new host.
var icebergBases = []string{
	"",
	"/api/catalog",
	"/polaris/api/catalog",
	"/api/2.1/unity-catalog/iceberg-rest",
	"/api/2.1/unity-catalog/iceberg",
}

// glueIcebergBase is where Glue has Iceberg REST, and where engines may sign as they do for Glue.
const glueIcebergBase = "/iceberg"

// engineHandler sends each request to the first dialect that claims it.
func engineHandler(gateway *proxy.Gateway) http.Handler {
	mounts := []mount{{s3.Claims, s3.Handler(gateway)}}
	routers := map[string]http.Handler{}
	for _, base := range icebergBases {
		routers[base] = icebergAt(gateway, base, proxy.Bearer)
		mounts = append(mounts, mount{at(base + oauth.Path), oauth.Handler(gateway)})
		mounts = append(mounts, mount{below(base + "/v1/"), routers[base]})
	}
	mounts = append(mounts,
		mount{at(oauth.DatabricksPath), oauth.Handler(gateway)},
		mount{below(unityapi.Base + "/"), unity.Router(gateway)},
		mount{at(glueIcebergBase + oauth.Path), oauth.Handler(gateway)},
		mount{below(glueIcebergBase + "/v1/"), icebergAt(gateway, glueIcebergBase, proxy.SignedOrBearer)},
		mount{below(glue.Base + "/"), glue.Router(gateway)},
	)
	// What no dialect claims is refused as an unknown Iceberg route.
	unclaimed := routers[""]

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, next := range mounts {
			if next.matches(r) {
				next.handler.ServeHTTP(w, r)
				return
			}
		}
		unclaimed.ServeHTTP(w, r)
	})
}

// icebergAt compiles a base path's routes when they are first asked for, since most are never used.
func icebergAt(gateway *proxy.Gateway, base string, authenticate proxy.Authenticator) http.Handler {
	router := sync.OnceValue(func() http.Handler { return iceberg.Router(gateway, base, authenticate) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { router().ServeHTTP(w, r) })
}

func below(prefix string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, prefix) }
}

func at(path string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.URL.Path == path }
}
