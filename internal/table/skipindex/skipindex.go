// Package skipindex summarizes blocks of a part's granules so that scans can skip them: the
// indexes that a table declares ([New]), and the one that its sort key implies ([SortKey]).
//
// The write path feeds a [Builder] and has it write a section of the part. A scan asks
// [Index.Probe] what its conditions can learn, and runs that on each part.
package skipindex

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/part"
	"github.com/eskerdb/esker/internal/table/ranges"
)

// Index is a compiled index. It is safe for concurrent use.
type Index struct {
	Name  string
	Exprs []*expr.Expr // over the table's columns

	typeText    string
	granularity int // granules in a block
	method      method
}

// method is a type of index.
type method interface {
	// summarize appends the summary of a block, given as the values of the expressions.
	summarize(a *column.Arena, dst []byte, values []*column.Vector) []byte
	// decode prepares the summaries of a part's blocks for its judges.
	decode(summaries [][]byte, types []*column.Type) (*contents, error)
	// judge returns how to judge a condition, or nil if the index says nothing of it.
	judge(session *function.Session, exprs []*expr.Expr, condition *expr.Expr) judge
}

// contents is one part's index, in the fields that its method uses.
type contents struct {
	blocks  int
	bounds  []part.Bounds // for each expression
	rows    column.Batch  // the distinct rows of each block in turn,
	owners  []uint32      // and the block of each
	full    []uint32      // the blocks with too many to keep
	filters [][]filter    // for each block and expression
}

// judge returns a verdict for each block.
type judge func(a *column.Arena, c *contents) []ranges.Verdict

// New compiles an index of a type such as "bloom_filter(0.025)", with blocks of that many granules.
func New(name, typeText string, granularity int, exprs []*expr.Expr) (*Index, error) {
	family, rest, _ := strings.Cut(strings.ReplaceAll(typeText, " ", ""), "(")
	var args []float64
	for text := range strings.FieldsFuncSeq(strings.TrimSuffix(rest, ")"), func(r rune) bool { return r == ',' }) {
		arg, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fault.New(fault.BadArguments, "The arguments of index %s must be numbers, and %s is not", name, text)
		}
		args = append(args, arg)
	}
	x := &Index{Name: name, Exprs: exprs, typeText: fmt.Sprint(family, args), granularity: min(max(granularity, 1), 1<<30)}
	var err error
	switch family {
	case "minmax":
		x.method, err = newMinMax(args)
	case "set":
		x.method, err = newSet(args)
	case "bloom_filter":
		x.method, err = newValueBloom(args, x.types())
	case "tokenbf_v1", "ngrambf_v1":
		x.method, err = newTextBloom(family == "ngrambf_v1", args, x.types())
	default:
		err = fault.New(fault.IncorrectQuery, "its type is not one of minmax, set, bloom_filter, tokenbf_v1 and ngrambf_v1")
	}
	if err != nil {
		return nil, fault.New(fault.CodeOf(err), "Cannot make index %s of type %s: %w", name, typeText, err)
	}
	return x, nil
}

// SortKey returns the index of a sort key, whose builder needs rows in the key's order.
func SortKey(exprs []*expr.Expr) *Index {
	return &Index{Name: "PrimaryKey", Exprs: exprs, typeText: "key", granularity: 1, method: minMax{sorted: true}}
}

func (x *Index) types() []*column.Type {
	types := make([]*column.Type, len(x.Exprs))
	for i, e := range x.Exprs {
		types[i] = e.Type
	}
	return types
}

// Section returns the name of the section that holds the index, given the id under which the
// part stores the table's column at each position. The name digests all that the contents depend
// on, so after a change of type or definition an old part simply lacks the index.
func (x *Index) Section(storedID func(position int) uint32) string {
	text := fmt.Append(nil, x.typeText, " ", x.granularity)
	for _, e := range x.Exprs {
		text = e.AppendShape(text, storedID)
	}
	return fmt.Sprintf("index/%016x", xxh3.Hash(text))
}

func packRow(dst []byte, values []*column.Vector, row int) []byte {
	for _, v := range values {
		dst = v.Pack(dst, row)
	}
	return dst
}

// Probe is what an index can say of some conditions. It is safe for concurrent use.
type Probe struct {
	Index  *Index
	judges []judge // for each condition; nil where it has nothing to say
}

// Probe prepares conditions over the table's columns. It returns nil if the index is of no use to them.
func (x *Index) Probe(session *function.Session, conditions []*expr.Expr) *Probe {
	p := &Probe{Index: x, judges: make([]judge, len(conditions))}
	for i, condition := range conditions {
		p.judges[i] = x.method.judge(session, x.Exprs, condition)
	}
	if !slices.ContainsFunc(p.judges, func(j judge) bool { return j != nil }) {
		return nil
	}
	return p
}

// Narrow removes from verdicts[condition][granule] what the index in that section of a part
// rules out. If the part lacks the section it changes nothing.
func (p *Probe) Narrow(ctx context.Context, a *column.Arena, r *part.Reader, section string, verdicts [][]ranges.Verdict) error {
	x := p.Index
	c, err := part.Load(ctx, r, section, func(data []byte) (*contents, error) {
		summaries, err := split(data, (r.Granules()+x.granularity-1)/x.granularity)
		if err != nil {
			return nil, err
		}
		return x.method.decode(summaries, x.types())
	})
	if c == nil || err != nil {
		return err
	}
	for i, judge := range p.judges {
		if judge == nil {
			continue
		}
		blocks := judge(a, c)
		for granule := range verdicts[i] {
			verdicts[i][granule] &= blocks[granule/x.granularity]
		}
	}
	return nil
}

var errMalformed = fault.New(fault.CorruptedData, "the index does not fit its definition")

func appendCounted(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// split undoes that many calls of [appendCounted].
func split(data []byte, count int) ([][]byte, error) {
	var pieces [][]byte
	for len(data) > 0 {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, errMalformed
		}
		pieces, data = append(pieces, data[n:][:size]), data[n+int(size):]
	}
	if len(pieces) != count {
		return nil, errMalformed
	}
	return pieces, nil
}

// logical extends a judge of single conditions, which says only where they may hold, over AND and OR.
func logical(e *expr.Expr, depth int, single func(*expr.Expr) judge) judge {
	const deepest = 8 // aliases can make a tree exponentially large
	isAnd := e.Name() == "and"
	if whole := single(e); whole != nil || depth == deepest || !isAnd && e.Name() != "or" {
		return whole
	}
	var judges []judge
	for _, arg := range e.Args {
		if j := logical(arg, depth+1, single); j != nil {
			judges = append(judges, j)
		} else if !isAnd {
			return nil
		}
	}
	if len(judges) == 0 {
		return nil
	}
	return func(a *column.Arena, c *contents) []ranges.Verdict {
		verdicts := judges[0](a, c)
		for _, next := range judges[1:] {
			for block, verdict := range next(a, c) {
				if isAnd {
					verdicts[block] &= verdict
				} else {
					verdicts[block] |= verdict
				}
			}
		}
		return verdicts
	}
}

func mayHold(may bool) ranges.Verdict {
	return ranges.False | ranges.Null | ranges.True*ranges.Verdict(column.Flag(may))
}
