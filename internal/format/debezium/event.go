package debezium

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// event holds the JSON text of an event's members. That of a null is nil.
type event struct {
	before, after, source, schema, op, stamp []byte
	// aside marks a heartbeat, a schema change, a transaction's boundary or Kafka's own tombstone.
	aside bool
}

// unavailable stands for a large value that PostgreSQL left out of its log.
const unavailable = `"__debezium_unavailable_value"`

func refuse(format string, args ...any) error { return fault.New(fault.IncorrectData, format, args...) }

func (e *event) parse(object []byte) {
	members := 0
	for key, value := range jsonscan.Members(object) {
		if members++; string(value) == "null" {
			value = nil
		}
		switch string(key) {
		case "payload":
			if e.aside = value == nil; isObject(value) {
				e.parse(value)
			}
		case "before":
			e.before = value
		case "after":
			e.after = value
		case "source":
			e.source = value
		case "schema":
			e.schema = value
		case "op":
			e.op = bytes.Trim(value, `"`)
		case "ts_ms":
			e.stamp = value
		case "ddl", "tableChanges", "data_collections":
			e.aside = true
		}
	}
	e.aside = e.aside || members == 1 && e.stamp != nil
}

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

func member(object []byte, name string) []byte {
	if isObject(object) {
		for key, value := range jsonscan.Members(object) {
			if string(key) == name && string(value) != "null" {
				return value
			}
		}
	}
	return nil
}

// appendRow adds the row of one event, if it has one.
func (r *rewriter) appendRow(dst, text []byte) ([]byte, error) {
	if len(text) == 0 || string(text) == "null" {
		return dst, nil
	}
	if !isObject(text) || !jsonscan.Valid(text) {
		return nil, refuse("A Debezium event must be one whole JSON object")
	}
	var e event
	e.parse(text)
	row := e.after
	switch op := string(e.op); {
	case e.aside || op == "m":
		return dst, nil
	case op == "t":
		return nil, fault.New(fault.NotImplemented, "Debezium's truncate events are not supported; run TRUNCATE TABLE")
	case op == "d" && len(r.types) > 0 && r.types[r.deleted] == nil && r.types["_op"] == nil:
		return nil, refuse("A delete event needs a column to mark it: the is_deleted of UniqueMergeTree(version, is_deleted), or %s", r.deleted)
	case op == "d":
		row = e.before
	case op != "c" && op != "u" && op != "r":
		return nil, refuse("This is not a Debezium change event: its op is %q, and not c, u, d or r", op)
	}
	if !isObject(row) {
		return nil, refuse("The event has no row in its before or after")
	}
	if err := r.declare(e.schema); err != nil {
		return nil, err
	}
	return r.appendFields(append(dst, '{'), &e, row)
}

func (r *rewriter) appendFields(dst []byte, e *event, row []byte) (_ []byte, err error) {
	isDelete, hasVersion := string(e.op) == "d", false
	for key, value := range jsonscan.Members(row) {
		target := r.types[string(key)]
		// A delete may carry the key alone, with nulls or zeros beside it.
		if target == nil && len(r.types) > 0 || isDelete && (string(value) == "null" || string(key) == r.deleted) {
			continue
		}
		if string(value) == unavailable && !isDelete {
			if value = member(e.before, string(key)); value == nil || string(value) == unavailable {
				return nil, refuse("The event leaves out the value of %s; give the source table REPLICA IDENTITY FULL", key)
			}
		}
		if string(key) == r.deleted || string(key) == r.version && isDelete && string(value) == "0" {
			continue
		}
		hasVersion = hasVersion || string(key) == r.version
		if dst, err = r.appendValue(append(appendString(dst, key), ':'), value, r.declared[string(key)], target); err != nil {
			return nil, refuse("Column %s: %w", key, err)
		}
		dst = append(dst, ',')
	}
	if target := r.types[r.version]; !hasVersion && (target != nil || len(r.types) == 0) {
		if dst, err = e.appendVersion(append(appendString(dst, []byte(r.version)), ':'), target); err != nil {
			return nil, refuse("Column %s: %w", r.version, err)
		}
		dst = append(dst, ',')
	}
	dst = append(append(append(dst, `"_op":"`...), e.op...), `",`...)
	return append(appendString(dst, []byte(r.deleted)), ':', '0'+column.Flag(isDelete), '}'), nil
}

// appendVersion adds a value that grows with the event's place in the source's log.
func (e *event) appendVersion(dst []byte, target *column.Type) ([]byte, error) {
	number := func(name string) uint64 {
		n, _ := strconv.ParseUint(string(member(e.source, name)), 10, 63) // what is absent counts as 0
		return n
	}
	millis, _ := strconv.ParseUint(string(e.stamp), 10, 63) // likewise
	millis = cmp.Or(number("ts_ms"), millis)
	switch {
	case target != nil && isTime(target):
		return appendTime(dst, time.UnixMilli(int64(millis)), target), nil
	case target != nil && target.Kind != column.KindUInt64 && target.Kind != column.KindInt64:
		return nil, refuse("a position in the source's log needs UInt64, Int64 or a time, not %s", target)
	}
	var position uint64
	switch file := string(bytes.Trim(member(e.source, "file"), `"`)); {
	case number("lsn") != 0 || string(member(e.source, "connector")) == `"postgresql"`:
		position = number("lsn")
	case file != "":
		// The binlog's number has 20 bits, the offset in it 32, and the row within the event 11.
		serial, _ := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 20)
		position = serial<<43 + number("pos")<<11 + min(number("row"), 1<<11-1)
	case millis == 0:
		return nil, refuse("the event has no lsn, binlog position or ts_ms to order it by")
	default:
		position = millis
	}
	if string(e.op) == "r" && position > 0 {
		position-- // a snapshot precedes the change that is logged where it was taken
	}
	return strconv.AppendUint(dst, position, 10), nil
}

// field is a field's description in the schema envelope.
type field struct {
	Field, Type, Name string
	Parameters        map[string]string
	Fields            []*field
	Items             *field
}

// declare takes in an envelope's schema, which is nearly always that of the event before.
func (r *rewriter) declare(schema []byte) error {
	if bytes.Equal(schema, r.schema) {
		return nil
	}
	var envelope field
	if schema != nil && json.Unmarshal(schema, &envelope) != nil {
		return refuse("The event's schema is not one of Kafka Connect's")
	}
	r.schema, r.declared = bytes.Clone(schema), map[string]*field{}
	for _, part := range envelope.Fields {
		if part == nil || part.Field != "before" && part.Field != "after" {
			continue
		}
		for _, f := range part.Fields {
			if f != nil {
				r.declared[f.Field] = f
			}
		}
	}
	return nil
}
