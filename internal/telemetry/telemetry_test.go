package telemetry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func request(header ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/v1/config", nil)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	return r
}

func TestNothingIsExportedUnlessAsked(t *testing.T) {
	for want, settings := range map[string][]map[string]string{
		"none": {
			{},
			{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "http://127.0.0.1:1"},
			{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1", "OTEL_TRACES_EXPORTER": "none"},
			{"OTEL_TRACES_EXPORTER": "otlp", "OTEL_SDK_DISABLED": "TRUE"},
		},
		"otlp": {
			{"OTEL_TRACES_EXPORTER": "otlp"},
			{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1"},
			{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:1"},
		},
	} {
		for _, env := range settings {
			t.Run(want, func(t *testing.T) {
				for name, value := range env {
					t.Setenv(name, value)
				}
				require.Equal(t, want, exporter("TRACES"), env)
			})
		}
	}
}

func begin(r *http.Request, operation string) (context.Context, *Request) {
	measured := new(Request)
	return measured.Begin(r, time.Now(), "test", operation), measured
}

func TestCallersTraceGoesOnWithTracingOff(t *testing.T) {
	ctx, measured := begin(request("traceparent", traceparent, "tracestate", "vendor=1", "baggage", "who=me"), "load")
	ctx, _ = Step(ctx, "forward")
	outbound := http.Header{}
	Inject(ctx, outbound)
	require.Equal(t, http.Header{"Traceparent": {traceparent}, "Tracestate": {"vendor=1"}}, outbound)
	require.Equal(t, "4bf92f3577b34da6a3ce929d0e0e4736", measured.TraceID())

	ctx, measured = begin(request("traceparent", "not one"), "load")
	clear(outbound)
	Inject(ctx, outbound)
	require.Empty(t, outbound)
	require.Empty(t, measured.TraceID())
}

func TestStepIsFreeWithTracingOff(t *testing.T) {
	ctx, _ := begin(request("traceparent", traceparent), "load")
	require.Zero(t, testing.AllocsPerRun(100, func() {
		_, span := Step(ctx, "decide")
		span.End()
		Waited(ctx, time.Millisecond)
	}))
}

var installed struct {
	sync.Once
	*Telemetry
}

func setUp(t testing.TB) *Telemetry {
	installed.Do(func() {
		var err error
		installed.Telemetry, err = Setup(t.Context(), "1.2.3")
		require.NoError(t, err)
	})
	return installed.Telemetry
}

func TestMetricsKeepWaitingApart(t *testing.T) {
	metrics := setUp(t).Metrics()
	ctx, measured := begin(request(), "wait")
	Waited(ctx, time.Hour)
	measured.End(http.StatusForbidden, false)

	scraped := httptest.NewRecorder()
	metrics.ServeHTTP(scraped, request())
	require.Contains(t, scraped.Body.String(), `bergwarden_requests_total{allowed="false",dialect="test",operation="wait",status="403"} `)
	require.Contains(t, scraped.Body.String(), `bergwarden_request_own_duration_seconds_sum{dialect="test",operation="wait"} 0`+"\n")
	require.NotContains(t, scraped.Body.String(), `bergwarden_request_duration_seconds_sum{dialect="test",operation="wait"} 0`+"\n")
	require.Contains(t, scraped.Body.String(), `service_version="1.2.3"`)
}

func TestUnknownExporterIsAnError(t *testing.T) {
	t.Setenv("OTEL_METRICS_EXPORTER", "pigeon")
	_, err := Setup(t.Context(), "")
	require.ErrorContains(t, err, "set up metrics from the OTEL_ variables")
}

func BenchmarkRequest(b *testing.B) {
	setUp(b)
	r := request()
	b.ReportAllocs()
	for b.Loop() {
		_, measured := begin(r, "load")
		measured.End(http.StatusOK, true)
	}
}
