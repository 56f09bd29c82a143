// Package ranges decides what a condition can come to in each of many zones (parts, granules)
// from the bounds of the values in them. [Compile] a condition once, then [Condition.Judge] it.
//
// A verdict may allow more than happens, never less. Comparisons are made by the SQL functions
// themselves, so they agree with a full read whatever the types.
package ranges

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/expr"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/part"
)

// Verdict is the set of results that a condition may have over a zone's rows.
// Two verdicts on the same rows combine with &.
type Verdict uint8

// The results. A verdict without True rules its zone out, and one of only True holds for every row.
const (
	True Verdict = 1 << iota
	False
	Null
	Any = True | False | Null
)

// Unknown is a bit for [part.Bounds.Holds] that marks a zone that may hold anything.
const Unknown uint8 = 0x80

// Source returns the bounds of an expression over each zone, or false if it keeps none.
type Source func(e *expr.Expr) (part.Bounds, bool)

// Condition is a compiled condition. It is safe for concurrent use.
type Condition struct{ judge judge }

type judge func(z *zones) []Verdict

// zones is the zones being judged.
type zones struct {
	arena  *column.Arena
	count  int
	source Source
}

// Compile prepares a condition. What it does not understand may come to anything.
func Compile(session *function.Session, condition *expr.Expr) *Condition {
	c := compiler{session: session, budget: 1024}
	return &Condition{c.compile(condition)}
}

// Judge returns a verdict for each of that many zones, in the arena's memory.
func (c *Condition) Judge(a *column.Arena, count int, source Source) []Verdict {
	return c.judge(&zones{a, count, source})
}

type compiler struct {
	session *function.Session
	budget  int // the nodes that may still be compiled: aliases can make a tree exponentially large
}

func (c *compiler) spend() bool {
	c.budget--
	return c.budget >= 0
}

func (c *compiler) compile(e *expr.Expr) judge {
	switch {
	case !c.spend():
		return always(Any)
	case e.Kind == expr.KindConstant && e.Value.IsNull(0):
		return always(Null)
	case e.Kind == expr.KindConstant && e.Type.Width() > 0:
		return always(verdictOf(e.Value.Truth(nil)[0], 1-e.Value.Truth(nil)[0]))
	}
	switch e.Name() {
	case "and":
		return c.conjunction(e.Args, func(j judge) judge { return j })
	case "or":
		return negation(c.conjunction(e.Args, negation))
	case "not":
		return negation(c.compile(e.Args[0]))
	}
	if atom := c.atom(e); atom != nil {
		return atom
	}
	return c.truth(e)
}

func verdictOf(mayHold, mayFail uint8) Verdict { return Verdict(mayHold)*True | Verdict(mayFail)*False }

func always(verdict Verdict) judge {
	return func(z *zones) []Verdict {
		verdicts := column.Alloc[Verdict](z.arena, z.count)
		for i := range verdicts {
			verdicts[i] = verdict
		}
		return verdicts
	}
}

func negation(inner judge) judge {
	return func(z *zones) []Verdict {
		verdicts := inner(z)
		for i, v := range verdicts {
			verdicts[i] = v&Null | v&True<<1 | v&False>>1
		}
		return verdicts
	}
}

func (c *compiler) conjunction(args []*expr.Expr, wrap func(judge) judge) judge {
	judges := make([]judge, len(args))
	for i, arg := range args {
		judges[i] = wrap(c.compile(arg))
	}
	return allOf(judges)
}

func allOf(judges []judge) judge {
	return func(z *zones) []Verdict {
		verdicts := judges[0](z)
		for _, next := range judges[1:] {
			for i, y := range next(z) {
				x := verdicts[i]
				verdicts[i] = x&y&True | (x|y)&False
				if x != False && y != False {
					verdicts[i] |= (x | y) & Null
				}
			}
		}
		return verdicts
	}
}
