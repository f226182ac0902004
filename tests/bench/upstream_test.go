//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"bergwarden/tests/harness"
)

const drivenNamespace = "gold"

// shape is how the upstream behaves.
type shape struct {
	// size is about the bytes of a driven table's metadata.
	size int
	// etags has loads answer If-None-Match. restless changes a table's metadata, and a property, on every load.
	etags, restless bool
	// rewritten changes its oldest snapshot too, so that all of it must be read again.
	rewritten bool
	// listed are the sizes of more namespaces, by name.
	listed map[string]int
}

// upstream is a catalog that does next to no work, so that a subject's shows. A commit only makes a new version.
// Connections that change a table must have one each.
type upstream struct {
	shape
	url, address string
	tables       sync.Map
	listings     map[string][]byte
}

func newUpstream(t testing.TB, of shape) *upstream {
	u := &upstream{shape: of, listings: map[string][]byte{drivenNamespace: listing(drivenNamespace, of.connections())}}
	namespaces := fmt.Sprintf("[%q]", drivenNamespace)
	for name, tables := range of.listed {
		u.listings[name], namespaces = listing(name, tables), fmt.Sprintf("%s,[%q]", namespaces, name)
	}
	const namespace = "/v1/sales/namespaces/{namespace}"
	routes := http.NewServeMux()
	answer := func(pattern string, body func(*http.Request) []byte) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { send(w, body(r)) })
	}
	answer("GET /v1/config", func(*http.Request) []byte { return []byte(`{"defaults":{},"overrides":{"prefix":"sales"}}`) })
	answer("GET /v1/sales/namespaces", func(r *http.Request) []byte {
		if r.URL.Query().Has("parent") {
			return []byte(`{"namespaces":[]}`)
		}
		return []byte(`{"namespaces":[` + namespaces + `]}`)
	})
	answer("GET "+namespace+"/tables", func(r *http.Request) []byte { return u.listings[r.PathValue("namespace")] })
	answer("GET "+namespace, func(r *http.Request) []byte { return fmt.Appendf(nil, `{"namespace":[%q]}`, r.PathValue("namespace")) })
	answer("GET "+namespace+"/views", func(*http.Request) []byte { return listing("", 0) })
	answer("GET "+namespace+"/functions", func(*http.Request) []byte { return listing("", 0) })
	routes.HandleFunc("GET "+namespace+"/tables/{table}", u.load)
	routes.HandleFunc("POST "+namespace+"/tables/{table}", u.commit)
	routes.HandleFunc("POST /v1/sales/transactions/commit", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	u.url = harness.Serve(t, routes)
	u.address = strings.TrimPrefix(u.url, "http://")
	return u
}

// connections is how many callers drive a subject, each with a table of its own where tables change.
func (s shape) connections() int {
	if s.size > 1<<20 {
		return connections / 4
	}
	return connections
}

func (u *upstream) table(name string) *table {
	found, known := u.tables.Load(name)
	if !known {
		found, _ = u.tables.LoadOrStore(name, newTable(drivenNamespace, name, u.size))
	}
	return found.(*table)
}

func (u *upstream) load(w http.ResponseWriter, r *http.Request) {
	if namespace := r.PathValue("namespace"); namespace != drivenNamespace {
		// Only its beginning tells such a table from the first driven one, so any number of them fit in memory.
		own, alike := newTable(namespace, r.PathValue("table"), 0), u.table("t0")
		send(w, own.reply[:own.updated], alike.reply[alike.updated:], []byte("}"))
		return
	}
	table := u.table(r.PathValue("table"))
	if u.rewritten {
		table.change(table.updated, table.property, table.oldest)
	} else if u.restless {
		table.change(table.updated, table.property)
	}
	if u.etags {
		etag := strconv.Quote(strconv.Itoa(table.version))
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	send(w, table.reply, []byte("}"))
}

func (u *upstream) commit(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	table := u.table(r.PathValue("table"))
	table.change(table.updated)
	send(w, table.reply, []byte("}"))
}

func send(w http.ResponseWriter, pieces ...[]byte) {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	for _, piece := range pieces {
		_, _ = w.Write(piece)
	}
}

func listing(namespace string, tables int) []byte {
	entries := make([]string, tables)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"namespace":[%q],"name":"t%d"}`, namespace, i)
	}
	return []byte(`{"identifiers":[` + strings.Join(entries, ",") + `]}`)
}

func tablePath(table int) string {
	return fmt.Sprintf("/v1/sales/namespaces/%s/tables/t%d", drivenNamespace, table)
}
