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
