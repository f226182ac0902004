package upstreams_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/fault"
	"bergwarden/internal/gzipped"
	"bergwarden/internal/standin/flaky"
	"bergwarden/internal/standin/hosted"
	"bergwarden/internal/standin/restcatalog"
	"bergwarden/tests/linksuite"
	"bergwarden/upstreams"
)

var orders = linksuite.Table("gold.orders")

// rigOn links to a service that holds gold.orders. Its first call has been made.
func rigOn(t *testing.T, service *hosted.Service) *linksuite.Rig {
	service.SeedTable(restcatalog.ID("gold.orders"), restcatalog.Table{})
	r := linksuite.NewRig(t, service, service.Link)
	r.Current(orders)
	r.Network.Seen()
	return r
}

func load(t *testing.T, link *upstreams.Link) error {
	_, err := link.Load(t.Context(), orders, upstreams.LoadOptions{})
	return err
}

func always(r *linksuite.Rig, failure flaky.Fault) {
	r.Network.Choose(func(*http.Request) flaky.Fault { return failure })
}

func icebergError(status int, name string) flaky.Fault {
	return flaky.Answer(status, `{"error": {"message": "at https://10.1.2.3/secret", "type": "`+name+`"}}`)
}

func TestReadsAreRetriedAndChangesAreNot(t *testing.T) {
	t.Parallel()
	r, unavailable := rigOn(t, hosted.R2(lake)), flaky.Answer(http.StatusServiceUnavailable, "")
	r.Network.Next(http.MethodGet, unavailable, flaky.Truncate)
	require.NoError(t, load(t, r.Link))
	require.Len(t, r.Network.Seen(), 3)

	r.Network.Next(http.MethodDelete, unavailable)
	err := r.Drop(t.Context(), orders, false)
	require.Zero(t, linksuite.RequireFault(t, fault.Upstream, err).RetryAfter)
	require.Len(t, r.Network.Seen(), 1)

	always(r, flaky.Answer(http.StatusTooManyRequests, "", "Retry-After", "30"))
	require.Equal(t, 30*time.Second, linksuite.RequireFault(t, fault.Throttled, load(t, r.Link)).RetryAfter)
	require.Len(t, r.Network.Seen(), 1, "a long wait is the engine's to make")
}

func TestEveryForeignErrorBecomesAnIcebergOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer flaky.Fault
		want   fault.Kind
	}{
		"Glue's 200":           {flaky.Answer(http.StatusOK, `{"Output":{"__type":"com.amazon.coral.service#UnknownOperationException"},"Version":"1.0"}`), fault.Unsupported},
		"AWS's throttling":     {flaky.Answer(http.StatusBadRequest, `{"message":"Rate exceeded"}`, "X-Amzn-Errortype", "ThrottlingException:http://x/"), fault.Throttled},
		"AWS's XML":            {flaky.Answer(http.StatusForbidden, `<Error><Code>AccessDenied</Code><Message>no</Message></Error>`), fault.Forbidden},
		"Databricks' limit":    {flaky.Answer(http.StatusBadRequest, `{"error_code": "REQUEST_LIMIT_EXCEEDED", "message": "slow"}`), fault.Throttled},
		"Google's quota":       {flaky.Answer(http.StatusTooManyRequests, `{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED"}}`), fault.Throttled},
		"a sign-in redirect":   {flaky.Answer(http.StatusSeeOther, "", "Location", "/login.html"), fault.Upstream},
		"a web page":           {flaky.Answer(http.StatusOK, "<html>"), fault.Upstream},
		"an empty 200":         {flaky.Answer(http.StatusOK, ""), fault.Upstream},
		"a 304 nobody wanted":  {flaky.Answer(http.StatusNotModified, ""), fault.Upstream},
		"Polaris's lost store": {icebergError(http.StatusNotFound, "FileIOUnknownHostException"), fault.Upstream},
		"a server's failure":   {icebergError(http.StatusInternalServerError, "NullPointerException"), fault.Upstream},
		"a bad request":        {icebergError(http.StatusBadRequest, "ValidationException"), fault.BadRequest},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service := hosted.Polaris(lake)
			r := linksuite.NewRig(t, service, service.Link)
			r.Namespace()
			r.Network.Next(http.MethodGet, slices.Repeat([]flaky.Fault{c.answer}, 3)...)
			require.NotContains(t, linksuite.RequireFault(t, c.want, load(t, r.Link)).Message, "10.1.2.3")
		})
	}
}

func TestTheBreakerOpensForAnOutageAndNotForOneBrokenTable(t *testing.T) {
	t.Parallel()
	r := rigOn(t, hosted.Polaris(lake))
	// A long Retry-After spares the test the retries.
	failing := func(body string) {
		always(r, flaky.Answer(http.StatusServiceUnavailable, body, "Retry-After", "5"))
		for range 10 {
			require.Error(t, load(t, r.Link))
		}
	}
	failing(`{"error": {"message": "cannot read the metadata", "type": "RuntimeIOException", "code": 503}}`)
	require.Len(t, r.Network.Seen(), 10)
	require.Equal(t, upstreams.Up, r.Health().State)

	failing("<html>")
	require.Eventually(t, func() bool { return strings.Contains(load(t, r.Link).Error(), "was not called") }, time.Minute, time.Millisecond)
	require.Equal(t, upstreams.Down, r.Health().State)
	r.Network.Choose(nil)
	require.Eventually(t, func() bool { return load(t, r.Link) == nil }, time.Minute, 50*time.Millisecond)
	require.Equal(t, upstreams.Up, r.Health().State)
}

func TestAListingThatNeverEndsIsRefused(t *testing.T) {
	t.Parallel()
	r := rigOn(t, hosted.R2(lake))
	always(r, flaky.Answer(http.StatusOK, `{"identifiers": [], "next-page-token": "again"}`))
	_, _, err := r.List(t.Context(), orders.Kind, orders.Namespace, upstreams.Page{})
	require.ErrorContains(t, err, "does not end")

	r.Network.Next(http.MethodGet, flaky.Answer(http.StatusOK, `{"identifiers": null, "next-page-token": "2"}`),
		flaky.Answer(http.StatusOK, `{"identifiers": [{"namespace": ["gold"], "name": "last"}], "next-page-token": null}`))
	names, _, err := r.List(t.Context(), orders.Kind, orders.Namespace, upstreams.Page{})
	require.NoError(t, err)
	require.Equal(t, []string{"last"}, names, "an empty page is not the end")

	r.Network.Next(http.MethodGet, flaky.Answer(http.StatusOK, `{"identifiers": [{"name": "a"}, {"name": ""}, {"name": "b"}], "next-page-token": "2"}`),
		flaky.Answer(http.StatusOK, `{"identifiers": [{"name": "b"}, {"name": "c"}], "namespaces": [["gold", "no table"]]}`), flaky.Answer(http.StatusOK, `null`))
	names, _, err = r.List(t.Context(), orders.Kind, orders.Namespace, upstreams.Page{})
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b", "c"}, names, "pages may overlap")
	_, _, err = r.List(t.Context(), orders.Kind, orders.Namespace, upstreams.Page{})
	require.ErrorContains(t, err, "not what an Iceberg REST catalog sends", "null is no empty listing")

	always(r, flaky.Answer(http.StatusOK, `{"identifiers": [{"namespace": ["name"], "name": "a\"\u00e9\ud83d\ude00"}, ["gold", "f"]]}`))
	names, _, err = r.List(t.Context(), orders.Kind, orders.Namespace, upstreams.Page{})
	require.NoError(t, err)
	require.Equal(t, []string{`a"é😀`, "f"}, names)
	for _, broken := range []string{`[{"name": 1}]`, `["a"]`, `[{"name": "a", "name": "b"}]`, `[{"name": "a"}`, `{}`} {
		always(r, flaky.Answer(http.StatusOK, `{"identifiers": `+broken+`}`))
		_, _, err = r.List(t.Context(), orders.Kind, orders.Namespace, upstreams.Page{})
		require.ErrorContains(t, err, "not what an Iceberg REST catalog sends", broken)
	}
}

func TestNamesThatDecodeAlikeStayApartOnAFaithfulUpstream(t *testing.T) {
	t.Parallel()
	service := hosted.R2(lake)
	r := rigOn(t, service)
	names := []string{"a b.c d", "a b.c+d", "a+b.c d", "a+b.c%20d"}
	for _, name := range names {
		service.SeedTable(restcatalog.ID(name), restcatalog.Table{Properties: map[string]string{"is": name}})
	}
	for _, name := range names {
		require.Equal(t, name, r.Current(linksuite.Table(name)).Facts.Properties["is"])
	}
}

func TestANameThatUnityCouldUnquoteNeverReachesIt(t *testing.T) {
	t.Parallel()
	r := rigOn(t, hosted.Databricks(lake))
	for _, name := range []string{"gold.`orders`", "`gold`.orders"} {
		_, err := r.Load(t.Context(), linksuite.Table(name), upstreams.LoadOptions{})
		linksuite.RequireFault(t, fault.NotFound, err)
	}
	require.Empty(t, r.Network.Seen())
}

func TestTheUpstreamsOwnSeparatorIsUsed(t *testing.T) {
	t.Parallel()
	r := linksuite.NewRig(t, restcatalog.New(restcatalog.Options{Overrides: map[string]string{"namespace-separator": "%2E"}}), plainLink)
	require.Error(t, load(t, r.Link))
	r.Network.Seen()
	nested := linksuite.Table("gold.eu.orders")
	_, _ = r.Load(t.Context(), nested, upstreams.LoadOptions{})
	_, _, _ = r.Namespaces(t.Context(), nested.Namespace, upstreams.Page{})
	require.Equal(t, []string{"GET /v1/namespaces/gold%2Eeu/tables/orders", "GET /v1/namespaces?parent=gold.eu"}, r.Network.Seen())
}

func TestACommitPastTheUpstreamsLimitIsAPlainRefusal(t *testing.T) {
	t.Parallel()
	r := rigOn(t, hosted.Lakekeeper(lake))
	_, err := r.Send(orders, r.Current(orders), `{"updates": [{"action": "set-properties", "updates": {"notes": "`+strings.Repeat("n", 2<<20)+`"}}]}`)
	linksuite.RequireFault(t, fault.TooLarge, err)
}

func TestAGlueTableThatIsNotIcebergIsMissing(t *testing.T) {
	t.Parallel()
	service := hosted.Glue(lake)
	r := rigOn(t, service)
	service.Set(restcatalog.ID("gold.orders"), hosted.Traits{NotIceberg: true})
	require.Equal(t, fault.Missing(orders), load(t, r.Link))
}

func TestNoNameEverReachesAnotherTable(t *testing.T) {
	t.Parallel()
	random, pieces := rand.New(rand.NewPCG(3, 4)), []string{"a", " ", "+", "%20", "%2B", "%25", "%", "/", "%2F"}
	for _, service := range []*hosted.Service{hosted.R2(lake), hosted.Polaris(lake), hosted.Lakekeeper(lake)} {
		r, names := rigOn(t, service), make([]string, 80)
		for i := range names {
			names[i] = "t" + pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] + "t"
			service.SeedTable(restcatalog.ID("gold."+names[i]), restcatalog.Table{Properties: map[string]string{"is": names[i]}})
		}
		served := 0
		for _, name := range names {
			if reply, err := r.Load(t.Context(), linksuite.Table("gold."+name), upstreams.LoadOptions{}); err == nil {
				require.Equal(t, name, reply.Metadata.Facts.Properties["is"])
				served++
			}
		}
		require.Positive(t, served)
	}
}

func TestACompressedReplyIsReadAndADamagedOneIsNot(t *testing.T) {
	t.Parallel()
	r := rigOn(t, hosted.R2(lake))
	for _, damage := range []byte{0, 1} {
		always(r, func(w http.ResponseWriter, asked *http.Request, deliver func() *httptest.ResponseRecorder) {
			assert.Equal(t, "gzip", asked.Header.Get("Accept-Encoding"))
			zipped := slices.Concat(gzipped.Join([][]byte{deliver().Body.Bytes()}, gzipped.Bulk{})...)
			zipped[len(zipped)-8] ^= damage
			flaky.Answer(http.StatusOK, string(zipped), "Content-Encoding", "gzip")(w, asked, nil)
		})
		require.Equal(t, damage != 0, load(t, r.Link) != nil)
	}
}

func TestALoadInPassingLeavesTheCacheAsItWas(t *testing.T) {
	t.Parallel()
	service := hosted.R2(lake)
	service.SeedTable(restcatalog.ID("gold.other"), restcatalog.Table{})
	r, other := rigOn(t, service), linksuite.Table("gold.other")
	passing, err := r.Load(t.Context(), other, upstreams.LoadOptions{InPassing: true})
	require.NoError(t, err)
	kept := r.Current(other)
	require.NotSame(t, passing.Metadata, kept)
	require.Same(t, kept, r.Current(other))
}

func TestAReplyWithTheSameMetadataAndNewRestrictionsIsNoRepeat(t *testing.T) {
	t.Parallel()
	r := rigOn(t, hosted.R2(lake))
	const plain, restrictions = `{"metadata":{"location":"s3://lake/t"},"config":{}}`, `"read-restrictions":{"required-row-filter":false},`
	for _, member := range []string{`"metadata"`, `"config"`} {
		for _, body := range []string{plain, plain, strings.Replace(plain, member, restrictions+member, 1)} {
			always(r, flaky.Answer(http.StatusOK, body))
			reply, err := r.Load(t.Context(), orders, upstreams.LoadOptions{})
			require.NoError(t, err)
			require.Equal(t, body != plain, reply.ReadRestrictions != nil, body)
		}
	}
}
