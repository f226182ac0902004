//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"testing"

	"bergwarden/tests/harness"
	"bergwarden/tests/interop/peers"
)

const (
	small, medium, large = 5_000, 200_000, 10_000_000
	usualGrants          = 10_000
	// strangers are more callers than the proxy remembers tokens or decisions for, and fewer than it keeps credentials for.
	strangers = 9_000
)

var loadCases = []struct {
	name string
	shape
	// rate is the loads a second at which latency is taken.
	rate int
}{
	{"5 KB", shape{size: small}, 500},
	{"200 KB", shape{size: medium}, 250},
	{"10 MB", shape{size: large}, 25},
	{"10 MB, ETags", shape{size: large, etags: true}, 0},
	{"5 KB, cold", shape{size: small, restless: true}, 0},
	{"200 KB, cold", shape{size: medium, restless: true}, 0},
	{"200 KB, rewritten", shape{size: medium, restless: true, rewritten: true}, 0},
}

func TestLoadsBesidePeers(t *testing.T) {
	cpu := newFigures("loads", "CPU for a load", "Bergwarden", "bare", "nginx + OPA", "÷ bare", "÷ nginx + OPA")
	felt := newFigures("latency", "Load, subject", "a second", "added p50", "added p99", "peak memory")
	var groups []bars
	for _, scenario := range loadCases {
		t.Run(scenario.name, func(t *testing.T) {
			direct, drives := driveLoads(t, scenario.shape)
			ours, bare, gateway := drives[0].median().cpu, drives[1].median().cpu, drives[2].median().cpu
			cpu.row(scenario.name, short(ours), short(bare), short(gateway), ratio(ours, bare), ratio(ours, gateway))
			groups = append(groups, bars{scenario.name, []float64{float64(ours) / float64(bare), 1, float64(gateway) / float64(bare)}})
			if scenario.rate == 0 {
				return
			}
			took := latencies(t, scenario.rate, append(drives, direct)...)
			alone := took[len(drives)]
			for i, d := range drives {
				felt.row(scenario.name+", "+d.subject.name, fmt.Sprintf("%.0f", d.median().perSecond), short(took[i].p50-alone.p50), short(took[i].p99-alone.p99),
					fmt.Sprintf("%d MiB", d.subject.peakMiB(t)))
			}
		})
	}
	cpu.publish(t)
	felt.publish(t)
	if *inManual {
		subjects := []string{"Bergwarden", "bare ReverseProxy", "nginx + OPA"}
		peers.WriteFile(t, inDocs("performance.svg"), plot("CPU for a loadTable, where a bare proxy hop is 1", subjects, groups))
	}
}

// driveLoads returns the upstream with nothing in front, and the three subjects once they are measured.
func driveLoads(t *testing.T, of shape) (direct *drive, drives []*drive) {
	clients := 1
	if of.restless {
		clients = strangers
	}
	u, rules := newUpstream(t, of), newGrants(usualGrants, clients)
	ours := startBergwarden(t, harness.Setup{Config: linkTo(t, u, "mint"), Access: rules.access()})
	gateway, gatewayToken := startNginxWithOPA(t, u, rules)
	bare := startBare(t, u.url)

	tokens := ours.tokens(t, clients)
	loads := func(tokens ...string) traffic {
		made := make(traffic, of.connections())
		for i := range max(len(tokens), len(made)) {
			own := i % len(made)
			made[own] = append(made[own], onWire(t, newRequest(t, http.MethodGet, tablePath(own), tokens[i%len(tokens)], "")))
		}
		return made
	}
	pinDriver(t)
	drives = []*drive{ours.under(t, loads(tokens...)), bare.under(t, loads(tokens[0])), gateway.under(t, loads(gatewayToken))}
	byTurns(t, drives...)
	return (&subject{address: u.address}).under(t, loads(tokens[0])), drives
}
