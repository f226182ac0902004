package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/rest"
	"bergwarden/internal/standin/flaky"
	"bergwarden/internal/standin/hosted"
	"bergwarden/internal/standin/restcatalog"
	"bergwarden/tests/harness"
	"bergwarden/tests/linksuite"
)

// flakyBed is the table gold.orders beyond a network that a test can break.
type flakyBed struct {
	*harness.Proxy
	catalog *restcatalog.Catalog
	network *flaky.Network
	admin   harness.Client
}

func newFlakyBed(t *testing.T, keys string) *flakyBed {
	catalog := restcatalog.New(restcatalog.Options{})
	return newFlakyBedOn(t, catalog, catalog, func(url string) string { return "uri: " + url + ", " + keys })
}

func newFlakyBedOn(t *testing.T, catalog *restcatalog.Catalog, server http.Handler, link func(url string) string) *flakyBed {
	b := &flakyBed{catalog: catalog, network: flaky.New(server)}
	catalog.SeedTable(restcatalog.ID("gold.orders"), restcatalog.Table{})
	b.Proxy = harness.Start(t, harness.Setup{
		Config: "links: {sales: {timeout: 5s, " + link(harness.Serve(t, b.network)) + "}}",
		Access: "roles: {owner: {members: [client:admin], grants: {link sales: [ALL]}},\n" +
			"  maker: {members: [client:etl], grants: {link sales: [USAGE], namespace sales.gold: [USAGE, CREATE]}},\n" +
			"  masked: {members: [client:notebook], grants: {link sales: [USAGE], namespace sales.gold: [USAGE, CREATE, SELECT]}}}\n" +
			"protected: {table sales.gold.secret: {row_filter: {id: [1]}, roles: [masked]}}",
	})
	b.admin = b.As("admin")
	return b
}

func metadataIn(reply harness.Response) []byte {
	var body struct {
		Metadata jsontext.Value `json:"metadata"`
	}
	reply.Into(&body)
	return body.Metadata
}

func (b *flakyBed) appending(id int64) string {
	return linksuite.Append(metadataIn(b.admin.Get(salesOrders)), id)
}

func (b *flakyBed) snapshots(table string) (ids []int64) {
	if stored, exists := b.catalog.Lookup(restcatalog.ID(table)); exists {
		for _, snapshot := range stored.Table.Snapshots() {
			ids = append(ids, snapshot.SnapshotID)
		}
	}
	return ids
}

func TestACommitWhoseAnswerIsLostIsASuccess(t *testing.T) {
	t.Parallel()
	b := newFlakyBed(t, "commit_timeout: 2s")
	var want []int64
	for _, loss := range []flaky.Fault{flaky.Drop, flaky.Hang, flaky.Answer(http.StatusGatewayTimeout, ""), flaky.Answer(http.StatusConflict, "")} {
		id := linksuite.NewSnapshotID()
		b.network.Next(http.MethodPost, flaky.AfterDelivery(loss))
		require.Equal(t, id, b.admin.Post(salesOrders, b.appending(id)).Loaded().Metadata.CurrentSnapshotID)
		want = append(want, id)
	}
	require.Equal(t, want, b.snapshots("gold.orders"))
	require.Len(t, b.catalog.Requests(rest.UpdateTable), len(want))
}

func TestACommitInDoubtIsNeverCalledFailed(t *testing.T) {
	t.Parallel()
	b := newFlakyBed(t, "")
	commit := b.appending(linksuite.NewSnapshotID())
	b.network.Next(http.MethodPost, flaky.Answer(http.StatusServiceUnavailable, "", "Retry-After", "1"))
	answer := b.admin.Post(salesOrders, commit)
	require.Equal(t, "CommitStateUnknownException", answer.Refusal(http.StatusInternalServerError).Type)
	require.Empty(t, answer.Header.Get("Retry-After"))
}

func TestTheSameCommitTwiceIsOneSnapshotAndTwoSuccesses(t *testing.T) {
	b, id := newFlakyBed(t, ""), linksuite.NewSnapshotID()
	commit, rival := b.appending(id), b.appending(linksuite.NewSnapshotID())
	b.admin.Post(salesOrders, commit).Want(http.StatusOK)
	b.admin.Post(salesOrders, commit).Want(http.StatusOK)
	require.Equal(t, []int64{id}, b.snapshots("gold.orders"))

	b.catalog.Append(restcatalog.ID("gold.orders"))
	b.admin.Post(salesOrders, commit).Want(http.StatusOK)
	b.admin.Post("/v1/sales/transactions/commit", `{"table-changes": [{"identifier": `+identifierJSON("gold", "orders")+","+commit[1:]+`]}`).Want(http.StatusNoContent)
	require.Equal(t, "CommitFailedException", b.admin.Post(salesOrders, rival).Refusal(http.StatusConflict).Type)
	require.Len(t, b.catalog.Requests(rest.UpdateTable, rest.CommitTransaction), 1)
}

func TestAResentTransactionIsNotCalledFailedForAPartThatWasUndone(t *testing.T) {
	b := newFlakyBed(t, "")
	b.catalog.SeedTable(restcatalog.ID("gold.notes"), restcatalog.Table{})
	transaction := `{"table-changes": [{"identifier": ` + identifierJSON("gold", "notes") + `,
		"requirements": [{"type": "assert-current-schema-id", "current-schema-id": 0}],
		"updates": [` + schemaUpdate(idColumn) + `, {"action": "set-properties", "updates": {"a": "b"}}]},
		{"identifier": ` + identifierJSON("gold", "orders") + "," + b.appending(linksuite.NewSnapshotID())[1:] + `]}`
	b.admin.Post("/v1/sales/transactions/commit", transaction).Want(http.StatusNoContent)
	b.admin.Post("/v1/sales/namespaces/gold/tables/notes", withUpdates(`{"action": "remove-properties", "removals": ["a"]}`)).Want(http.StatusOK)
	answer := b.admin.Post("/v1/sales/transactions/commit", transaction)
	require.Equal(t, "CommitStateUnknownException", answer.Refusal(http.StatusInternalServerError).Type)
}

func TestPassingForAResentCreateShowsNoMoreThanALoadWould(t *testing.T) {
	b := newFlakyBed(t, "")
	const tables = "/v1/sales/namespaces/gold/tables"
	commit := linksuite.EndStaging(metadataIn(b.admin.Post(tables, newTableJSON("secret", true))), linksuite.NewSnapshotID())
	for range 2 {
		b.admin.Post(tables+"/secret", commit).Want(http.StatusOK)
	}
	for _, client := range []string{"etl", "notebook"} {
		answer := b.As(client).Post(tables+"/secret", commit)
		require.Equal(t, "CommitStateUnknownException", answer.Refusal(http.StatusInternalServerError).Type, client)
		require.NotContains(t, answer.Body, "s3://")
	}
}

func TestAClientThatDeletesItsFilesOnA503GetsNoneForACommit(t *testing.T) {
	t.Parallel()
	b := newFlakyBed(t, "")
	commit := b.appending(linksuite.NewSnapshotID())
	b.network.Choose(func(*http.Request) flaky.Fault { return flaky.Answer(http.StatusServiceUnavailable, "") })
	for version, want := range map[string]int{"1.5.2": http.StatusBadGateway, "1.9.2": http.StatusBadGateway, "1.10.0": http.StatusServiceUnavailable} {
		java := b.admin.With("X-Client-Version", "Apache Iceberg "+version+" (commit 0123abc)")
		java.Post(salesOrders, commit).Refusal(want)
		java.Get(salesOrders).Refusal(http.StatusServiceUnavailable)
	}
}

func TestAStagedCreateThatLandsBehindA503IsASuccess(t *testing.T) {
	for kind, service := range map[string]*hosted.Service{
		"polaris": hosted.Polaris("s3://lake"), "glue": hosted.Glue("s3://lake"), "s3tables": hosted.S3Tables("s3://lake"),
	} {
		t.Run(kind, func(t *testing.T) {
			b := newFlakyBedOn(t, service.Catalog, service, func(url string) string { return service.Link(url) + `, storage: {locations: ["s3://lake/"]}` })
			const tables = "/v1/sales/namespaces/gold/tables"
			id := linksuite.NewSnapshotID()
			commit := linksuite.EndStaging(metadataIn(b.admin.Post(tables, newTableJSON("summary", true))), id)
			require.Equal(t, []string{"gold.orders"}, tablesIn(b.admin, "sales", "gold"))
			b.network.Choose(func(r *http.Request) flaky.Fault {
				if r.Method != http.MethodPost {
					return nil
				}
				return flaky.AfterDelivery(flaky.Answer(http.StatusServiceUnavailable, ""))
			})
			for range 2 {
				require.Equal(t, id, b.admin.Post(tables+"/summary", commit).Loaded().Metadata.CurrentSnapshotID)
			}
			require.Equal(t, []int64{id}, b.snapshots("gold.summary"))
		})
	}
}

// The commit that a half-made table names is not guarded again, so only the proxy may name one.
func TestNoCallerMarksATableAsHalfMade(t *testing.T) {
	glue := hosted.Glue("s3://lake")
	b := newFlakyBedOn(t, glue.Catalog, glue, func(url string) string { return glue.Link(url) + `, storage: {locations: ["s3://lake/"]}` })
	const tables = "/v1/sales/namespaces/gold/tables"
	commit := linksuite.EndStaging(metadataIn(b.admin.Post(tables, newTableJSON("summary", true))), linksuite.NewSnapshotID())
	b.network.Next(http.MethodPost, nil, flaky.Drop, flaky.Drop)
	b.admin.Post(tables+"/summary", commit).Refusal(http.StatusInternalServerError)
	b.network.Choose(nil)
	mark := b.admin.Get(tables + "/summary").Loaded().Metadata.Properties["bergwarden.staged"]
	require.NotEmpty(t, mark)

	marked := `{"bergwarden.staged": "` + mark + `"}`
	b.admin.Post(tables, `{"properties": `+marked+`, `+newTableJSON("other", false)[1:]).Refusal(http.StatusBadRequest, "the proxy's own")
	b.admin.Post(salesOrders, withUpdates(`{"action": "set-properties", "updates": `+marked+`}`)).Refusal(http.StatusBadRequest, "the proxy's own")
	b.admin.Post(tables+"/summary", commit).Want(http.StatusOK)
}

func TestACommitOutlivesItsCaller(t *testing.T) {
	b, id := newFlakyBed(t, ""), linksuite.NewSnapshotID()
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.URL()+salesOrders, strings.NewReader(b.appending(id)))
	require.NoError(t, err)
	request.Header = b.admin.Header
	gone := make(chan struct{})
	b.network.Next(http.MethodPost, func(w http.ResponseWriter, r *http.Request, deliver func() *httptest.ResponseRecorder) {
		hangUp()
		<-gone
		// A proxy that passed the hang-up on would have closed this connection by now.
		select {
		case <-r.Context().Done():
		case <-time.After(200 * time.Millisecond):
			flaky.Relay(w, deliver())
		}
	})
	_, err = http.DefaultClient.Do(request) //nolint:bodyclose // There is no response.
	require.ErrorIs(t, err, context.Canceled)
	close(gone)
	require.Eventually(t, func() bool { return strings.Contains(b.AuditText(), "table.commit") }, harness.Patience, 5*time.Millisecond)
	require.Equal(t, http.StatusOK, b.LastAudit().Status)
	require.Equal(t, []int64{id}, b.snapshots("gold.orders"))
}

func TestASnapshotIDKeepsEveryDigit(t *testing.T) {
	const id = 9007199254740993
	b := newFlakyBed(t, "")
	require.EqualValues(t, id, b.admin.Post(salesOrders, b.appending(id)).Loaded().Metadata.CurrentSnapshotID)
	b.admin.Post(salesOrders, b.appending(id+2)).Want(http.StatusOK)
	require.Equal(t, []int64{id, id + 2}, b.snapshots("gold.orders"))
	require.Contains(t, string(b.catalog.Requests(rest.UpdateTable)[1].Body), fmt.Sprintf(`"ref":"main","snapshot-id":%d}`, id))
}
