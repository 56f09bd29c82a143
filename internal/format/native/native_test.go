package native

import (
	"bufio"
	"bytes"
	"io"
	"testing"

	"github.com/eskerdb/esker/internal/column"
)

func TestBlocksFollowTheRevision(t *testing.T) {
	const info, start, values = "\x01\x00\x02\xff\xff\xff\xff\x00", "\x01\x02\x01n\x05UInt8", "\x07\x09"
	schema := column.Schema{{Name: "n", Type: column.UInt8}}
	batch := column.Batch{Columns: []*column.Vector{column.Of[uint8](column.UInt8, 7, 9)}, Rows: 2}
	for revision, want := range map[int]string{0: start + values, 54405: info + start + values, 54460: info + start + "\x00" + values} {
		encoder, err := NewEncoder(schema, revision)
		if err != nil {
			t.Fatal(err)
		}
		if got := encoder.AppendBlock(nil, batch); string(got) != want {
			t.Errorf("revision %d: wrote %q", revision, got)
		}
		in := bufio.NewReader(bytes.NewReader([]byte(want + "next packet")))
		_, got, err := NewDecoder(in, revision).Block(nil)
		if rest, _ := io.ReadAll(in); err != nil || string(got.Columns[0].Raw()) != values || string(rest) != "next packet" {
			t.Errorf("revision %d: read %v, %v, leaving %q", revision, got, err, rest)
		}
	}
}

func TestLowCardinalityArrivesCoded(t *testing.T) {
	encoder, err := NewEncoder(column.Schema{{Name: "s", Type: column.String.WithLowCardinality(true)}}, 0)
	if err != nil {
		t.Fatal(err)
	}
	block := encoder.AppendBlock(nil, column.Batch{Columns: []*column.Vector{column.OfStrings("a", "", "a", "b")}, Rows: 4})
	_, got, err := NewDecoder(bufio.NewReader(bytes.NewReader(block)), 0).Block(nil)
	if err != nil || !got.Columns[0].IsCoded() || got.Columns[0].Base().Len() != 3 || string(got.Columns[0].Bytes(3)) != "b" {
		t.Errorf("got %v, %v", got, err)
	}
}
