package tcpapi

import (
	"bufio"
	"encoding/binary"
	"io"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/format/native"
)

// What a client may claim. Memory for text is taken only as the bytes arrive.
const (
	mostNameBytes  = 16 << 10
	mostQueryBytes = 256 << 20 // of all the text in a packet, which may hold an INSERT's data
	mostSettings   = 10_000

	bufferSize = 64 << 10
)

// The flags of a setting.
const (
	importantSetting = 1
	quotedSetting    = 2
)

// reader reads a client's packets. ch-go's own decoders allocate any length that a peer claims, so
// they are not used. After the first failure, which err keeps, every field reads as zero.
type reader struct {
	in       *bufio.Reader
	revision int
	err      error
	room     uint64 // for more text in this packet

	compressed bool // as the last Query said
	frames     *bufio.Reader
	blocks     *native.Decoder
}

type hello struct {
	agent                    string
	revision                 int
	database, user, password string
}

type query struct {
	id, text             string
	settings, parameters []setting
	stage                uint64
}

type setting struct {
	name, value string
	flags       uint64
}

// block is the content of a Data packet. One with no columns ends a run of them.
type block struct {
	table  string
	schema column.Schema
	batch  column.Batch
}

func (r *reader) has(feature proto.Feature) bool { return feature.In(r.revision) }

func (r *reader) fail(code fault.Code, message string, args ...any) {
	if r.err == nil {
		r.err = fault.New(code, message, args...)
	}
}

func (r *reader) check(err error) {
	if err != nil {
		r.fail(fault.NetworkError, "Cannot read a whole packet from the client: %s", err.Error())
	}
}

// code starts a packet.
func (r *reader) code() uint64 {
	r.room = mostQueryBytes
	return r.number()
}

func (r *reader) number() uint64 {
	if r.err != nil {
		return 0
	}
	value, err := binary.ReadUvarint(r.in)
	if r.check(err); err != nil {
		return 0
	}
	return value
}

func (r *reader) skip(size int) {
	if r.err == nil {
		_, err := r.in.Discard(size)
		r.check(err)
	}
}

func (r *reader) skipNumbers(count int) {
	for range count {
		r.number()
	}
}

func (r *reader) skipNames(count int) {
	for range count {
		r.name()
	}
}

func (r *reader) name() string { return r.text(mostNameBytes) }

func (r *reader) text(limit uint64) string {
	size := r.number()
	if limit = min(limit, r.room); size > limit {
		r.fail(fault.TooLargeStringSize, "A packet claims a string of %d bytes, and the limit there is %d", size, limit)
	}
	r.room -= min(size, limit)
	var text strings.Builder
	for left := int(min(size, limit)); left > 0 && r.err == nil; {
		chunk, err := r.in.Peek(min(left, r.in.Size()))
		r.check(err)
		text.Write(chunk)
		r.skip(len(chunk))
		left -= len(chunk)
	}
	return text.String()
}

// hello reads a Hello, and settles on the lower of the two sides' revisions.
func (r *reader) hello(serverRevision int) (h hello) {
	h.agent = r.name()
	r.skipNumbers(2) // the client's version
	h.revision = int(min(r.number(), uint64(serverRevision)))
	h.database, h.user, h.password = r.name(), r.name(), r.name()
	if r.revision = h.revision; !r.has(proto.FeatureSettingsSerializedAsStrings) {
		r.fail(fault.NotImplemented, "The client speaks revision %d of the native protocol, and the oldest supported is %d",
			h.revision, proto.FeatureSettingsSerializedAsStrings.Version())
	}
	return h
}

// skipAddendum passes the quota key, which follows the server's Hello with no packet code.
func (r *reader) skipAddendum() {
	if r.has(proto.FeatureAddendum) {
		r.name()
	}
}

func (r *reader) query() (q query) {
	q.id = r.name()
	r.skipClientInfo()
	q.settings = r.settings()
	if r.has(proto.FeatureInterServerSecret) {
		r.name()
	}
	q.stage, r.compressed, q.text = r.number(), r.number() != 0, r.text(mostQueryBytes)
	if r.has(proto.FeatureParameters) {
		q.parameters = r.settings()
	}
	source := r.in
	if r.compressed {
		if r.frames == nil {
			r.frames = bufio.NewReaderSize(compression.NewFrameReader(r.in), bufferSize)
		}
		source = r.frames
	}
	r.blocks = native.NewDecoder(source, r.revision)
	return q
}

func (r *reader) skipClientInfo() {
	if kind := r.number(); kind == uint64(proto.ClientQueryNone) {
		return
	}
	r.skipNames(3) // the first server's user, query and address
	if r.has(proto.FeatureQueryStartTime) {
		r.skip(8)
	}
	if r.number() != uint64(proto.InterfaceTCP) {
		r.fail(fault.NotImplemented, "Queries that another server passes on are not supported")
	}
	r.skipNames(3)   // the system's user, the host and the program
	r.skipNumbers(3) // its version and revision
	r.name()         // the quota key
	if r.has(proto.FeatureDistributedDepth) {
		r.number()
	}
	r.number() // the version's patch
	if r.has(proto.FeatureOpenTelemetry) && r.number() != 0 {
		r.skip(16 + 8) // the trace and the span, then their state and flags
		r.name()
		r.skip(1)
	}
	if r.has(proto.FeatureParallelReplicas) {
		r.skipNumbers(3)
	}
}

func (r *reader) settings() (list []setting) {
	for name := r.name(); name != "" && r.err == nil; name = r.name() {
		if list = append(list, setting{name: name, flags: r.number(), value: r.text(mostQueryBytes)}); len(list) > mostSettings {
			r.fail(fault.BadArguments, "A query has more than %d settings or parameters", mostSettings)
		}
	}
	return list
}

func (r *reader) block(a *column.Arena) (b block) {
	if b.table = r.name(); r.blocks == nil {
		r.fail(fault.UnexpectedPacketFromClient, "The client sent data before any query")
	}
	if r.err != nil {
		return block{}
	}
	if b.schema, b.batch, r.err = r.blocks.Block(a); r.err == io.EOF { //nolint:errorlint // Block returns it bare
		r.err = nil
		r.check(io.ErrUnexpectedEOF)
	}
	return b
}
