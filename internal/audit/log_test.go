package audit

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/internal/config"
)

var (
	noon   = time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)
	orders = catalog.Object{Kind: catalog.KindTable, Link: "sales", Namespace: catalog.Namespace{"gold"}, Name: "orders"}
)

// sample uses every member of the format.
func sample() *Record {
	origin := catalog.Origin{Warehouse: "lake", Engine: "trino", IP: "192.0.2.7", Time: noon}
	input := catalog.Input{
		Action: catalog.TableCommit,
		Principal: &catalog.Principal{
			Name: "user:ana@example.com", Groups: []string{"bi"}, Claims: map[string]jsontext.Value{"country": []byte(`"DE"`)},
			SessionRole: new("analyst"), Via: new("client:trino"), Enforces: true,
		},
		Resource: catalog.Resource{
			Object:  orders,
			Aliases: []catalog.Object{{Kind: catalog.KindTable, Link: "copy", Namespace: catalog.Namespace{"gold"}, Name: "orders"}},
			Facts: &catalog.Facts{
				UUID: "9c12d441-03fe-4693-9a96-a0705ddf69c1", Location: "s3://lake/sales/gold/orders", Columns: []string{"id", "email"},
				Properties: map[string]string{"sensitivity": "high"}, Upstream: catalog.UpstreamState{ReadOnly: true},
			},
		},
		Change:  &catalog.Change{Kinds: []catalog.ChangeKind{catalog.ChangeAppend}, Refs: []string{"main"}},
		Request: origin,
	}
	second := input
	second.Action, second.Change = catalog.DataDelete, nil
	return &Record{
		Time: noon.Add(1500 * time.Microsecond), RequestID: "5f1c", TraceID: "4bf92f3577b34da6a3ce929d0e0e4736", Dialect: "iceberg", Operation: "updateTable",
		Principal: "user:ana@example.com", Via: "client:trino", Action: catalog.TableCommit, Resource: orders.String(),
		Allowed: true, Status: 200, PolicyRevision: "a1b2", Reason: "why", Outcome: "landed", Origin: origin, Duration: 830 * time.Microsecond,
		Access: &Access{Mode: catalog.ModeMint, Level: catalog.LevelWrite, Prefixes: []string{"s3://lake/sales/gold/orders/"}, Expires: noon.Add(time.Hour)},
		Decisions: []Decision{
			{Input: input, Allowed: true, Shadow: &Shadow{Revision: "c3d4", Reasons: []string{"frozen"}}},
			{Input: second, Hidden: true, Reasons: []string{"no deletes"}},
		},
	}
}

func open(t testing.TB, cfg config.Audit, stdout io.Writer) *Log {
	log, err := Open(cfg, stdout, io.Discard)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, log.Close()) })
	return log
}

func lineOf(record *Record) string { return string(new(encoder).encode(record)) }

func readAll(text string) (records []*Record, failures []error) {
	for record, err := range Read(strings.NewReader(text)) {
		if err != nil {
			failures = append(failures, err)
		} else {
			records = append(records, record)
		}
	}
	return records, failures
}

func fileText(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestRecordReadsBackWhole(t *testing.T) {
	line := lineOf(sample())
	records, failures := readAll(line)
	require.Empty(t, failures)
	require.Equal(t, []*Record{sample()}, records)
	require.Equal(t, 1, strings.Count(line, `"groups"`), "the principal is written once")
	require.Equal(t, 1, strings.Count(line, `"columns"`), "the facts are written once")
}

// The file is never regenerated: logs that exist must stay readable.
func TestVersion1StaysReadable(t *testing.T) {
	golden := fileText(t, "testdata/version1.jsonl")
	for _, text := range []string{golden, "\ufeff" + strings.ReplaceAll(golden, "\n", "\r\n\r\n")} {
		records, failures := readAll(text)
		require.Empty(t, failures)
		require.Equal(t, []*Record{sample(), {}}, records)
	}
}

func TestRequiredMembersAreAlwaysThere(t *testing.T) {
	var members map[string]jsontext.Value
	require.NoError(t, json.Unmarshal([]byte(lineOf(&Record{})), &members))
	for _, name := range []string{"version", "time", "request_id", "principal", "action", "resource", "allowed", "status", "policy_revision"} {
		require.Contains(t, members, name)
	}
}

func TestReadNamesBadLinesAndGoesOn(t *testing.T) {
	records, failures := readAll(`{"version":2}` + "\n" + `{"version":1,"decisions":[{"principal":3}]}` + "\n" + lineOf(sample()))
	require.Len(t, records, 1)
	require.ErrorContains(t, failures[0], "line 1 is not an audit record: its version is 2")
	require.ErrorContains(t, failures[1], "line 2")
}

func TestAnyTextStaysOneLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n", "\r", `"`, `\`, "\xff", "\x00", "é", "\u2028", ",", "}", "a"}
	for range 300 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		record := sample()
		record.Reason, record.Decisions[0].Input.Resource.Name = text.String(), text.String()
		record.Decisions[0].Input.Resource.Properties = map[string]string{text.String(): text.String(), "\xfe": "", "\xfd": ""}
		records, failures := readAll(lineOf(record))
		require.Empty(t, failures)
		require.Len(t, records, 1)
		require.Equal(t, string([]rune(text.String())), records[0].Reason)
		require.NotNil(t, records[0].Decisions[0].Input.Resource.Facts)
	}
}

func TestSecretsAreNeverLogged(t *testing.T) {
	properties := map[string]string{
		"db.password": "hunter2", "s3.secret-access-key": "hunter2", "apiKey": "hunter2", "accessToken": "hunter2", "TOKEN": "hunter2",
		"adls.sas-token.acct": "hunter2", "s3.sse.key": "hunter2", "credential": "hunter2",
		"source": "postgres://app:hunter2@db/x", "jdbc": "jdbc:mysql://db?user=a&password=hunter2",
		"tokenized": "kept", "primary-key": "kept", "owner": "kept", "write.data.path": "abfss://kept@acct.dfs.core.windows.net/x",
	}
	record := sample()
	input := &record.Decisions[0].Input
	input.Resource.Properties, input.Change.SetProperties = properties, properties
	input.Principal.Session = "hunter2"
	input.Principal.Claims = map[string]jsontext.Value{
		"refresh_token": []byte(`"hunter2"`), "ext": []byte(`[{"vault":{"client_secret":["hunter2"],"team":"kept"}}]`),
		"upstream": []byte(`"eyJhbGciOiJub25lIn0.eyJhunter2."`), "id": []byte(`9007199254740993`),
	}
	line := lineOf(record)
	require.NotContains(t, line, "hunter2")
	require.Equal(t, 9, strings.Count(line, "kept"))
	require.Contains(t, line, `"db.password":"[redacted]"`)
	require.Contains(t, line, "9007199254740993")
	require.Equal(t, "hunter2", properties["db.password"], "the request's own values are left alone")
}

// disk takes so many bytes, and counts its writes.
type disk struct {
	bytes.Buffer
	room, writes, longest int
}

func (d *disk) Write(data []byte) (int, error) {
	d.writes, d.longest = d.writes+1, max(d.longest, len(data))
	n, _ := d.Buffer.Write(data[:min(len(data), d.room)])
	if d.room -= n; n < len(data) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestFullDiskSpoilsOnlyItsOwnRecords(t *testing.T) {
	out, stderr := &disk{room: 40}, &bytes.Buffer{}
	log, err := Open(config.Audit{}, out, stderr)
	require.NoError(t, err)
	for _, id := range []string{"torn", "lost"} {
		require.ErrorIs(t, log.Write(&Record{RequestID: id}), syscall.ENOSPC)
		require.True(t, log.Failing())
	}
	out.room = 1 << 20
	require.NoError(t, log.Write(&Record{RequestID: "whole"}))
	require.False(t, log.Failing())
	require.Equal(t, 3, out.writes)

	records, failures := readAll(out.String())
	require.Len(t, failures, 1)
	require.Equal(t, []*Record{{RequestID: "whole"}}, records)
	rescued, _ := readAll(stderr.String())
	require.Equal(t, []*Record{{RequestID: "torn"}, {RequestID: "lost"}}, rescued)
}

func TestOfRecordsThatShareAWriteThoseThatFitSucceed(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const writers, each = 40, 4
	size := len(lineOf(&Record{RequestID: "00-0"}))
	for _, room := range []int{size*50 + 7, size * 51, size*101 - 1, size * writers * each} {
		out, stderr := &disk{room: room}, &bytes.Buffer{}
		log, err := Open(config.Audit{}, out, stderr)
		require.NoError(t, err)
		var succeeded sync.Map
		var all sync.WaitGroup
		for writer := range writers {
			all.Go(func() {
				for i := range each {
					id := fmt.Sprintf("%02d-%d", writer, i)
					succeeded.Store(id, log.Write(&Record{RequestID: id}) == nil)
				}
			})
		}
		all.Wait()
		require.Less(t, out.writes, writers*each/2)
		require.LessOrEqual(t, out.longest, 4096+1, "a pipe keeps no longer write whole; one byte may close a torn line")

		whole := out.String()[:strings.LastIndexByte(out.String(), '\n')+1]
		for text, written := range map[string]bool{whole: true, stderr.String(): false} {
			records, failures := readAll(text)
			require.Empty(t, failures)
			for _, record := range records {
				reported, _ := succeeded.LoadAndDelete(record.RequestID)
				require.Equal(t, written, reported, record.RequestID)
			}
		}
		require.Equal(t, writers*each, strings.Count(whole+stderr.String(), "\n"))

		out.Reset()
		out.room = 2 * size
		log.Retry()
		require.False(t, log.Failing())
		require.Contains(t, stderr.String(), strings.TrimSpace(out.String()), "only a record that failed is written again")
	}
}

func TestTornEndOfAnEarlierRunIsClosed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(`{"version":1,"ti`), 0o600))
	require.NoError(t, open(t, config.Audit{Path: path}, nil).Write(sample()))
	records, _ := readAll(fileText(t, path))
	require.Len(t, records, 1)
}

func TestRotationLosesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	log := open(t, config.Audit{Path: path}, nil)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 100 {
				_ = log.Write(sample())
			}
		})
	}
	require.NoError(t, os.Rename(path, path+".1"))
	require.NoError(t, log.Reopen())
	writers.Wait()
	require.NoError(t, log.Write(&Record{RequestID: "after"}))

	records, failures := readAll(fileText(t, path+".1") + fileText(t, path))
	require.Empty(t, failures)
	require.Len(t, records, 401)
	require.Contains(t, fileText(t, path), "after")

	require.NoError(t, os.RemoveAll(filepath.Dir(path)))
	require.ErrorContains(t, log.Reopen(), "open the audit log")
	require.NoError(t, log.Write(sample()), "the old file stays in use")
}

func TestRecentIsBoundedAndKeepsRefusals(t *testing.T) {
	log := open(t, config.Audit{}, io.Discard)
	require.NoError(t, log.Write(&Record{RequestID: "refused"}))
	record := sample()
	for i := range 3000 {
		record.RequestID = fmt.Sprint(i)
		require.NoError(t, log.Write(record))
	}
	recent := log.Recent()
	require.Less(t, len(recent), 1000)
	require.Equal(t, *record, recent[0])
	require.Equal(t, "refused", recent[len(recent)-1].RequestID)
}

func FuzzRead(f *testing.F) {
	f.Add(fileText(f, "testdata/version1.jsonl"))
	f.Add(`{"version":1,"decisions":[{}],"principals":[null],"resources":[{}],"access":{"level":"read"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		records, _ := readAll(text)
		for _, record := range records {
			require.True(t, jsontext.Value(lineOf(record)).IsValid(jsontext.AllowDuplicateNames(true)))
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	for _, columns := range []int{10, 1000} {
		b.Run(fmt.Sprint(columns, " columns"), func(b *testing.B) {
			log, record := open(b, config.Audit{}, io.Discard), sample()
			record.Decisions[0].Input.Change, record.Decisions[0].Shadow = nil, nil
			facts := record.Decisions[0].Input.Resource.Facts
			for i := range columns {
				facts.Columns = append(facts.Columns, fmt.Sprint("column_", i))
			}
			record.Decisions[0].Input.Resource.Aliases, record.Decisions[1].Input.Resource.Aliases = nil, nil
			b.ReportAllocs()
			for b.Loop() {
				_ = log.Write(record)
			}
		})
	}
}
