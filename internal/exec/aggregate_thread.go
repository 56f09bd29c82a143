package exec

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/hashtable"
	"github.com/eskerdb/esker/internal/memory"
)

const (
	// tableGroups is the most groups in a thread's own table: about what the last cache level holds.
	tableGroups = 1 << 17
	// A table stops at cachedGroups, which is about what the core's own cache holds, if fewer than one
	// row in hopefulHits then finds its group: there are far more groups than it could ever hold.
	cachedGroups, hopefulHits = 1 << 15, 4
	// runRows and runSize bound what is set aside together. Ordering it must stay in cache, and each
	// partition's share must be worth a call.
	runRows, runSize = 1 << 16, 5 << 18
	// A table that was filled by fewer rows per group than this saved less than it cost.
	worthwhileRowsPerGroup = 3
)

// groupingThread is one thread's share of a grouping.
type groupingThread struct {
	*grouping
	index     *hashtable.Index
	states    states
	tableRows int // the rows that went into the table

	bypass     int // the rows to set aside as they are, before trying the table again
	nextBypass int
	carried    []int                // the inputs that are arguments
	pending    *column.BatchBuilder // the packed key and then those, for the next run

	runs     []groupRun
	runArena column.Arena
	runBytes int
	file     *spillFile
	held     memory.Holding
}

func (g *grouping) newThread() *groupingThread {
	own := &groupingThread{
		grouping: g, index: hashtable.NewIndex(pick(g.types, g.keys)), states: g.newStates(),
		carried:    slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.args...)))),
		nextBypass: 8 * tableGroups, held: memory.Holding{Budget: g.Budget},
	}
	if len(g.keys) == 0 {
		own.index.Insert(nil, nil, 1)
		own.states.grow(1)
	}
	return own
}

func (own *groupingThread) hasRuns() bool { return len(own.runs) > 0 }

func (own *groupingThread) add(a *column.Arena, inputs column.Batch) (err error) {
	switch keys := pick(inputs.Columns, own.keys); {
	case len(keys) == 0:
		err = own.update(a, own.states, nil, inputs)
	case own.bypass > 0:
		own.setAside(a, keys, inputs)
	default:
		err = own.addToTable(a, keys, inputs)
	}
	if err != nil {
		return err
	}
	tableBytes := own.index.Size() + own.states.size()
	if len(own.keys) > 0 && own.shouldSpill(own.runBytes+own.states.size()) {
		own.retire(a)
		own.states = own.newStates()
		if err := own.spillRuns(a); err != nil {
			return err
		}
	}
	return own.held.Resize(tableBytes + own.runBytes)
}

func (own *groupingThread) addToTable(a *column.Arena, keys []*column.Vector, inputs column.Batch) error {
	known := own.index.Len()
	groups := own.index.Insert(a, keys, inputs.Rows)
	own.states.grow(own.index.Len())
	if err := own.update(a, own.states, groups, inputs); err != nil {
		return err
	}
	own.tableRows += inputs.Rows
	hits := inputs.Rows - (own.index.Len() - known)
	isHopeless := known < cachedGroups && own.index.Len() >= cachedGroups && hits*hopefulHits < inputs.Rows &&
		own.tableRows < worthwhileRowsPerGroup*own.index.Len() &&
		!slices.ContainsFunc(keys, func(v *column.Vector) bool { return v.Base().Identity() != 0 })
	if isHopeless || own.index.Len() >= tableGroups {
		// Text that arrives coded shrinks by more than its row count shows, since it need not be copied.
		isCoded := !isHopeless && slices.ContainsFunc(keys, func(v *column.Vector) bool { return v.IsCoded() && v.Type.Width() == 0 })
		if own.tableRows < worthwhileRowsPerGroup*own.index.Len() && !isCoded {
			own.bypass, own.nextBypass = own.nextBypass, 4*own.nextBypass
		}
		own.retire(a)
	}
	return nil
}

func (own *groupingThread) setAside(a *column.Arena, keys []*column.Vector, inputs column.Batch) {
	if own.pending == nil {
		own.pending = column.NewBatchBuilder(nil, own.rowTypes(), runRows+column.BatchRows)
	}
	columns := append([]*column.Vector{own.codec.Encode(a, keys, inputs.Rows)}, pick(inputs.Columns, own.carried)...)
	own.pending.Append(column.Batch{Columns: columns, Rows: inputs.Rows})
	if own.bypass -= inputs.Rows; own.bypass <= 0 || own.pending.Rows >= runRows || own.pending.Batch().Size() >= runSize {
		own.retire(a)
	}
}

// rowTypes returns the types of rows that are set aside.
func (own *groupingThread) rowTypes() []*column.Type {
	return append([]*column.Type{own.codec.KeyType()}, pick(own.types, own.carried)...)
}

// retire makes a run of the table, or of the pending rows. Only one of them holds anything.
func (own *groupingThread) retire(a *column.Arena) {
	defer a.Rewind(a.Mark())
	if own.pending != nil && own.pending.Rows > 0 {
		run, _ := own.newRun(a, own.pending.Batch())
		own.pending.Reset()
		own.runs = append(own.runs, run)
	}
	if own.index.Len() == 0 {
		return
	}
	run, order := own.newRun(a, column.Batch{Columns: []*column.Vector{own.index.Keys()}, Rows: own.index.Len()})
	places := column.Alloc[uint32](a, len(order))
	for place, group := range order {
		places[group] = uint32(place)
	}
	run.states, run.ofStates = own.newStates(), true
	run.states.grow(len(places))
	run.states.merge(places, own.states, 0)
	own.runs, own.runBytes, own.tableRows = append(own.runs, run), own.runBytes+run.states.size(), 0
	own.index.Reset()
	own.states.reset()
}

func (own *groupingThread) dropRuns() {
	own.runArena.Free()
	own.runBytes = 0
}
