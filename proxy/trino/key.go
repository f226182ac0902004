package trino

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"bergwarden/internal/catalog"
	"bergwarden/internal/config"
	"bergwarden/internal/fault"
	"bergwarden/proxy"
	"bergwarden/proxy/iceberg"
	"bergwarden/proxy/oauth"
)

// A key written into a mask would be in every EXPLAIN. So the mask reads it, as
// the query runs, from a property of the one table in a catalog of its own,
// which this file serves and which no user is allowed into.

const (
	keySchema       = "masks"
	keyTable        = "key"
	keyReaderPrefix = "bergwarden-key-reader-"
)

func hashKey(cfg *config.Config) string {
	if !cfg.Trino.HashKey.IsZero() {
		return cfg.Trino.HashKey.Reveal()
	}
	return hex.EncodeToString(cfg.Identity.SigningKey.Derive("hash mask", "")[0])
}

// keyReader is the user whose rights a mask has. Nobody may run a query as it.
func keyReader(cfg *config.Config) string {
	return fmt.Sprintf("%s%.8x", keyReaderPrefix, sha256.Sum256([]byte("key reader "+hashKey(cfg))))
}

// asksAsKeyReader spares other users the deriving of that name, which a listing would take for each entry.
func (c *call) asksAsKeyReader() bool {
	return strings.HasPrefix(c.user, keyReaderPrefix) && c.user == keyReader(c.Config)
}

// maskNeeds reports whether the key reader is asked what Trino asks of a mask's identity: may it read the key, and the
// masked column? It gets no row of a governed table all the same, and a view that is forged to run as it gets nothing.
func (c *call) maskNeeds() bool {
	trino, asked := c.Config.Trino, c.Resource.place().Catalog
	return (c.Operation == "AccessCatalog" || c.Operation == "SelectFromColumns") && (asked == trino.KeyCatalog || trino.Catalogs[asked] != "")
}

func keySQL(cfg *config.Config) string {
	return fmt.Sprintf(`(SELECT to_utf8("value") FROM %s WHERE "key" = 'key')`,
		quoteName(cfg.Trino.KeyCatalog, keySchema, keyTable+"$properties"))
}

var keyDialect = &proxy.Dialect{Name: "trino-key", Authenticate: authenticateTrino, Refuse: iceberg.Refuse}

func authenticateTrino(ctx context.Context, c *proxy.Call) (*catalog.Principal, error) {
	if err := checkPeer(c); err != nil {
		return nil, err
	}
	principal, err := proxy.Bearer(ctx, c)
	if err == nil && principal.Name != "client:"+c.Config.Trino.Client {
		return nil, deny("only trino.client may read the hash key")
	}
	return principal, err
}

func keyCatalogRouter(gateway *proxy.Gateway) *proxy.Router {
	router := gateway.Router(keyDialect)
	router.Path(oauth.Path).Handler(oauth.Handler(gateway))
	get := func(path, operation string, body func(*proxy.Call) (string, error)) {
		router.Path(path).Methods(http.MethodGet).Handler(gateway.Handler(keyDialect, operation,
			func(_ context.Context, c *proxy.Call) (*proxy.Request, error) {
				c.Record.Action = catalog.Action("trino." + operation)
				text, err := body(c)
				return proxy.Answer(&proxy.Reply{Status: http.StatusOK, Body: [][]byte{[]byte(text)}, Credential: true}), err
			}))
	}
	get("/v1/config", "getConfig", func(*proxy.Call) (string, error) { return keyCatalogConfig, nil })
	get("/v1/namespaces/{namespace}/tables/{table}", "loadKey", keyTableReply)
	return router
}

const keyCatalogConfig = `{"defaults":{},"overrides":{},"endpoints":["GET /v1/{prefix}/namespaces/{namespace}/tables/{table}"]}`

// The table has no snapshot, so nothing ever looks at its location.
const keyTableFormat = `{"metadata-location":"s3://bergwarden/key/0.metadata.json","metadata":{"format-version":2,
"table-uuid":"00000000-0000-4000-8000-000000000000","location":"s3://bergwarden/key","last-sequence-number":0,"last-updated-ms":0,
"last-column-id":1,"current-schema-id":0,"schemas":[{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"unused","type":"int","required":false}]}],
"default-spec-id":0,"partition-specs":[{"spec-id":0,"fields":[]}],"last-partition-id":999,
"default-sort-order-id":0,"sort-orders":[{"order-id":0,"fields":[]}],"properties":{"key":%s}}}`

func keyTableReply(c *proxy.Call) (string, error) {
	if c.Path["namespace"] != keySchema || c.Path["table"] != keyTable {
		return "", fault.Missing(catalog.Object{Kind: catalog.KindTable, Link: c.Config.Trino.KeyCatalog, Name: "of that name"})
	}
	key, err := jsontext.AppendQuote(nil, hashKey(c.Config))
	return fmt.Sprintf(keyTableFormat, key), err
}
