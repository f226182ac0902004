//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"bergwarden/internal/rest"
	"bergwarden/tests/harness"
	"bergwarden/tests/interop/peers"
)

const many = 100_000

func TestScale(t *testing.T) {
	table := newFigures("scale", "At scale", "measured")
	t.Run("start", func(t *testing.T) { measureStart(t, table) })
	t.Run("large", func(t *testing.T) { measureLarge(t, table) })
	t.Run("crowd", func(t *testing.T) { measureCrowd(t, table) })
	table.publish(t)
}

func mebibytes(count int) string { return fmt.Sprintf("%d MiB", count) }

func measureStart(t *testing.T, table *figures) {
	setup := harness.Setup{Config: linkTo(t, newUpstream(t, shape{size: small}), "mint"), Access: newGrants(grantsPerRole, 1).access()}
	binary := peers.Binary(t)
	var took []time.Duration
	var ours *governed
	for range 5 {
		ours = writeSetup(t, setup)
		began := time.Now()
		ours.processes = append(ours.processes, peers.Start(t, ours.name, exec.Command(binary, "serve", "--config", ours.config)))
		require.Eventually(t, func() bool {
			reply, err := harness.Client{T: t, Header: http.Header{}}.Try(http.MethodGet, "http://"+ours.admin+"/readyz", "")
			return err == nil && reply.Status == http.StatusOK
		}, harness.Patience, 2*time.Millisecond)
		took = append(took, time.Since(began))
	}
	time.Sleep(*runTime)
	table.row("100 grants, 16 tables: ready after", short(median(took)))
	table.row("100 grants, 16 tables: idle memory", mebibytes(ours.residentMiB(t)))
}

func measureLarge(t *testing.T, table *figures) {
	u, rules := newUpstream(t, shape{size: small, listed: map[string]int{"some": many / 10, "all": many}}), newGrants(many, 1)
	ours := startBergwarden(t, harness.Setup{Config: linkTo(t, u, "mint"), Access: rules.access()})
	admin, direct := ours.client(t).With("Authorization", "Bearer "+harness.Secret("admin")), harness.Client{T: t, URL: u.url, Header: http.Header{}}
	ours.awaitIdle(t)
	var listings [3][]time.Duration
	for range 5 * *rounds {
		for i, took := range []time.Duration{timeListing(t, admin, "some", many/10), timeListing(t, direct, "some", many/10), timeListing(t, admin, "all", many)} {
			listings[i] = append(listings[i], took)
		}
	}
	some, unfiltered, all := median(listings[0]), median(listings[1]), median(listings[2])
	table.row("listing 10,000 tables and decoding it", fmt.Sprintf("%s, %s the upstream alone", short(some), ratio(some, unfiltered)))
	table.row("listing 100,000 tables and decoding it", fmt.Sprintf("%s, %s 10,000", short(all), ratio(all, some)))

	loads := ours.under(t, traffic{{onWire(t, newRequest(t, http.MethodGet, tablePath(0), ours.tokens(t, 1)[0], ""))}})
	loads.runFor(t, *runTime)
	took, slowest := timeReload(t, ours, loads.callers[0], rules.access()+"  newcomer: {}\n")
	table.row("100,000 grants: a reload, on one core under load", short(took))
	table.row("100,000 grants: the slowest load meanwhile", short(slowest))
	table.row("100,000 grants, 110,000 indexed tables: peak memory, reload included", mebibytes(ours.peakMiB(t)))

	table.row("100,000 grants: `policy who-can`", short(timeCommand(t, ours, "policy", "who-can", "table.load", "sales.gold.t0")))
	log := filepath.Join(filepath.Dir(ours.config), "audit.jsonl")
	table.row(fmt.Sprintf("100,000 grants: `policy replay` of %d records", loads.callers[0].sent), short(timeCommand(t, ours, "policy", "replay", log)))
}

func timeListing(t *testing.T, client harness.Client, namespace string, want int) time.Duration {
	// The caller's own garbage from the last listing is no part of this one.
	runtime.GC()
	began := time.Now()
	var list rest.IdentifierList
	require.NoError(t, json.Unmarshal([]byte(client.Get("/v1/sales/namespaces/"+namespace+"/tables").Body), &list))
	took := time.Since(began)
	require.Len(t, list.Identifiers, want)
	return took
}

// timeReload keeps a caller busy until a new access file is live.
func timeReload(t *testing.T, ours *governed, busy *caller, access string) (took, slowest time.Duration) {
	process, began := ours.processes[0], time.Now()
	peers.WriteFile(t, filepath.Join(filepath.Dir(ours.config), "policy", "access.yaml"), access)
	process.Signal(syscall.SIGHUP)
	for !strings.Contains(process.Log(), "reloaded") {
		sent := time.Now()
		require.NoError(t, busy.call())
		slowest = max(slowest, time.Since(sent))
	}
	return time.Since(began), slowest
}

func timeCommand(t *testing.T, ours *governed, args ...string) time.Duration {
	began := time.Now()
	peers.Run(t, exec.Command(peers.Binary(t), append(args, "--config", ours.config)...))
	return time.Since(began)
}

// measureCrowd has 500 callers load 500 large tables at once. None reads a byte for the first seconds.
func measureCrowd(t *testing.T, table *figures) {
	const callers = 500
	u := newUpstream(t, shape{size: large})
	ours := startBergwarden(t, harness.Setup{Config: linkTo(t, u, "mint"), Access: newGrants(usualGrants, 1).access()})
	var crowd errgroup.Group
	began := time.Now()
	for i := range callers {
		load := newRequest(t, http.MethodGet, fmt.Sprintf("/v1/sales/namespaces/wide/tables/t%d", i), harness.Secret("admin"), "")
		c := dial(t, ours.address, [][]byte{onWire(t, load)})
		c.dawdle = *runTime
		crowd.Go(c.call)
	}
	require.NoError(t, crowd.Wait())
	table.row("500 slow callers load 500 tables of 10 MB at once: all served after", short(time.Since(began)))
	table.row("500 slow callers: peak memory", mebibytes(ours.peakMiB(t)))
	require.Less(t, ours.peakMiB(t), 2048)
}
