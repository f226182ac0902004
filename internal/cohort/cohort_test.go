package cohort

import (
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReadyGoroutinesTakeEachStageTogether(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var point Point
	var mutex sync.Mutex
	var order strings.Builder
	stage := func(name byte) {
		mutex.Lock()
		defer mutex.Unlock()
		order.WriteByte(name)
	}
	// A long time alone must not keep it from finding company again.
	for range 10 * probeEvery {
		point.Gather()
	}
	for range 100 {
		var requests sync.WaitGroup
		for range 8 {
			requests.Go(func() {
				stage('a')
				point.Gather()
				stage('b')
			})
		}
		requests.Wait()
	}
	require.Less(t, strings.Count(order.String(), "ab"), 400, "one after another, there would be 800")
}

func TestAloneItSeldomYields(t *testing.T) {
	var point Point
	yields := 0
	for range 100 * probeEvery {
		if point.expectsCompany() {
			yields++
		}
	}
	require.LessOrEqual(t, yields, 100+memory)
}
