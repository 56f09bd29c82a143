package expr

import (
	"slices"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

// Evaluator computes some expressions, batch after batch, for one goroutine. Subtrees that are
// alike are computed once per batch.
type Evaluator struct {
	roots []*step
	steps map[uint64][]*step
	frame frame // counts the batches, and the subsets of them, that were evaluated
}

type frame int64

// step is one distinct subtree, with its result for the latest frame.
type step struct {
	*Expr
	args   []*step
	body   *Evaluator
	frame  frame
	result *column.Vector
	shared sharedResult
}

// scope is the rows being evaluated.
type scope struct {
	arena *column.Arena
	batch column.Batch
	frame frame
}

// NewEvaluator returns an evaluator of the expressions.
func NewEvaluator(exprs ...*Expr) *Evaluator {
	v := &Evaluator{steps: map[uint64][]*step{}}
	for _, e := range exprs {
		v.roots = append(v.roots, v.compile(e))
	}
	return v
}

func (v *Evaluator) compile(e *Expr) *step {
	if i := slices.IndexFunc(v.steps[e.hash], func(s *step) bool { return s.Equal(e) }); i >= 0 {
		return v.steps[e.hash][i]
	}
	s := &step{Expr: e}
	for _, arg := range e.Args {
		s.args = append(s.args, v.compile(arg))
	}
	if e.Body != nil {
		s.body = NewEvaluator(e.Body)
	}
	v.steps[e.hash] = append(v.steps[e.hash], s)
	return s
}

// Run returns each expression's values, in any form. They may share memory with the batch,
// whose columns that no expression reads may be nil.
func (v *Evaluator) Run(a *column.Arena, batch column.Batch) ([]*column.Vector, error) {
	return v.evaluateAll(v.newScope(a, batch), v.roots)
}

// Select returns the rows, in rising order, for which every expression is true. An expression
// fails the call only on a row that passed those before it.
func (v *Evaluator) Select(a *column.Arena, batch column.Batch) ([]uint32, error) {
	in := v.newScope(a, batch)
	var (
		rows []uint32 // the batch's rows that are in scope; nil for all
		mask []uint8  // those in scope that have passed; nil for all
	)
	narrow := func() {
		passed := column.Selected(a, mask)
		if mask = nil; rows != nil {
			column.GatherValues(passed, rows, passed)
		}
		rows = passed
	}
	for i, root := range v.roots {
		if mask != nil && (root.isCostly() || countOnes(mask) < len(mask)/4) {
			if narrow(); len(rows) == 0 {
				return rows, nil
			}
			in = v.subset(scope{arena: a, batch: batch}, rows, v.roots[i:]...)
		}
		value, err := v.evaluate(in, root)
		if err != nil && mask != nil {
			narrow()
			in = v.subset(scope{arena: a, batch: batch}, rows, v.roots[i:]...)
			value, err = v.evaluate(in, root)
		}
		if err != nil {
			return nil, err
		}
		mask = both(value.Truth(a), mask)
	}
	if mask == nil {
		return column.Sequence(a, batch.Rows), nil
	}
	narrow()
	return rows, nil
}

// isCostly guesses whether gathering the surviving rows first costs less than it saves.
func (s *step) isCostly() bool {
	return s.Kind == KindLambda || s.Kind == KindColumn && s.Type.Layout() >= column.List
}

func (v *Evaluator) newScope(a *column.Arena, batch column.Batch) scope {
	v.frame++
	return scope{a, batch, v.frame}
}

// subset returns a scope of some of the rows, with the columns that the steps read.
func (v *Evaluator) subset(in scope, rows []uint32, steps ...*step) scope {
	batch := column.Batch{Columns: make([]*column.Vector, len(in.batch.Columns)), Rows: len(rows)}
	sub := v.newScope(in.arena, batch)
	var visit func(s *step)
	visit = func(s *step) {
		if s.frame == -sub.frame {
			return
		}
		if s.frame = -sub.frame; s.Kind == KindColumn { // marks it visited, and matches no scope
			batch.Columns[s.Index] = in.batch.Columns[s.Index].Gather(in.arena, rows)
		}
		for _, arg := range s.args {
			visit(arg)
		}
	}
	for _, s := range steps {
		visit(s)
	}
	return sub
}

func (v *Evaluator) evaluateAll(in scope, steps []*step) (values []*column.Vector, err error) {
	values = make([]*column.Vector, len(steps))
	for i, s := range steps {
		if values[i], err = v.evaluate(in, s); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (v *Evaluator) evaluate(in scope, s *step) (*column.Vector, error) {
	switch {
	case s.Kind == KindColumn:
		return in.batch.Columns[s.Index].WithType(s.Type), nil
	case s.Kind == KindConstant:
		return s.Value.Repeat(0, in.batch.Rows), nil
	case s.frame == in.frame:
		return s.result, nil
	}
	args, err := v.evaluateAll(in, s.args)
	if err != nil && s.Kind == KindCall {
		args, err = v.evaluateLazily(in, s, err)
	}
	if err != nil {
		return nil, err
	}
	result, err := s.applyShared(in.arena, args, in.batch.Rows)
	if err != nil {
		return nil, err
	}
	s.frame, s.result = in.frame, result
	return result, nil
}

func (s *step) apply(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	switch s.Kind {
	case KindCall:
		return s.Function.Run(a, args, rows)
	case KindLambda:
		return s.applyLambda(a, args)
	case KindFold:
		return s.applyFold(a, args, rows)
	}
	return s.applySet(a, args, rows), nil
}

// sharedResult is a step's result for each entry of a dictionary that many batches share.
type sharedResult struct {
	identity uint64
	rowsSeen int
	entries  *column.Vector
	failed   bool
}

// applyShared works per entry of a shared dictionary, once as many rows have gone by as that costs.
func (s *step) applyShared(a *column.Arena, args []*column.Vector, rows int) (*column.Vector, error) {
	at, varying := function.Varying(args)
	if varying != 1 || !args[at].IsCoded() || args[at].Base().Identity() == 0 || !s.isFixedButFor(at) {
		return s.apply(a, args, rows)
	}
	dictionary, shared := args[at].Base(), &s.shared
	if shared.identity != dictionary.Identity() {
		*shared = sharedResult{identity: dictionary.Identity()}
	}
	if shared.rowsSeen += rows; shared.entries == nil && !shared.failed && shared.rowsSeen*4 >= dictionary.Len() {
		mark := a.Mark()
		over := make([]*column.Vector, len(args))
		for i := range over {
			if over[i] = dictionary; i != at {
				over[i] = args[i].Slice(0, dictionary.Len())
			}
		}
		entries, err := s.apply(a, over, dictionary.Len())
		if shared.failed = err != nil; err == nil {
			shared.entries = entries.Copy(nil).Share()
		}
		a.Rewind(mark)
	}
	if shared.entries == nil {
		return s.apply(a, args, rows)
	}
	return args[at].WithBase(shared.entries), nil
}

// isFixedButFor reports whether the result depends on that argument alone, in every batch.
func (s *step) isFixedButFor(at int) bool {
	for i, arg := range s.args {
		if i != at && arg.Kind != KindConstant {
			return false
		}
	}
	return s.stability != function.Volatile
}
