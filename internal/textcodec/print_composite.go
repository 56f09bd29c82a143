package textcodec

import "github.com/eskerdb/esker/internal/column"

func (o *Options) compositePrinter(t *column.Type, style Style) Printer {
	inner := Quoted
	switch {
	case style == CSV && t.Kind == column.KindTuple && len(t.Fields) > 0:
		return fieldsPrinter("", o.fieldPrinters(t, CSV), separators(len(t.Fields), string(o.CSVDelimiter)), "")
	case style == CSV:
		return o.AsText(o.compositePrinter(t, Quoted), CSV)
	case style == JSON:
		inner = JSON
	}
	switch t.Kind {
	case column.KindArray:
		return listPrinter('[', NewPrinter(t.Elem, inner, o), ']')
	case column.KindMap:
		pair := o.fieldPrinters(t.Elem, inner)
		if inner == JSON {
			pair[0] = o.AsText(NewPrinter(t.Elem.Fields[0], Plain, o), JSON)
		}
		return listPrinter('{', fieldsPrinter("", pair, separators(2, ":"), ""), '}')
	}
	fields, prefixes := o.fieldPrinters(t, inner), separators(len(t.Fields), ",")
	switch {
	case inner != JSON:
		return fieldsPrinter("(", fields, prefixes, ")")
	case t.Names == nil || !o.tuplesAsObjects:
		return fieldsPrinter("[", fields, prefixes, "]")
	}
	for i, name := range t.Names {
		prefixes[i] += string(o.AppendJSON(nil, []byte(name))) + ":"
	}
	return fieldsPrinter("{", fields, prefixes, "}")
}

func (o *Options) fieldPrinters(t *column.Type, style Style) []Printer {
	printers := make([]Printer, len(t.Fields))
	for i, field := range t.Fields {
		printers[i] = NewPrinter(field, style, o)
	}
	return printers
}

// separators returns what stands before each of that many fields.
func separators(count int, separator string) []string {
	prefixes := make([]string, count)
	for i := 1; i < count; i++ {
		prefixes[i] = separator
	}
	return prefixes
}

func fieldsPrinter(opener string, fields []Printer, prefixes []string, closer string) Printer {
	return func(dst []byte, v *column.Vector, row int) []byte {
		v, row = v.Resolve(row)
		dst = append(dst, opener...)
		for i, field := range v.Fields() {
			dst = fields[i](append(dst, prefixes[i]...), field, row)
		}
		return append(dst, closer...)
	}
}

func listPrinter(opener byte, element Printer, closer byte) Printer {
	return func(dst []byte, v *column.Vector, row int) []byte {
		elems, from, to := v.Elements(row)
		dst = append(dst, opener)
		for i := from; i < to; i++ {
			if i > from {
				dst = append(dst, ',')
			}
			dst = element(dst, elems, i)
		}
		return append(dst, closer)
	}
}

// NewIndentedPrinter returns a JSON printer that gives each member of a Tuple or a Map its own
// line. Every line but the first starts with the indent, and each level adds a step.
func NewIndentedPrinter(t *column.Type, indent, step string, o *Options) Printer {
	inner := indent + step
	switch {
	case t.Kind == column.KindMap:
		pair := []Printer{o.AsText(NewPrinter(t.Elem.Fields[0], Plain, o), JSON), NewIndentedPrinter(t.Elem.Fields[1], inner, step, o)}
		return onLines(listPrinter('{', fieldsPrinter("", pair, []string{"\n" + inner, ": "}, ""), '}'), indent)
	case t.Kind == column.KindArray && t.Elem.Layout() > column.Bytes:
		element := NewIndentedPrinter(t.Elem, inner, step, o)
		return onLines(listPrinter('[', func(dst []byte, v *column.Vector, row int) []byte {
			return element(append(append(dst, '\n'), inner...), v, row)
		}, ']'), indent)
	case t.Kind != column.KindTuple:
		return NewPrinter(t, JSON, o)
	}
	fields, prefixes := make([]Printer, len(t.Fields)), separators(len(t.Fields), ",")
	opener, closer := "[", "]"
	for i, field := range t.Fields {
		fields[i], prefixes[i] = NewIndentedPrinter(field, inner, step, o), prefixes[i]+"\n"+inner
		if t.Names != nil && o.tuplesAsObjects {
			opener, closer, prefixes[i] = "{", "}", prefixes[i]+string(o.AppendJSON(nil, []byte(t.Names[i])))+": "
		}
	}
	return fieldsPrinter(opener, fields, prefixes, "\n"+indent+closer)
}

// onLines moves the closing bracket of a list that is not empty to a line of its own.
func onLines(list Printer, indent string) Printer {
	return func(dst []byte, v *column.Vector, row int) []byte {
		start := len(dst)
		if dst = list(dst, v, row); len(dst) == start+len("[]") {
			return dst
		}
		closer := dst[len(dst)-1]
		return append(append(append(dst[:len(dst)-1], '\n'), indent...), closer)
	}
}
