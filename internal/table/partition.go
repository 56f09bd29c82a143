package table

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/textcodec"
)

// WholeTable is the id of the one partition of a table without a partition key.
const WholeTable = "all"

func init() {
	kit.Family{Category: "Other"}.Add("partitionId partitionID", "x, ...", "Gives the id of the partition whose key has these values.",
		kit.Fixed(".", kit.Text(func(dst []byte, args kit.Args, row int) []byte { return append(dst, PartitionID(args, row)...) })))
}

// PartitionID returns the id of the partition that a row of a partition key's values names. As in
// ClickHouse, integers and dates are spelled out, and anything else is hashed.
func PartitionID(values []*column.Vector, row int) string {
	if len(values) == 0 {
		return WholeTable
	}
	spelled := make([]string, len(values))
	for i, v := range values {
		switch t := v.Type; {
		case v.IsNull(row) || t.Layout() > column.I64 || t.Kind == column.KindDecimal || t.Kind == column.KindDateTime64:
			return hashedID(values, row)
		case t.Kind == column.KindDate:
			spelled[i] = time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int64(row))).Format("20060102")
		case t.Layout().IsSigned():
			spelled[i] = strconv.FormatInt(v.Int64(row), 10)
		default:
			spelled[i] = strconv.FormatUint(v.Uint64(row), 10)
		}
	}
	return strings.Join(spelled, "-")
}

func hashedID(values []*column.Vector, row int) string {
	var tagged []byte
	for _, v := range values {
		tagged = appendTagged(tagged, v, row)
	}
	digest, err := expr.Call(&function.Session{}, "sipHash128", expr.Constant(column.OfStrings(string(tagged))))
	if err != nil {
		panic(err) // the function is always there, and takes any String
	}
	return hex.EncodeToString(digest.Value.Bytes(0))
}

// The tags by which ClickHouse tells values apart when it hashes a partition.
const tagNull, tagUnsigned, tagSigned, tagFloat, tagString, tagArray, tagTuple = 0, 1, 2, 3, 16, 17, 18

var (
	wideTags = map[column.Kind]byte{
		column.KindUInt128: 4, column.KindInt128: 5, column.KindUInt256: 24, column.KindInt256: 25, column.KindUUID: 4, column.KindIPv6: 31,
	}
	decimalTags = map[column.Layout]byte{column.I32: 19, column.I64: 20, column.I128: 21, column.I256: 23}
)

func appendTagged(dst []byte, v *column.Vector, row int) []byte {
	number := func(tag byte, n uint64) []byte { return binary.LittleEndian.AppendUint64(append(dst, tag), n) }
	v, row = v.Resolve(row)
	switch t := v.Type; {
	case v.IsNull(row):
		return append(dst, tagNull)
	case t.Layout() == column.Bytes:
		return append(number(tagString, uint64(len(v.Bytes(row)))), v.Bytes(row)...)
	case t.Layout() == column.List:
		elems, from, to := v.Elements(row)
		for dst = number(tagArray, uint64(to-from)); from < to; from++ {
			dst = appendTagged(dst, elems, from)
		}
		return dst
	case t.Layout() == column.Fields:
		dst = number(tagTuple, uint64(len(t.Fields)))
		for _, field := range v.Fields() {
			dst = appendTagged(dst, field, row)
		}
		return dst
	case t.Kind == column.KindDecimal || t.Kind == column.KindDateTime64:
		return append(append(dst, decimalTags[t.Layout()]), v.Slice(row, row+1).Raw()...)
	case t.Layout().IsWide():
		return append(append(dst, wideTags[t.Kind]), v.Slice(row, row+1).Raw()...)
	case t.IsFloat():
		return number(tagFloat, math.Float64bits(v.Float64(row)))
	case t.Layout().IsSigned():
		return number(tagSigned, v.Uint64(row))
	default:
		return number(tagUnsigned, v.Uint64(row))
	}
}

// PartitionText returns the value of a part's partition as system.parts shows it.
func (s *Schema) PartitionText(p *catalog.Part) (string, error) {
	if len(s.PartitionKey) == 0 {
		return "tuple()", nil
	}
	types := make([]*column.Type, len(s.PartitionKey))
	for i, e := range s.PartitionKey {
		types[i] = e.Type
	}
	t := types[0]
	if len(types) > 1 {
		t = column.TupleOf(types...) // which packs as its fields do in turn
	}
	value := column.NewBuilder(nil, t, 1)
	if _, err := value.Unpack(p.PartitionValue); err != nil {
		return "", fault.New(fault.CorruptedData, "The partition of part %s cannot be read: %w", p.Name(), err)
	}
	return string(textcodec.NewPrinter(t, textcodec.Plain, textcodec.NewOptions(nil))(nil, value.Vector(), 0)), nil
}

// Selection names some of a table's parts. The zero value names all.
type Selection struct {
	Partition string // an id
	Part      string // a name
}

// Select resolves a PARTITION or PART clause, which may be nil.
func (s *Schema) Select(binder *bind.Binder, clause *sql.Partition) (Selection, error) {
	if clause == nil || clause.Value == nil {
		return Selection{}, nil
	}
	if !clause.ID && !clause.Part {
		id, err := s.partitionNamed(binder, clause.Value)
		return Selection{Partition: id}, err
	}
	name, err := binder.Constant(clause.Value)
	switch {
	case err != nil:
		return Selection{}, err
	case !name.Type.IsString() || len(name.Bytes(0)) == 0:
		return Selection{}, fault.New(fault.InvalidPartitionValue, "%s is not the name of a part or the id of a partition", sql.Format(clause.Value))
	case clause.Part:
		return Selection{Part: string(name.Bytes(0))}, nil
	}
	return Selection{Partition: string(name.Bytes(0))}, nil
}

func (s *Schema) partitionNamed(binder *bind.Binder, written sql.Expr) (string, error) {
	elements := sql.Elements(written)
	if len(elements) != len(s.PartitionKey) {
		return "", fault.New(fault.InvalidPartitionValue, "The partition %s has %d values, but the table's partition key has %d",
			sql.Format(written), len(elements), len(s.PartitionKey))
	}
	values := make([]*column.Vector, len(elements))
	for i, element := range elements {
		given, err := binder.Constant(element)
		if err != nil {
			return "", err
		}
		if values[i], err = s.partitionValue(given, s.PartitionKey[i].Type); err != nil {
			return "", fmt.Errorf("the partition %s: %w", sql.Format(written), err)
		}
	}
	return PartitionID(values, 0), nil
}

// partitionValue converts without wrapping around, which would name another partition.
func (s *Schema) partitionValue(given *column.Vector, t *column.Type) (*column.Vector, error) {
	value := expr.Constant(given)
	if given.Type.IsString() && t.IsInteger() && t.Kind != column.KindBool {
		wide, err := expr.Cast(s.session, value, column.Int256)
		if err != nil {
			return nil, err
		}
		value = wide
	}
	value, err := expr.Call(s.session, "accurateCast", value, expr.Constant(column.OfStrings(t.String())))
	if err != nil {
		return nil, err
	}
	values, err := expr.NewEvaluator(value).Run(nil, column.Batch{Rows: 1})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// Of returns the table's parts that the selection names, in a new slice. A part that it names must exist.
func (s Selection) Of(t *catalog.Table) ([]*catalog.Part, error) {
	parts := s.Among(t.Parts())
	if s.Part != "" && len(parts) == 0 {
		return nil, fault.New(fault.NoSuchDataPart, "Table %s has no part %s", t.Name, s.Part)
	}
	return parts, nil
}

// Among returns those of some parts that the selection names, in a new slice.
func (s Selection) Among(parts []*catalog.Part) (named []*catalog.Part) {
	for _, p := range parts {
		if (s.Partition == "" || s.Partition == p.Partition) && (s.Part == "" || s.Part == p.Name()) {
			named = append(named, p)
		}
	}
	return named
}

// IDs returns the ids of some parts.
func IDs(parts []*catalog.Part) []catalog.PartID {
	ids := make([]catalog.PartID, len(parts))
	for i, p := range parts {
		ids[i] = p.ID
	}
	return ids
}
