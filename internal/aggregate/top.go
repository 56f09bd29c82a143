package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/hashtable"
)

func init() {
	register(Definition{Name: "topK", Parameters: "[k[, load_factor[, counts]]]", Syntax: "x", bind: bindTop(false),
		Summary: "Gives an array of about the k most frequent values, by default 10; a third parameter of 'counts' adds their counts."})
	register(Definition{Name: "topKWeighted", Parameters: "[k[, load_factor[, counts]]]", Syntax: "x, weight", bind: bindTop(false),
		Summary: "Is topK with each value counted as many times as its weight."})
	register(Definition{Name: "approx_top_k", Aliases: []string{"approx_top_count"}, CaseInsensitive: true,
		Parameters: "[k[, reserved]]", Syntax: "x", bind: bindTop(true),
		Summary: "Gives about the k most frequent values, each with its count and how far too high that may be."})
	register(Definition{Name: "approx_top_sum", CaseInsensitive: true, Parameters: "[k[, reserved]]", Syntax: "x, weight", bind: bindTop(true),
		Summary: "Is approx_top_k with each value counted as many times as its weight."})
	register(Definition{Name: "anyHeavy", Syntax: "x", ordered: true, Summary: "Gives the value that most rows have, if there is one, and else any.",
		bind: func(c *call) (*Function, error) { return modelled(c.args[0], majorityModel{c.args[0]}), nil }})
}

func bindTop(reserves bool) func(c *call) (*Function, error) {
	return func(c *call) (*Function, error) {
		const most, leastCapacity = 1<<24 - 1, 64
		k, kErr := c.integer(0, 10, 1, most, fault.ArgumentOutOfBound)
		capacity, capacityErr := c.integer(1, 3, 1, most, fault.ArgumentOutOfBound)
		option, optionErr := c.text(2)
		if err := cmp.Or(kErr, capacityErr, optionErr, c.require(isWordInteger, "an integer", 1, len(c.args))); err != nil {
			return nil, err
		}
		if option != "" && option != "counts" {
			return nil, fault.New(fault.BadArguments, "The third parameter of %s can only be 'counts'", c.name)
		}
		if !reserves || len(c.parameters) < 2 {
			capacity *= k
		}
		m, item := topModel{c.args[0], int(k), int(min(max(capacity, k, leastCapacity), most)), reserves || option != ""}, c.args[0]
		if m.counted {
			item = column.NamedTupleOf([]string{"item", "count", "error"}, []*column.Type{item, column.UInt64, column.UInt64})
		}
		return modelled(column.ArrayOf(item), m), nil
	}
}

// topModel is Space-Saving that evicts in batches: a newcomer's count starts from the highest ever
// evicted. Its state is that floor, a count of counters, and then each one's value, count and error.
type topModel struct {
	item        *column.Type
	k, capacity int
	counted     bool
}

type counter struct {
	value        string // packed
	count, error uint64
}

type counters struct {
	all   []counter
	index map[string]int // nil while they are few
	floor uint64
}

func (s *counters) find(value string) *counter {
	const fewCounters = 8
	if s.index == nil && len(s.all) > fewCounters {
		s.index = make(map[string]int, len(s.all))
		for i, c := range s.all {
			s.index[c.value] = i
		}
	}
	if i, ok := s.index[value]; ok {
		return &s.all[i]
	}
	for i := 0; s.index == nil && i < len(s.all); i++ {
		if s.all[i].value == value {
			return &s.all[i]
		}
	}
	return nil
}

func (s *counters) admit(c counter) {
	if s.index != nil {
		s.index[c.value] = len(s.all)
	}
	s.all = append(s.all, counter{c.value, c.count + s.floor, c.error + s.floor})
}

func byCount(x, y counter) int {
	if x.count != y.count {
		return cmp.Compare(y.count, x.count)
	}
	return cmp.Or(cmp.Compare(x.error, y.error), cmp.Compare(x.value, y.value))
}

func (m topModel) evict(s *counters, above int) {
	if len(s.all) <= above {
		return
	}
	slices.SortFunc(s.all, byCount)
	s.floor, s.all = max(s.floor, s.all[m.capacity].count), s.all[:m.capacity]
	s.reindex()
}

// thin is evict for the middle of a stream. It sorts only the counts, and of equal ones keeps the oldest.
func (m topModel) thin(s *counters, counts []uint64) {
	for i := range s.all {
		counts[i] = s.all[i].count
	}
	slices.Sort(counts)
	cut := len(counts) - m.capacity
	lost, equals := counts[cut-1], 0
	for equals < m.capacity && counts[cut+equals] == lost {
		equals++
	}
	s.floor, s.all = max(s.floor, lost), slices.DeleteFunc(s.all, func(c counter) bool {
		if c.count == lost {
			equals--
			return equals < 0
		}
		return c.count < lost
	})
	s.reindex()
}

func (s *counters) reindex() {
	if clear(s.index); s.index != nil {
		for i, c := range s.all {
			s.index[c.value] = i
		}
	}
}

func (m topModel) Size(s *counters) int { return 96 * cap(s.all) }

func (m topModel) Add(a *column.Arena, states []counters, groups []uint32, args []*column.Vector) {
	var packed []byte
	var counts []uint64
	values, weights := args[0], rowWeights(a, args)
	if toGroups(groups).runEnd(0) == len(groups) {
		values, weights = combineEqual(a, values, weights)
	}
	for row, weight := range weights {
		s := &states[groups[row]]
		packed = values.Pack(packed[:0], row)
		if c := s.find(column.AsString(packed)); c != nil {
			c.count += weight
		} else {
			if s.admit(counter{value: string(packed), count: weight}); len(s.all) > 2*m.capacity {
				counts = slices.Grow(counts[:0], len(s.all))[:len(s.all)]
				m.thin(s, counts)
			}
		}
	}
}

// combineEqual returns the distinct values, and the total weight of each.
func combineEqual(a *column.Arena, values *column.Vector, weights []uint64) (*column.Vector, []uint64) {
	index := hashtable.NewIndex([]*column.Type{values.Type})
	ids := index.Insert(a, []*column.Vector{values}, len(weights))
	rows, totals := column.Alloc[uint32](a, index.Len()), column.AllocZeroed[uint64](a, index.Len())
	for row, id := range ids {
		rows[id], totals[id] = uint32(row), totals[id]+weights[row]
	}
	return values.Gather(a, rows), totals
}

func (m topModel) Merge(s, later *counters) {
	// A value that the later state lacks may have had up to its floor there.
	for i := 0; later.floor > 0 && i < len(s.all); i++ {
		s.all[i].count, s.all[i].error = s.all[i].count+later.floor, s.all[i].error+later.floor
	}
	for _, more := range later.all {
		if c := s.find(more.value); c != nil {
			c.count, c.error = c.count+more.count-later.floor, c.error+more.error-later.floor
		} else {
			s.admit(more)
		}
	}
	s.floor += later.floor
	m.evict(s, 2*m.capacity)
}

func (m topModel) Encode(dst []byte, s *counters) []byte {
	m.evict(s, m.capacity)
	dst = appendCount(binary.AppendUvarint(dst, s.floor), len(s.all))
	for _, c := range s.all {
		dst = binary.AppendUvarint(binary.AppendUvarint(append(dst, c.value...), c.count), c.error)
	}
	return dst
}

func (m topModel) Decode(s *counters, r *reader) {
	s.floor, s.all = r.uvarint(), make([]counter, r.count())
	for i := range s.all {
		s.all[i] = counter{string(r.packed(m.item)), r.uvarint(), r.uvarint()}
	}
}

func (m topModel) Finish(_ *column.Arena, s *counters, out *column.Builder) {
	items := out.Elems()
	for _, c := range slices.SortedFunc(slices.Values(s.all), byCount)[:min(m.k, len(s.all))] {
		if !m.counted {
			unpack(items, []byte(c.value))
			continue
		}
		unpack(items.Fields()[0], []byte(c.value))
		column.Append(items.Fields()[1], c.count)
		column.Append(items.Fields()[2], c.error)
		items.EndTuple()
	}
	out.EndList()
}

// majorityModel is Boyer and Moore's vote. Its state is a flag for whether there was a row and
// then, if so, the candidate's value and a count of its lead.
type majorityModel struct{ item *column.Type }

type candidate struct {
	value []byte
	lead  uint64
	seen  bool
}

func (majorityModel) Size(s *candidate) int { return cap(s.value) }

func (m majorityModel) Add(_ *column.Arena, states []candidate, groups []uint32, args []*column.Vector) {
	vote := candidate{lead: 1, seen: true}
	for row, group := range groups {
		vote.value = args[0].Pack(vote.value[:0], row)
		m.Merge(&states[group], &vote)
	}
}

func (majorityModel) Merge(s, later *candidate) {
	switch {
	case !later.seen:
	case s.seen && bytes.Equal(s.value, later.value):
		s.lead += later.lead
	case s.seen && s.lead >= later.lead:
		s.lead -= later.lead
	default:
		*s = candidate{append(s.value[:0], later.value...), later.lead - s.lead, true}
	}
}

func (majorityModel) Encode(dst []byte, s *candidate) []byte {
	if dst = append(dst, column.Flag(s.seen)); !s.seen {
		return dst
	}
	return binary.AppendUvarint(append(dst, s.value...), s.lead)
}

func (m majorityModel) Decode(s *candidate, r *reader) {
	if r.flag() {
		*s = candidate{r.packed(m.item), r.uvarint(), true}
	}
}

func (majorityModel) Finish(_ *column.Arena, s *candidate, out *column.Builder) {
	if s.seen {
		unpack(out, s.value)
	} else {
		out.AppendDefault()
	}
}
