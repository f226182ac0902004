package policy

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/internal/rest"
)

// manyGrants puts every other table of sales.gold in ana's one role.
func manyGrants(count int, ending string) files {
	var text strings.Builder
	text.WriteString("roles:\n  analyst:\n    members: user:ana\n    grants:\n      link sales: USAGE\n      namespace sales.gold: USAGE\n")
	for i := range count {
		fmt.Fprintf(&text, "      table sales.gold.t%d_%s: [SELECT]\n", 2*i, ending)
	}
	return files{"access.yaml": text.String()}
}

// reportCPU counts the process's CPU time, which other work on the machine does not stretch as it does the clock's.
func reportCPU(b *testing.B) (stop func()) {
	used := func() int64 {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	runtime.GC()
	start := used()
	return func() { b.ReportMetric(float64(used()-start)/1e3/float64(b.N), "cpu-µs/op") }
}

// BenchmarkEvaluation runs the Rego each time, as for a question that is like no earlier one.
func BenchmarkEvaluation(b *testing.B) {
	const table = "table sales.gold.t42_x"
	for _, count := range []int{100, 100_000} {
		p := load(b, manyGrants(count, "x"))
		for _, asked := range []struct {
			name string
			rule asking
			in   *catalog.Input
		}{
			{"visible", askVisible, ask("ana", catalog.TableLoad, table)},
			{"load", askDecision, ask("ana", catalog.TableLoad, table, having("id", "name", "owner=etl"))},
			{"refused commit", askDecision, ask("ana", catalog.TableCommit, table, having("id"), kinds(catalog.ChangeAppend))},
		} {
			asker, err := p.cache.asker(asked.in.Principal)
			require.NoError(b, err)
			b.Run(fmt.Sprintf("grants=%d/%s", count, asked.name), func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					_, err = p.evaluate(b.Context(), p.question(asked.rule, asked.in, asker))
				}
				require.NoError(b, err)
			})
		}
	}
}

// BenchmarkFirstLoad is all that a load with credentials asks, for a principal, table and facts that are each new.
func BenchmarkFirstLoad(b *testing.B) {
	for _, count := range []int{100, 100_000} {
		for _, team := range []string{"", `deny contains "no" if input.resource.name == "secret"`} {
			content := manyGrants(count, "*")
			content["team.rego"] = "package bergwarden\n" + team
			p, serial := load(b, content), 0
			b.Run(fmt.Sprintf("grants=%d/a rule reads names=%t", count, team != ""), func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					serial++
					word := strconv.Itoa(serial)
					in := &catalog.Input{
						Action: catalog.TableLoad, Principal: &catalog.Principal{Name: "user:ana", Groups: []string{word}}, Request: catalog.Origin{Time: noon},
						Resource: catalog.Resource{
							Object: catalog.Object{Kind: catalog.KindTable, Link: "sales", Namespace: []string{"gold"}, Name: "t42_" + word},
							Facts:  &catalog.Facts{UUID: word, Columns: []string{"id", "name"}},
						},
					}
					shown, _ := p.Visible(b.Context(), in)
					loads, _ := p.Decide(b.Context(), in)
					in.Action = catalog.DataRead
					reads, _ := new(p.Inquire()).Permits(b.Context(), in)
					in.Action = catalog.DataWrite
					if writes, err := new(p.Inquire()).Permits(b.Context(), in); err != nil || !shown || !loads.Allowed || !reads.Allowed || writes.Allowed {
						b.Fatal("a wrong answer", err)
					}
				}
			})
		}
	}
}

func BenchmarkCached(b *testing.B) {
	p := load(b, manyGrants(100, "x"))
	in := ask("ana", catalog.TableLoad, "table sales.gold.t42_x", having("id"))
	defer reportCPU(b)()
	for b.Loop() {
		_, _ = p.Decide(b.Context(), in)
	}
}

// BenchmarkListing sets filtering beside decoding the same listing.
func BenchmarkListing(b *testing.B) {
	content := manyGrants(10_000, "x")
	shipped := load(b, content)
	content["team.rego"] = "package bergwarden\nvisible if endswith(input.resource.name, \"_public\")"
	byName := load(b, content)
	for _, count := range []int{10_000, 100_000} {
		entries, identifiers := make([]catalog.Object, count), make([]rest.Identifier, count)
		for i := range entries {
			entries[i] = named(fmt.Sprintf("table sales.gold.t%d_x", i))
			identifiers[i] = rest.Identifier{Namespace: entries[i].Namespace, Name: entries[i].Name}
		}
		listing, err := json.Marshal(identifiers)
		require.NoError(b, err)
		b.Run(fmt.Sprintf("tables=%d/decode", count), func(b *testing.B) {
			defer reportCPU(b)()
			for b.Loop() {
				require.NoError(b, json.Unmarshal(listing, new([]rest.Identifier)))
			}
		})
		for name, p := range map[string]*Policy{"filter": shipped, "filter by a team's rule": byName} {
			b.Run(fmt.Sprintf("tables=%d/%s", count, name), func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					_, err := p.Aside().Filter(b.Context(), ask("ana", catalog.TableList, "namespace sales.gold"), entries)
					require.NoError(b, err)
				}
			})
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{10, 100_000} {
		cfg := configFor(b, manyGrants(count, "x"))
		b.Run(fmt.Sprintf("grants=%d", count), func(b *testing.B) {
			var p *Policy
			defer reportCPU(b)()
			for b.Loop() {
				var err error
				p, err = Load(b.Context(), cfg)
				require.NoError(b, err)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "MiB-live")
			runtime.KeepAlive(p)
		})
	}
}
