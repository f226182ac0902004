package gzipped

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJoinIsOneMemberThatReadsAsThePieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(size int) []byte {
		made := make([]byte, size)
		for i := range made {
			made[i] = "abc{}"[random.IntN(5)]
		}
		return made
	}
	var memo Memo
	shared := text(200_000)
	for round := range 20 {
		// At first the caller's own piece is the largest, and it must not be the one that is kept.
		pieces := [][]byte{text(random.IntN(3) * 35_000), shared[:1000], nil, shared[1000:], nil, text(250_000 - round*12_345)}
		reader, err := gzip.NewReader(bytes.NewReader(slices.Concat(Join(pieces, Bulk{1, 2, &memo})...)))
		require.NoError(t, err)
		reader.Multistream(false)
		read, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.True(t, bytes.Equal(slices.Concat(pieces...), read))
	}
	require.Less(t, len(memo.blocks), len(shared)/2)
}

func TestTheSizeTellsNothingOfASecretBesideTheBulk(t *testing.T) {
	size := func(secret string) int {
		return len(slices.Concat(Join([][]byte{bytes.Repeat([]byte("secret=0123456789"), 100), []byte(secret)}, Bulk{After: 1})...))
	}
	require.Equal(t, size("secret=0123456789"), size("secret=9876543210"))
}

func TestAccepted(t *testing.T) {
	for header, want := range map[string]bool{
		"": false, "identity": false, "gzip": true, "deflate, GZIP": true, "gzip;q=0.5": true, "gzip; q=0": false, "x-gzip, br": false,
	} {
		require.Equal(t, want, Accepted(&http.Request{Header: http.Header{"Accept-Encoding": {header}}}), header)
	}
}
