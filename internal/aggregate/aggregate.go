// Package aggregate holds the aggregate functions and their combinators. [Bind] resolves a
// name such as sumIfState for the types of a call; the [Function] makes an [Accumulator],
// which keeps a state for each of many groups in flat, typed slices. [All] lists the
// functions, and [ForColumn] gives the one that folds a column of states.
//
// To add a function, call register in its family's file. Those that decide a query's speed
// implement store themselves; the others describe one group's state with a model, or build on keyed.
package aggregate

import (
	"github.com/eskerdb/esker/internal/column"
)

// Function is an aggregate function resolved for the types of one call. It is safe for concurrent use.
type Function struct {
	Name   string // canonical, with its combinators and without its parameters
	Result *column.Type
	New    func() Accumulator
	// OrderSensitive is set where the order of the rows shows in the result, as in groupArray and any.
	OrderSensitive bool
	// Origin is what [Bind] was given.
	Origin Origin

	newStore func() store
	form     string // equal for two functions that can read each other's states
}

// Origin holds the arguments of [Bind], from which another process can make the same function.
type Origin struct {
	Name       string
	Parameters []*column.Vector
	Arguments  []*column.Type
}

// Accumulator holds one function's state for each of some groups, numbered from 0.
// It serves one goroutine, except as the source of a Merge.
type Accumulator interface {
	// Grow adds empty states until there are that many.
	Grow(groups int)
	// Add gives row i of the arguments to the group groups[i]. The arguments may be of any form,
	// and are valid only during the call. The arena is for scratch memory.
	Add(a *column.Arena, groups []uint32, args []*column.Vector) error
	// AddAll gives every row to one group.
	AddAll(a *column.Arena, group uint32, args []*column.Vector, rows int) error
	// Merge folds the state from+i of other into the group into[i], as rows that came later.
	// Other is of the same function. Those states of it are not used again, so their memory may be
	// taken; other goroutines may be merging its other states at the same time.
	Merge(into []uint32, other Accumulator, from int)
	// AppendState appends a group's state in the form that tables store and workers exchange.
	AppendState(dst []byte, group uint32) []byte
	// MergeState folds in a state that AppendState wrote. A damaged one is an error.
	MergeState(group uint32, state []byte) error
	// Finish returns the results of the groups from one up to another, valid until the arena is
	// rewound or the accumulator changes. It leaves the states able to take more rows.
	Finish(a *column.Arena, from, to int) (*column.Vector, error)
	// Reset drops every group and keeps the memory.
	Reset()
	// Size returns roughly the bytes held. It is called after every batch, so it must be cheap.
	Size() int
}

// States returns the serialized states of the groups from one up to another, as a vector of the type.
func States(a *column.Arena, t *column.Type, accumulator Accumulator, from, to int) *column.Vector {
	states := column.NewBuilder(a, t, to-from)
	for group := from; group < to; group++ {
		states.EndString(accumulator.AppendState(states.Buffer(), uint32(group)))
	}
	return states.Vector()
}
