package aggregate

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

func init() {
	register(Definition{Name: "windowFunnel", Parameters: "window[, mode, ...]", Syntax: "time, condition, ...", bind: bindFunnel,
		Summary: "Counts how many of the conditions were met in order, within a window from the first."})
}

// event is a time, and a bit for each condition that held then.
type event [2]uint64

func (e event) time() uint64 { return e[0] }
func (e event) met() uint64  { return e[1] }

// eventsModel keeps the rows as events. Its state is those as appendNumbers has them, each two UInt64s.
type eventsModel struct {
	pairList
	keepsIdle bool // rows that meet no condition
	result    func(sorted []event) uint64
}

// requireConditions checks the arguments from one on.
func (c *call) requireConditions(from int) error {
	const maxConditions = 32
	if len(c.args)-from > maxConditions {
		return fault.New(fault.NumberOfArgumentsDoesntMatch, "Aggregate function %s takes at most %d conditions", c.name, maxConditions)
	}
	return c.require(isCondition, "a condition, of type UInt8", from, len(c.args))
}

func (c *call) requireEvents() error {
	if t := c.args[0]; !isWord(t) || !t.IsUnsigned() && t.Kind != column.KindDate && t.Kind != column.KindDateTime {
		return c.illegalType(0, "an unsigned integer, a Date or a DateTime")
	}
	return c.requireConditions(1)
}

func conditionBits(a *column.Arena, conditions []*column.Vector) []uint64 {
	met := column.AllocZeroed[uint64](a, conditions[0].Len())
	for i, condition := range conditions {
		for row, truth := range condition.Truth(a) {
			met[row] |= uint64(truth) << i
		}
	}
	return met
}

// pairList is the part of a model whose state is a list of pairs of words.
type pairList struct{}

func (pairList) Size(s *[]event) int                  { return 16 * cap(*s) }
func (pairList) Merge(s, later *[]event)              { *s = joined(*s, *later) }
func (pairList) Encode(dst []byte, s *[]event) []byte { return appendNumbers(dst, *s) }
func (pairList) Decode(s *[]event, r *reader)         { *s = readNumbers[event](r) }

func sortEvents(events []event) {
	slices.SortFunc(events, func(x, y event) int {
		if x[0] != y[0] {
			return cmp.Compare(x[0], y[0])
		}
		return cmp.Compare(x[1], y[1])
	})
}

func (m eventsModel) Add(a *column.Arena, states [][]event, groups []uint32, args []*column.Vector) {
	times := words(a, args[0])
	for row, met := range conditionBits(a, args[1:]) {
		if met != 0 || m.keepsIdle {
			push(&states[groups[row]], event{times[row], met})
		}
	}
}

func (m eventsModel) Finish(_ *column.Arena, s *[]event, out *column.Builder) {
	sortEvents(*s)
	out.AppendInt64(int64(m.result(*s)))
}

type funnel struct {
	window uint64
	steps  int
	// The modes.
	deduplication, order, increase bool
}

func bindFunnel(c *call) (*Function, error) {
	window, err := c.integer(0, 0, 0, math.MaxInt64, fault.BadArguments)
	f := funnel{window: uint64(window), steps: len(c.args) - 1}
	modes := map[string]*bool{"strict_deduplication": &f.deduplication, "strict_order": &f.order, "strict_increase": &f.increase}
	for i := 1; i < len(c.parameters) && err == nil; i++ {
		var mode string
		if mode, err = c.text(i); modes[mode] == nil {
			return nil, fault.New(fault.BadArguments,
				"The modes of %s are 'strict_deduplication', 'strict_order' and 'strict_increase', not '%s'", c.name, mode)
		}
		*modes[mode] = true
	}
	return modelled(column.UInt8, eventsModel{keepsIdle: f.order, result: f.level}), cmp.Or(err, c.requireEvents())
}

// level follows, for each step, the chain that began last.
func (f funnel) level(events []event) uint64 {
	var began, reached [32]uint64
	level := 0
	for len(events) > 0 {
		now, together := events[0].time(), 1
		for together < len(events) && events[together].time() == now {
			together++
		}
		if events[0].met() == 0 && level > 0 {
			break
		}
		for _, step := range stepsOf(events[:together], f.steps) {
			switch {
			case step == 0:
				began[0], reached[0], level = now, now, max(level, 1)
			case f.deduplication && step < level, f.order && level > 0 && step > level:
				return uint64(level)
			case step <= level && now-began[step-1] <= f.window && (!f.increase || reached[step-1] < now):
				began[step], reached[step], level = began[step-1], now, max(level, step+1)
			}
			if level == f.steps {
				return uint64(level)
			}
		}
		events = events[together:]
	}
	return uint64(level)
}

// stepsOf returns the conditions that some events met, in order, as often as they were met.
func stepsOf(events []event, steps int) []int {
	found := make([]int, 0, 8)
	for _, e := range events {
		for met := e.met() & (1<<steps - 1); met != 0; met &= met - 1 {
			found = append(found, bits.TrailingZeros64(met))
		}
	}
	slices.Sort(found)
	return found
}
