package expr

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
)

// Parts is one node of an [Expr] as data, from which another process can make it again.
type Parts struct {
	Kind         Kind
	Stability    function.Stability
	Index, Lists int
	Type         *column.Type
	Args         []*Expr
	Value        *column.Vector
	Set          *Set
	Body         *Expr
	Call         *Binding
}

// Binding is how a function was bound. Its arguments may since have become constants, so binding it
// to those could choose another overload.
type Binding struct {
	Name      string
	Session   *function.Session
	Arguments []function.Argument
	Zone      string
}

// Parts takes the root of e apart.
func (e *Expr) Parts() Parts {
	p := Parts{
		Kind: e.Kind, Stability: e.stability, Index: e.Index, Lists: e.Lists, Type: e.Type, Args: e.Args, Value: e.Value, Set: e.Set, Body: e.Body,
	}
	if e.Kind == KindCall {
		p.Call = &Binding{e.Name(), e.session, e.arguments, e.zone}
	}
	return p
}

// Assemble returns the expression that was taken apart.
func (p Parts) Assemble() (_ *Expr, err error) {
	e := &Expr{Kind: p.Kind, Index: p.Index, Lists: p.Lists, Type: p.Type, Args: p.Args, Value: p.Value, Set: p.Set, Body: p.Body}
	if call := p.Call; call != nil {
		e.session, e.arguments, e.zone = call.Session, call.Arguments, call.Zone
		if e.Function, err = function.Bind(call.Session, call.Name, call.Arguments...); err != nil {
			return nil, err
		}
	}
	seal(e).stability = p.Stability
	return e, nil
}
