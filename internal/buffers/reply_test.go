package buffers

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestAReplyIsTheExpectedOneOrIsReadWhole(t *testing.T) {
	const room = 64 << 20
	random, budget, repeats := rand.New(rand.NewPCG(1, 2)), NewBudget(room), 0
	content := make([]byte, 3*free+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	place := func(below int) int {
		return min(below, []int{0, 1, smallest, free, free + 1, 2 * free, below, max(0, below-1), random.IntN(below + 1)}[random.IntN(9)])
	}
	for range 500 {
		known := content[:place(len(content)-1)]
		cut := place(len(known))
		expected, body := [][]byte{known[:cut/2], nil, known[cut/2 : cut], known[cut:]}, slices.Clone(known)
		switch at := place(len(body)); random.IntN(4) {
		case 0:
			body = body[:at]
		case 1:
			body = content[:len(body)+1]
		case 2:
			if at < len(body) {
				body[at]++
			}
		}
		size := []int64{-1, int64(len(body))}[random.IntN(2)]
		sender := []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader}[random.IntN(2)]
		got, err := budget.ReadReply(t.Context(), sender(bytes.NewReader(body)), size, room, expected)
		require.NoError(t, err)
		require.Equal(t, len(known) > 0 && bytes.Equal(known, body), got == nil)
		if got == nil {
			repeats++
		} else {
			require.True(t, bytes.Equal(body, got.Bytes()))
		}
		got.Release()
		require.True(t, bytes.Equal(known, slices.Concat(expected...)))

		_, err = budget.ReadReply(t.Context(), io.MultiReader(bytes.NewReader(body), iotest.ErrReader(io.ErrUnexpectedEOF)), size, room, expected)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, "a reply that broke off is no repeat")
		require.EqualValues(t, room, budget.left)
	}
	require.Greater(t, repeats, 100)
}
