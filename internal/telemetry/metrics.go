package telemetry

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

var (
	_, _ = otel.Meter(scope).Int64ObservableCounter("bergwarden.requests",
		metric.WithDescription("Requests answered."), metric.WithInt64Callback(observeRequests))
	totalTime, _ = otel.Meter(scope).Float64Histogram("bergwarden.request.duration", metric.WithUnit("s"),
		metric.WithDescription("Time to answer a request."),
		metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30))
	ownTime, _ = otel.Meter(scope).Float64Histogram("bergwarden.request.own_duration", metric.WithUnit("s"),
		metric.WithDescription("Time to answer a request, less the time spent waiting for other services."),
		metric.WithExplicitBucketBoundaries(.00005, .0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .5, 2.5))
)

type outcome struct {
	dialect, operation string
	status             int
	allowed            bool
}

// series is made once for each outcome: sorting and hashing its labels costs more than the measurement.
type series struct {
	requests   atomic.Int64
	timeLabels []metric.RecordOption
}

var seriesByOutcome sync.Map

func measure(ctx context.Context, of outcome, total, own time.Duration) {
	known, ok := seriesByOutcome.Load(of)
	if !ok {
		known, _ = seriesByOutcome.LoadOrStore(of, &series{timeLabels: []metric.RecordOption{metric.WithAttributes(of.route()...)}})
	}
	series := known.(*series)
	series.requests.Add(1)
	measured := timing{series, total, own}
	if trace.SpanContextFromContext(ctx).IsSampled() {
		// It may become an exemplar.
		measured.record(ctx)
		return
	}
	backlog.Lock()
	defer backlog.Unlock()
	if backlog.timings = append(backlog.timings, measured); len(backlog.timings) == backlogSize {
		clearBacklog()
	}
}

type timing struct {
	series     *series
	total, own time.Duration
}

func (t timing) record(ctx context.Context) {
	totalTime.Record(ctx, t.total.Seconds(), t.series.timeLabels...)
	ownTime.Record(ctx, t.own.Seconds(), t.series.timeLabels...)
}

// backlog holds timings until there are many or someone looks. Taken in a row, each costs the SDK far less.
var backlog struct {
	sync.Mutex
	timings []timing
}

const backlogSize = 128

func clearBacklog() {
	for _, measured := range backlog.timings {
		measured.record(context.Background())
	}
	backlog.timings = backlog.timings[:0]
}

func (o outcome) route() []attribute.KeyValue {
	return []attribute.KeyValue{attribute.String("dialect", o.dialect), attribute.String("operation", o.operation)}
}

// observeRequests runs before the histograms are read.
func observeRequests(_ context.Context, observer metric.Int64Observer) error {
	backlog.Lock()
	clearBacklog()
	backlog.Unlock()
	for key, value := range seriesByOutcome.Range {
		of := key.(outcome)
		labels := append(of.route(), attribute.Int("status", of.status), attribute.Bool("allowed", of.allowed))
		observer.Observe(value.(*series).requests.Load(), metric.WithAttributes(labels...))
	}
	return nil
}
