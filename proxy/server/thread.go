package server

import (
	"os"
	"runtime"
)

// spareThread gives long work on a machine with one core a thread of its own, until done is called. Else Go would
// look at the network only every 10 ms meanwhile, and a request waits on the network several times.
func spareThread() (done func()) {
	if runtime.GOMAXPROCS(0) > 1 || os.Getenv("GOMAXPROCS") != "" {
		return func() {}
	}
	runtime.GOMAXPROCS(2)
	return runtime.SetDefaultGOMAXPROCS
}
