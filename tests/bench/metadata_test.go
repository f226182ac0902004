//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
)

// table is generated metadata, shaped as Iceberg's Java library writes it for a table that is only appended to.
type table struct {
	location, uuid string
	// reply is the answer to a load, without its closing brace.
	reply []byte
	// These are the places of three times in the reply: the table's, a property's and the oldest snapshot's.
	updated, property, oldest int
	version                   int
	head, sequence            int64
}

const (
	firstTime     = 1_700_000_000_000
	propertyKey   = `"last-compacted-ms":"`
	timeMember    = `"timestamp-ms":`
	updatedMember = `"last-updated-ms":`
)

func newTable(namespace, name string, size int) *table {
	hash := fnv.New64()
	hash.Write([]byte(namespace + "." + name))
	random := rand.New(rand.NewPCG(*seed, hash.Sum64()))
	made := &table{location: "s3://lake/sales/" + namespace + "/" + name, uuid: randomUUID(random)}

	var fields, snapshots, snapshotLog, metadataLog []string
	for id := range min(12+size/10_000, 120) {
		kind := []string{"long", "string", "timestamptz", "decimal(18, 2)", "boolean"}[random.IntN(5)]
		fields = append(fields, fmt.Sprintf(`{"id":%d,"name":"column_%d","required":false,"type":%q}`, id+1, id, kind))
	}
	for filled := 1000 + 70*len(fields); filled < size || made.head == 0; {
		id := random.Int64()
		snapshots = append(snapshots, made.snapshot(id, random))
		snapshotLog = append(snapshotLog, fmt.Sprintf(`{"timestamp-ms":%d,"snapshot-id":%d}`, firstTime+made.sequence, id))
		filled += len(snapshots[len(snapshots)-1]) + len(snapshotLog[len(snapshotLog)-1])
		if len(metadataLog) < 100 {
			metadataLog = append(metadataLog, fmt.Sprintf(`{"timestamp-ms":%d,"metadata-file":%q}`, firstTime+made.sequence, made.file(random)))
			filled += len(metadataLog[len(metadataLog)-1])
		}
		made.head, made.sequence = id, made.sequence+1
	}
	made.reply = fmt.Appendf(nil, `{"metadata-location":%q,"metadata":{"format-version":2,"table-uuid":%q,"location":%q,"last-sequence-number":%d,`+
		updatedMember+`%d,"last-column-id":%d,"current-schema-id":0,"schemas":[{"type":"struct","schema-id":0,"fields":[%s]}],`+
		`"default-spec-id":0,"partition-specs":[{"spec-id":0,"fields":[]}],"last-partition-id":999,"default-sort-order-id":0,`+
		`"sort-orders":[{"order-id":0,"fields":[]}],"properties":{"owner":"etl",`+propertyKey+`%[5]d","write.parquet.compression-codec":"zstd"},`+
		`"current-snapshot-id":%[8]d,"refs":{"main":{"snapshot-id":%[8]d,"type":"branch"}},"snapshots":[%s],"statistics":[],"partition-statistics":[],`+
		`"snapshot-log":[%s],"metadata-log":[%s]},"config":{}`,
		made.file(random), made.uuid, made.location, made.sequence, firstTime, len(fields), strings.Join(fields, ","),
		made.head, strings.Join(snapshots, ","), strings.Join(snapshotLog, ","), strings.Join(metadataLog, ","))
	made.updated = bytes.Index(made.reply, []byte(updatedMember)) + len(updatedMember)
	made.property = bytes.Index(made.reply, []byte(propertyKey)) + len(propertyKey)
	made.oldest = bytes.Index(made.reply, []byte(timeMember)) + len(timeMember)
	return made
}

func (t *table) file(random *rand.Rand) string {
	return fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", t.location, t.sequence, randomUUID(random))
}

// snapshot is an append on top of the table's head.
func (t *table) snapshot(id int64, random *rand.Rand) string {
	parent := ""
	if t.head != 0 {
		parent = fmt.Sprintf(`"parent-snapshot-id":%d,`, t.head)
	}
	files, rows := 1+random.Int64N(200), random.Int64N(1e7)
	return fmt.Sprintf(`{"sequence-number":%d,"snapshot-id":%d,%s"timestamp-ms":%d,"summary":{"operation":"append","spark.app.id":"application_%d",`+
		`"added-data-files":"%d","added-records":"%d","added-files-size":"%d","changed-partition-count":"1","total-records":"%d",`+
		`"total-files-size":"%d","total-data-files":"%d","total-delete-files":"0","total-position-deletes":"0","total-equality-deletes":"0",`+
		`"engine-version":"3.5.6","engine-name":"spark","iceberg-version":"Apache Iceberg 1.10.0"},`+
		`"manifest-list":"%s/metadata/snap-%[2]d-1-%[13]s.avro","schema-id":0}`,
		t.sequence+1, id, parent, firstTime+t.sequence, random.Int64N(1e13), files, rows, 40*rows, rows*t.sequence, 40*rows*t.sequence,
		files*t.sequence, t.location, randomUUID(random))
}

// change makes the reply a new version, by rewriting the numbers at these places.
func (t *table) change(places ...int) {
	t.version++
	for _, place := range places {
		copy(t.reply[place:], fmt.Sprint(firstTime+t.version))
	}
}

// appending is the members of a commit that adds a snapshot.
func (t *table) appending() string {
	random := rand.New(rand.NewPCG(*seed, 0))
	id := random.Int64()
	return fmt.Sprintf(`"requirements":[{"type":"assert-table-uuid","uuid":%q},{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":%d}],`+
		`"updates":[{"action":"add-snapshot","snapshot":%s},{"action":"set-snapshot-ref","ref-name":"main","snapshot-id":%d,"type":"branch"}]`,
		t.uuid, t.head, t.snapshot(id, random), id)
}

func randomUUID(random *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.IntN(1<<12), random.Int64N(1<<48))
}
