package rest

import (
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

func TestAListingIsEncodedAsTheLibraryWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", `"`, `\`, `""}`, "]", "\n", "é", "<", "a"}
	text := func() string { return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] }
	for range 300 {
		namespace, names := []string{text(), text()}, make([]string, random.IntN(4))
		list := IdentifierList{NextPageToken: text()}
		for i := range names {
			names[i] = text()
			list.Identifiers = append(list.Identifiers, Identifier{namespace, names[i]})
		}
		want, err := json.Marshal(list)
		require.NoError(t, err)
		got, err := EncodeIdentifierList(namespace, names, list.NextPageToken)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	}
}
