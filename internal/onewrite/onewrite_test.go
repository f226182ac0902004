package onewrite

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRepliesOfAnyPiecesArriveWhole(t *testing.T) {
	content := make([]byte, 3*room)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for name, start := range map[string]func(*httptest.Server){"plain": (*httptest.Server).Start, "TLS": (*httptest.Server).StartTLS} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				size, _ := strconv.Atoi(r.URL.RawQuery)
				w.Header().Set("Content-Length", r.URL.RawQuery)
				pieces := [][]byte{content[:size/50], content[size/50 : size-size/9], content[size-size/9 : size]}
				lasting := pieces[:size%4]
				defer Gather(w, r, lasting)()
				assert.NotNil(t, r.Context().Value(connKey{}).(*conn).gathered)
				for i, piece := range pieces {
					if i >= len(lasting) {
						piece = bytes.Clone(piece)
					}
					_, _ = w.Write(piece)
					if i >= len(lasting) {
						clear(piece)
					}
				}
			}))
			server.Listener = Enable(server.Config, server.Listener.(*net.TCPListener))
			start(server)
			defer server.Close()
			for size := 0; size <= len(content); size += 1021 {
				reply, err := server.Client().Get(server.URL + "?" + strconv.Itoa(size))
				require.NoError(t, err)
				got, err := io.ReadAll(reply.Body)
				reply.Body.Close()
				require.NoError(t, err)
				require.True(t, bytes.Equal(content[:size], got), size)
			}
		})
	}
}
