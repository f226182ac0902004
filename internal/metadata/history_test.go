package metadata

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// withSnapshots is metadata whose properties lie before or after its snapshots, by their number.
func withSnapshots(decoy, separator, property string, ids []int) string {
	const schemas = `{"schema-id":0,"fields":[{"id":1,"name":"a%d","type":"int"}]},{"schema-id":1,"fields":[{"id":2,"name":"b","type":"int"}]}`
	snapshots := make([]string, len(ids))
	for i, id := range ids {
		snapshots[i] = fmt.Sprintf(`{"snapshot-id":%d,"manifest-list":"s3://lake/t/metadata/snap-%[1]d.avro","summary":{"operation":"append"}}`, id)
	}
	var properties [2]string
	properties[len(ids)%2] = fmt.Sprintf(`"properties":{%s"n":"%d"},`, property, len(ids))
	return fmt.Sprintf(`{"location":"s3://lake/t","current-schema-id":%d,"schemas":[%s],%s"other":%s,"snapshots":[%s%s],%s"snapshot-log":[]}`,
		len(ids)/3%2, fmt.Sprintf(schemas, len(ids)/7), properties[0], decoy, strings.Join(snapshots, ","+separator), separator, properties[1])
}

func replyOf(metadata string) []byte { return []byte(`{"metadata":` + metadata + `,"config":{}}`) }

func TestAVersionReadsTheSameWhateverCameBefore(t *testing.T) {
	random, shared, extended := rand.New(rand.NewPCG(3, 4)), 0, 0
	for _, separator := range []string{"", "\n  "} {
		var ids []int
		var last *Metadata
		for range 400 {
			decoy, barred := "null", []string{"", `"s3.endpoint":"http://x",`}[random.IntN(2)]
			switch random.IntN(40) {
			case 0:
				ids = ids[len(ids)/4:]
			case 1:
				ids = ids[:max(0, len(ids)-1)]
			case 2:
				if last != nil {
					decoy, ids = gjson.GetBytes(last.JSON.Bytes(), "snapshots").Raw, ids[len(ids)/2:]
				}
			}
			for range random.IntN(4) {
				ids = append(ids[:len(ids):len(ids)], random.Int())
			}
			body := replyOf(withSnapshots(decoy, separator, barred, ids))
			afresh, err := ParseReply(body, nil)
			require.NoError(t, err)
			following, err := ParseReply(body, last)
			require.NoError(t, err)
			for _, reply := range []*Reply{afresh, following} {
				require.Equal(t, withSnapshots(decoy, separator, "", ids), string(reply.Metadata.JSON.Bytes()))
				require.Equal(t, string(body), string(slices.Concat(reply.Source...)))
			}
			require.True(t, afresh.Metadata.JSON.Equal(following.Metadata.JSON))
			require.False(t, afresh.Metadata.JSON.Equal(Text{[]byte(withSnapshots("true", separator, "", ids))}))
			require.Equal(t, afresh.Metadata.Facts.Digest(), following.Metadata.Facts.Digest())
			// The buffer goes back to its pool.
			clear(body)

			if history := following.Metadata.history; history != nil && last != nil && history == last.history {
				shared++
			} else if history != nil && history.decoded.Load() != nil {
				extended++
			}
			if last = following.Metadata; random.IntN(2) == 0 {
				continue
			}
			requireState(t, last, ids)
		}
	}
	require.Greater(t, shared, 100)
	require.Greater(t, extended, 100)
}

func requireState(t *testing.T, version *Metadata, ids []int) {
	state, err := version.State()
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint("a", len(ids)/7), state.Schemas[0].Fields[0].Name)
	require.Len(t, state.Snapshots, len(ids))
	for i, id := range ids {
		require.EqualValues(t, id, state.Snapshots[i].ID)
	}
}

func TestAHugeVersionIsNotCopied(t *testing.T) {
	const mebibyte = 1 << 20
	version := func(history, added, other int) []byte {
		padding := func(size int) string { return `"` + strings.Repeat("x", size) + `"` }
		return replyOf(`{"location":"s3://lake/t","other":` + padding(other) + `,"snapshots":[{"a":` + padding(history) + `}` +
			strings.Repeat(`,{"a":`+padding(added)+`}`, min(added, 1)) + `]}`)
	}
	for name, pair := range map[string][2][]byte{
		"extended":       {version(20*mebibyte, 0, 0), version(20*mebibyte, mebibyte, 0)},
		"mostly new":     {version(2048, 0, 0), version(2048, 20*mebibyte, 0)},
		"mostly no list": {version(2048, 0, 0), version(2048, 0, 20*mebibyte)},
	} {
		last, err := ParseReply(pair[0], nil)
		require.NoError(t, err)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		next, err := ParseReply(pair[1], last.Metadata)
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		require.True(t, bytes.Equal(pair[1], slices.Concat(next.Source...)), name)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*mebibyte), name)
	}
}
