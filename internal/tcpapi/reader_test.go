package tcpapi

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"

	"github.com/ClickHouse/ch-go/compress"
	"github.com/ClickHouse/ch-go/proto"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
)

// conversation is a client's packets, as ch-go writes them, up to the end of a query with one table.
func conversation(t testing.TB, revision int, compression proto.Compression) []byte {
	var b proto.Buffer
	proto.ClientHello{Name: "test", ProtocolVersion: revision, Database: "db", User: "user", Password: "key"}.Encode(&b)
	if proto.FeatureAddendum.In(revision) {
		b.PutString("quota")
	}
	proto.Query{
		ID: "id", Body: "SELECT 1", Stage: proto.StageComplete, Compression: compression,
		Info:       proto.ClientInfo{Query: proto.ClientQueryInitial, Interface: proto.InterfaceTCP, ProtocolVersion: revision},
		Settings:   []proto.Setting{{Key: "readonly", Value: "2", Important: true}, {Key: "unknown", Value: "1"}},
		Parameters: []proto.Parameter{{Key: "p", Value: `'it\'s \\t'`}},
	}.EncodeAware(&b, revision)
	for _, input := range []proto.Input{{{Name: "n", Data: proto.ColInt8{1, 2}}}, nil} {
		var block proto.Buffer
		if err := (proto.Block{Columns: len(input), Rows: 2 * len(input)}).EncodeBlock(&block, revision, input); err != nil {
			t.Fatal(err)
		}
		if frames := compress.NewWriter(0, compress.LZ4); compression == proto.CompressionEnabled {
			if err := frames.Compress(block.Buf); err != nil {
				t.Fatal(err)
			}
			block.Buf = frames.Data
		}
		proto.ClientCodeData.Encode(&b)
		b.PutString("numbers")
		b.PutRaw(block.Buf)
	}
	return b.Buf
}

func readRequest(data []byte) (*coordinator.Request, error) {
	r := &reader{in: bufio.NewReader(bytes.NewReader(data))}
	r.code()
	r.hello(settings.CompatibleRevision)
	r.skipAddendum()
	r.code()
	q := r.query()
	request := &coordinator.Request{ID: q.id, Text: q.text, Tables: r.tables()}
	if r.err != nil {
		return nil, r.err
	}
	return request, q.configure(request)
}

func TestEveryRevision(t *testing.T) {
	for revision := proto.FeatureSettingsSerializedAsStrings.Version(); revision <= settings.CompatibleRevision; revision++ {
		request, err := readRequest(conversation(t, revision, proto.Compression(revision%2)))
		if err != nil {
			t.Fatalf("revision %d: %v", revision, err)
		}
		if request.Text != "SELECT 1" || !reflect.DeepEqual(request.Settings, settings.Values{"readonly": "2"}) || request.Tables[0].Batches[0].Rows != 2 ||
			proto.FeatureParameters.In(revision) && request.Parameters["p"] != `it's \t` {
			t.Errorf("revision %d: %+v", revision, request)
		}
	}
	if _, err := readRequest(conversation(t, 54428, proto.CompressionDisabled)); !fault.Is(err, fault.NotImplemented) {
		t.Errorf("an older revision: %v", err)
	}
}

func TestBrokenPackets(t *testing.T) {
	for _, compression := range []proto.Compression{proto.CompressionDisabled, proto.CompressionEnabled} {
		whole := conversation(t, settings.CompatibleRevision, compression)
		for size := range whole {
			if _, err := readRequest(whole[:size]); err == nil {
				t.Errorf("%d bytes of %d passed for a whole query", size, len(whole))
			}
		}
	}
	if _, err := readRequest([]byte("\x00\xff\xff\xff\xff\xff\xff\xff\xff\x7f")); !fault.Is(err, fault.TooLargeStringSize) {
		t.Errorf("an enormous name: %v", err)
	}
}

func FuzzPackets(f *testing.F) {
	f.Add(conversation(f, settings.CompatibleRevision, proto.CompressionDisabled))
	f.Add(conversation(f, 54441, proto.CompressionEnabled))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := readRequest(data); fault.Is(err, fault.LogicalError) || fault.Is(err, fault.StdException) {
			t.Fatal(err)
		}
	})
}
