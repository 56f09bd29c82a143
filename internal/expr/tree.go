package expr

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/function"
)

// seal works out what an expression derives from its parts.
func seal(e *Expr) *Expr {
	var buffer [128]byte
	text := binary.AppendUvarint(append(buffer[:0], byte(e.Kind), byte(e.Type.Kind)), uint64(e.Index))
	switch e.Kind {
	case KindConstant:
		text = e.Value.Pack(text, 0)
	case KindCall:
		text, e.stability = append(text, e.Name()...), e.Function.Definition.Stability
	case KindLambda, KindFold:
		text, e.stability = binary.LittleEndian.AppendUint64(text, e.Body.hash), e.Body.stability
	}
	for _, arg := range e.Args {
		text, e.stability = binary.LittleEndian.AppendUint64(text, arg.hash), max(e.stability, arg.stability)
	}
	e.hash = xxh3.Hash(text)
	return e
}

// Hash returns a number that equal expressions share.
func (e *Expr) Hash() uint64 { return e.hash }

// Stability returns that of the least stable function that went into e.
func (e *Expr) Stability() function.Stability { return e.stability }

// Equal reports whether two expressions are written alike.
func (e *Expr) Equal(other *Expr) bool {
	if e == other {
		return true
	}
	if e == nil || other == nil || e.hash != other.hash || e.Kind != other.Kind || !e.Type.Equal(other.Type) {
		return false
	}
	if e.Kind == KindConstant {
		return bytes.Equal(e.Value.Pack(nil, 0), other.Value.Pack(nil, 0))
	}
	return e.Index == other.Index && e.Name() == other.Name() && e.Set.equal(other.Set) && e.Value == other.Value &&
		e.zone == other.zone && e.Lists == other.Lists && e.Body.Equal(other.Body) && slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// WithArgs returns e over other arguments, each of the same type and value as the one it replaces.
func (e *Expr) WithArgs(args []*Expr) *Expr {
	if slices.Equal(args, e.Args) {
		return e
	}
	changed := *e
	changed.Args, changed.stability = args, function.Always
	return seal(&changed)
}

// Replace returns e with each outermost subtree for which change returns an expression replaced
// by it. The replacement must have the subtree's type.
func (e *Expr) Replace(change func(*Expr) *Expr) *Expr {
	done := map[*Expr]*Expr{} // aliases share subtrees, which must stay shared and be visited once
	var visit func(*Expr) *Expr
	visit = func(e *Expr) *Expr {
		if result, ok := done[e]; ok {
			return result
		}
		result := change(e)
		if result == nil {
			args := make([]*Expr, len(e.Args))
			for i, arg := range e.Args {
				args[i] = visit(arg)
			}
			result = e.WithArgs(args)
		}
		done[e] = result
		return result
	}
	return visit(e)
}

// Renumber returns e reading column to(i) wherever it read column i.
func (e *Expr) Renumber(to func(index int) int) *Expr {
	return e.Replace(func(e *Expr) *Expr {
		if e.Kind != KindColumn {
			return nil
		}
		return Column(to(e.Index), e.Type)
	})
}

// Columns returns the columns that the expressions read, in rising order. A nil one reads none.
func Columns(exprs ...*Expr) []int {
	var columns []int
	for _, e := range exprs {
		if e == nil {
			continue
		}
		e.Replace(func(e *Expr) *Expr {
			if e.Kind == KindColumn {
				columns = append(columns, e.Index)
			}
			return nil
		})
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Conjuncts returns the conditions that must all hold for e to hold. A nil e has none.
func Conjuncts(e *Expr) []*Expr {
	if e == nil {
		return nil
	}
	if e.Name() != "and" {
		return []*Expr{e}
	}
	var conditions []*Expr
	for _, arg := range e.Args {
		conditions = append(conditions, Conjuncts(arg)...)
	}
	return conditions
}
