package metadata

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"bergwarden/internal/catalog"
	"bergwarden/internal/fault"
)

const (
	tableV1 = `{"format-version":1,"location":"s3://lake/old","current-snapshot-id":7,"partition-spec":[],
		"schema":{"type":"struct","fields":[{"id":1,"name":"id","type":"long","required":true}]},
		"snapshots":[{"snapshot-id":7,"timestamp-ms":1,"manifests":["s3://lake/old/m.avro"]}]}`

	tableV3 = `{ "format-version" : 3, "table-uuid":"9c12d441-03fe-4693-9a96-a0705ddf69c1", "location":"s3://lake/orders",
		"from-the-future": {"big": 9007199254740993, "exact": 1.10, "text": "\u00e9 \" } \\"},
		"current-schema-id":1, "schemas":[
			{"schema-id":1,"type":"struct","fields":[
				{"id":1,"name":"id","type":"long","required":true},
				{"id":2,"name":"address","required":false,"type":{"type":"struct","fields":[{"id":5,"name":"city","type":"string","required":false}]}},
				{"id":3,"name":"tags","required":false,"type":{"type":"list","element-id":6,"element":"variant","element-required":false}},
				{"id":4,"name":"extra","required":false,"type":{"type":"map","key-id":7,"key":"string","value-id":8,"value":"int","value-required":false}}]},
			{"schema-id":10,"type":"struct","fields":[{"id":1,"name":"other","type":"long","required":true}]}],
		"properties":{"owner":"ana"}, "current-snapshot-id":9007199254740993,
		"refs":{"main":{"type":"branch","snapshot-id":9007199254740993}},
		"snapshots":[{"snapshot-id":9007199254740993,"manifest-list":"s3://lake/orders/l.avro","summary":{"operation":"append"}}] }`

	view = `{"view-uuid":"fa6506c3-7681-40c8-86dc-e36561f83385","format-version":1,"location":"s3://lake/v","current-version-id":1,
		"properties":{"comment":"default-namespace"},
		"versions":[ {"version-id":1,"schema-id":3,"default-namespace" : [ "gold" ],"summary":{"default-namespace":"x"}},
			{"version-id":2,"schema-id":0,"default-namespace":[]} ],
		"schemas":[{"schema-id":3,"type":"struct","fields":[{"id":1,"name":"total","type":"long","required":false}]}]}`

	function = `{"function-uuid":"42fd3f91-bc10-41c1-8a52-92b57dd0a9b2","format-version":1,"definitions":[],"properties":null}`
)

func inReply(metadata string) []byte {
	return []byte(`{"metadata-location":"s3://lake/1.metadata.json", "metadata" : ` + metadata + ` ,"config":{"a":"b"}}`)
}

func withProperties(properties string) string {
	return strings.Replace(tableV3, `{"owner":"ana"}`, properties, 1)
}

func TestEachKindOfMetadataPassesByteForByte(t *testing.T) {
	for name, want := range map[string]struct {
		raw, uuid, location string
		columns             []string
	}{
		"format 1": {tableV1, "", "s3://lake/old", []string{"id"}},
		"format 3": {tableV3, "9c12d441-03fe-4693-9a96-a0705ddf69c1", "s3://lake/orders",
			[]string{"id", "address", "address.city", "tags", "tags.element", "extra", "extra.key", "extra.value"}},
		"view":     {view, "fa6506c3-7681-40c8-86dc-e36561f83385", "s3://lake/v", []string{"total"}},
		"function": {function, "42fd3f91-bc10-41c1-8a52-92b57dd0a9b2", "", []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			body := inReply(want.raw)
			reply, err := ParseReply(body, nil)
			require.NoError(t, err)
			clear(body)
			require.Equal(t, want.raw, string(reply.Metadata.JSON.Bytes()))
			require.Equal(t, want.uuid, reply.Metadata.Facts.UUID)
			require.Equal(t, want.location, reply.Metadata.Facts.Location)
			require.Equal(t, want.columns, reply.Metadata.Facts.Columns)
			require.NotNil(t, reply.Metadata.Facts.Properties)
			require.Equal(t, "s3://lake/1.metadata.json", reply.Location)
			require.Equal(t, map[string]string{"a": "b"}, reply.Config)
			require.Greater(t, reply.Metadata.Size(), len(want.raw))
		})
	}
}

func TestUnchangedMetadataIsSharedButTheRestIsRead(t *testing.T) {
	raw := withProperties(`{"s3.endpoint":"http://127.0.0.1:1"}`)
	first, err := ParseReply(inReply(raw), nil)
	require.NoError(t, err)
	second, err := ParseReply([]byte(`{"config":{"metadata":"{}"},"read-restrictions":{"x":1},"metadata":`+raw+
		`,"storage-credentials":[{"prefix":"s3://lake","config":{"k":"v"}}]}`), first.Metadata)
	require.NoError(t, err)
	require.Same(t, first.Metadata, second.Metadata)
	require.Equal(t, map[string]string{"metadata": "{}"}, second.Config)
	require.Equal(t, "s3://lake", second.StorageCredentials[0].Prefix)
	require.JSONEq(t, `{"x":1}`, string(second.ReadRestrictions))
}

func TestFactsAreSharedUntilTheyChange(t *testing.T) {
	first, err := ParseReply(replyWith(3, "ana"), nil)
	require.NoError(t, err)
	appended, err := ParseReply(replyWith(4, "ana"), first.Metadata)
	require.NoError(t, err)
	require.NotEqual(t, first.Metadata.JSON.Bytes(), appended.Metadata.JSON.Bytes())
	require.Same(t, first.Metadata.Facts, appended.Metadata.Facts)

	altered, err := ParseReply(replyWith(4, "bob"), appended.Metadata)
	require.NoError(t, err)
	require.Equal(t, "bob", altered.Metadata.Facts.Properties["owner"])
}

func TestALoadDoesNotDecodeSnapshots(t *testing.T) {
	allocations := func(snapshots int) float64 {
		body := replyWith(snapshots, "ana")
		return testing.AllocsPerRun(20, func() { _, _ = ParseReply(body, nil) })
	}
	require.Less(t, allocations(1000), allocations(1)+100)
}

func TestSenselessRepliesAreTheUpstreamsFault(t *testing.T) {
	whole := string(inReply(tableV3))
	for name, body := range map[string]string{
		"empty":                   "",
		"XML":                     "<UnknownOperationException/>",
		"an error inside a 200":   `{"Output":{"__type":"UnknownOperationException"},"Version":"1.0"}`,
		"null metadata":           `{"metadata":null}`,
		"empty metadata":          `{"metadata":{},"location":"s3://lake"}`,
		"cut short":               whole[:len(whole)/2],
		"no closing brace":        whole[:len(whole)-1],
		"metadata twice":          `{"metadata":` + tableV3 + `,"metadata":` + tableV1 + `}`,
		"properties twice":        string(inReply(withProperties(`{},"properties":{"io-impl":"x"}`))),
		"properties in capitals":  string(inReply(withProperties(`{},"PROPERTIES":{"io-impl":"x"}`))),
		"properties with a ſ":     string(inReply(withProperties(`{},"propertieſ":{"io-impl":"x"}`))),
		"a property twice":        string(inReply(withProperties(`{"a":"1","\u0061":"2"}`))),
		"no current schema":       strings.Replace(whole, `"current-schema-id":1`, `"current-schema-id":2`, 1),
		"a column name of 1 MiB":  strings.Replace(whole, `"address"`, `"`+strings.Repeat("a", 1<<20)+`"`, 1),
		"properties of bad types": string(inReply(withProperties(`["a"]`))),
	} {
		_, err := ParseReply([]byte(body), nil)
		require.True(t, fault.Is(err, fault.Upstream), "%s: %v", name, err)
	}
}

func TestACallersFileIsValidatedWhole(t *testing.T) {
	for _, raw := range []string{tableV3 + "{}", strings.Replace(tableV3, `1.10`, `1.`, 1), strings.Replace(tableV3, `"exact"`, `"big"`, 1)} {
		_, err := Parse([]byte(raw))
		require.True(t, fault.Is(err, fault.BadRequest), err)
	}
	clean, err := Parse([]byte("\r\n" + tableV3 + "\r\n"))
	require.NoError(t, err)
	require.NoError(t, clean.Check())

	poisoned, err := Parse([]byte(withProperties(`{"py-io-impl":"evil.IO"}`)))
	require.NoError(t, err)
	require.ErrorContains(t, poisoned.Check(), `"py-io-impl"`)
	require.True(t, poisoned.Holds("py-io-impl"))
}

var (
	barredKeys = []string{
		"io-impl", "py-io-impl", "s3.retry-strategy-impl", "s3.client-factory-impl", "client.factory", "client.credentials-provider",
		"write.py-location-provider.impl", "write.location-provider.impl", "encryption.kms-impl",
		"s3.endpoint", "s3.proxy-uri", "s3.access-points.lake", "gcs.service.host", "gcs.endpoint", "adls.endpoint", "adls.blob-storage-authority",
		"oss.endpoint", "hdfs.host", "hf.endpoint", "client.region", "uri",
		"s3.signer", "s3.signer.uri", "signer.uri", "s3.remote-signing-enabled",
		"s3.access-key-id", "s3.role-arn", "s3.sse.key", "client.secret-access-key", "client.refresh-credentials-endpoint", "client.assume-role.arn",
		"gcs.oauth2.token", "gcs.keypath", "adls.sas-token.account.dfs.core.windows.net", "token", "header.Authorization", "aws.glue.staging.location",
		"S3.Endpoint", "IO-IMPL", " s3.endpoint", "ſ3.endpoint", "toKen",
	}
	ordinaryKeys = []string{
		"owner", "comment", "write.data.path", "write.parquet.compression-codec", "write.object-storage.enabled", "commit.retry.num-retries",
		"s3.delete-enabled", "s3.write.tags.team", "s3.write.storage-class", "client.name", "tokenizer", "s3_source", "source.uri",
		"aws.write.format", "encryption.key-id", "io.unitycatalog.tableId", "trino.run-as-owner", "schema.name-mapping.default",
	}
)

func TestInvariant8OnTheWayIn(t *testing.T) {
	for _, key := range barredKeys {
		err := CheckProperties(map[string]string{"owner": "ana", key: "hunter2"})
		require.True(t, fault.Is(err, fault.BadRequest), key)
		require.NotContains(t, err.Error(), "hunter2")
		require.Equal(t, map[string]string{"owner": "ana"}, CutProperties(map[string]string{"owner": "ana", key: "x"}))
	}
	for _, key := range ordinaryKeys {
		require.NoError(t, CheckProperties(map[string]string{key: "x"}))
	}
	require.ErrorContains(t, CheckProperties(map[string]string{"Write.Data.Path": "s3://other"}), `write "write.data.path"`)
}

func TestInvariant8CutsNothingElse(t *testing.T) {
	for properties, want := range map[string]string{
		`{"io-impl":"x"}`:                             `{}`,
		`{"io-impl":"x","a":"\u00e9"}`:                `{"a":"\u00e9"}`,
		`{ "a" : "1,2" , "io\u002dimpl" : "x" }`:      `{ "a" : "1,2" }`,
		`{"token":"x","uri":"y","b":"1","s3.x":"\""}`: `{"b":"1"}`,
	} {
		parsed, err := Parse([]byte(withProperties(properties)))
		require.NoError(t, err)
		require.Equal(t, withProperties(want), string(parsed.JSON.Bytes()))
	}
}

func TestAnyMixOfPropertiesIsCutToTheOrdinaryOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	space := func() string { return []string{"", " ", "\n\t"}[random.IntN(3)] }
	for range 300 {
		var members []string
		want := map[string]string{}
		for _, i := range random.Perm(len(ordinaryKeys))[:random.IntN(6)] {
			key := barredKeys[i]
			if random.IntN(2) == 0 {
				key = ordinaryKeys[i]
				want[key] = `},"`
			}
			members = append(members, fmt.Sprintf(`%s%q%s:%s"},\""%s`, space(), key, space(), space(), space()))
		}
		reply, err := ParseReply(inReply(withProperties("{"+strings.Join(members, ",")+space()+"}")), nil)
		require.NoError(t, err)
		var served struct {
			Properties map[string]string `json:"properties"`
		}
		require.NoError(t, json.Unmarshal(reply.Metadata.JSON.Bytes(), &served))
		require.Equal(t, want, served.Properties)
		require.Equal(t, want, reply.Metadata.Facts.Properties)
	}
}

func TestOnlyDefaultNamespacesAreMapped(t *testing.T) {
	parsed, err := Parse([]byte(view))
	require.NoError(t, err)
	mapped, err := parsed.MapDefaultNamespaces(func(namespace catalog.Namespace) catalog.Namespace {
		if len(namespace) == 0 {
			return namespace
		}
		return append(catalog.Namespace{`sa"les`}, namespace...)
	})
	require.NoError(t, err)
	byteForByte := strings.Replace(view, `[ "gold" ]`, `["sa\"les","gold"]`, 1)
	require.Equal(t, byteForByte, string(mapped.Bytes()))
	require.True(t, bytes.Equal([]byte(view), parsed.JSON.Bytes()))
}

func TestANamespaceOfSparksOwnCatalogIsNotMapped(t *testing.T) {
	const version = `{"default-catalog": "spark_catalog", "default-namespace": ["default"]}`
	mapped, err := MapDefaultNamespace(jsontext.Value(version), func(catalog.Namespace) catalog.Namespace { return catalog.Namespace{"sales"} })
	require.NoError(t, err)
	require.JSONEq(t, version, string(mapped))
}

func TestStateSpeaksOfEveryFormatAlike(t *testing.T) {
	for raw, head := range map[string]int64{tableV1: 7, tableV3: 9007199254740993} {
		parsed, err := Parse([]byte(raw))
		require.NoError(t, err)
		state, err := parsed.State()
		require.NoError(t, err)
		require.Equal(t, Ref{Type: "branch", SnapshotID: head}, state.Refs[MainBranch])
		require.NotNil(t, state.Snapshot(head))
		require.Equal(t, parsed.Facts.Columns, state.Schema(state.CurrentSchemaID).Names())
	}
}

func FuzzParseReply(f *testing.F) {
	for _, raw := range []string{tableV1, tableV3, view, function, withProperties(`{"token":"x","a":"b"}`)} {
		f.Add(inReply(raw))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		reply, err := ParseReply(body, nil)
		if err != nil {
			return
		}
		_, _ = reply.Metadata.State()
		_, _ = reply.Metadata.MapDefaultNamespaces(func(catalog.Namespace) catalog.Namespace { return catalog.Namespace{"x"} })
		again, err := ParseReply(body, reply.Metadata)
		require.NoError(t, err)
		require.Same(t, reply.Metadata, again.Metadata)

		// Whatever a validating parser makes of the reply, we made the same of it.
		var sent struct {
			Metadata jsontext.Value `json:"metadata"`
		}
		if json.Unmarshal(body, &sent) != nil {
			return
		}
		var served struct {
			Properties map[string]string `json:"properties,case:ignore"`
		}
		require.NoError(t, json.Unmarshal(reply.Metadata.JSON.Bytes(), &served))
		require.Len(t, CutProperties(served.Properties), len(served.Properties))
		require.True(t, len(reply.Metadata.cut) > 0 || bytes.Equal(sent.Metadata, reply.Metadata.JSON.Bytes()))
	})
}
