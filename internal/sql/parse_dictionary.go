package sql

import "strings"

func (p *parser) createDictionary(mode CreateMode) Statement {
	s := &CreateDictionary{CreateMode: mode, Name: p.clusterTable()}
	p.expect("(")
	s.Attributes = listUntil(p, ")", p.attribute)
	for {
		switch {
		case s.PrimaryKey == nil && p.accept("PRIMARY KEY"):
			if p.tok.is("(") {
				s.PrimaryKey = parenthesizedList(p, p.name)
			} else {
				s.PrimaryKey = list(p, p.name)
			}
		case s.Source == nil && p.accept("SOURCE"):
			s.Source = inParentheses(p, p.dictionaryClause)
		case s.Layout == nil && p.accept("LAYOUT"):
			s.Layout = inParentheses(p, p.dictionaryClause)
		case s.Lifetime == nil && p.accept("LIFETIME"):
			s.Lifetime = inParentheses(p, p.lifetime)
		case s.RangeMin == "" && p.accept("RANGE"):
			p.expect("(")
			s.RangeMin, s.RangeMax = bounds(p, p.name)
			p.expect(")")
		case s.DictionarySettings == nil && p.skip("SETTINGS ("):
			s.DictionarySettings = listUntil(p, ")", p.setting)
		default:
			s.Comment = p.comment("")
			return s
		}
	}
}

func (p *parser) attribute() DictionaryAttribute {
	a := DictionaryAttribute{Name: p.name(), Type: p.dataType()}
	for {
		switch acceptOne(p, "DEFAULT", "EXPRESSION", "HIERARCHICAL", "INJECTIVE", "IS_OBJECT_ID") {
		case "DEFAULT":
			a.Default = p.expr()
		case "EXPRESSION":
			a.Expression = p.expr()
		case "HIERARCHICAL":
			a.Hierarchical = true
		case "INJECTIVE":
			a.Injective = true
		case "IS_OBJECT_ID":
			a.IsObjectID = true
		default:
			return a
		}
	}
}

func (p *parser) dictionaryClause() *DictionaryClause {
	c := &DictionaryClause{Kind: strings.ToUpper(p.word())}
	if !p.accept("(") {
		return c
	}
	for !p.accept(")") {
		c.Options = append(c.Options, Setting{strings.ToUpper(p.word()), p.settingValue()})
		p.skip(",")
	}
	return c
}

func (p *parser) lifetime() *Lifetime {
	if p.tok.kind == numberToken {
		return &Lifetime{Max: p.uintValue()}
	}
	low, high := bounds(p, p.uintValue)
	return &Lifetime{low, high}
}

// bounds reads MIN a MAX b, in either order.
func bounds[T any](p *parser, value func() T) (low, high T) {
	if expectOne(p, "MIN", "MAX") == "MIN" {
		low = value()
		p.expect("MAX")
		return low, value()
	}
	high = value()
	p.expect("MIN")
	return value(), high
}
