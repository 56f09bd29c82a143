package json

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

func (v variant) inferSchema(source format.Input, values settings.Values) (column.Schema, error) {
	in, err := v.open(source, values, !v.compact)
	if err != nil {
		return nil, err
	}
	if in.declared != nil {
		return in.declared, nil
	}
	table := infer.New(values, true)
	table.SetNames(in.names)
	err = in.stream.Sample(in.split, func(text []byte, start int) (int, bool, *rowio.Fault) {
		if at := gap(text, start); at > start {
			return at, true, nil
		}
		at, err := in.rowStart(text, start)
		if err != nil {
			return at, false, rowio.BadSyntax(text, at, err)
		}
		end, bad := skipValue(text, at)
		if bad == nil {
			addMembers(table, text[at:end], table.JSON)
		}
		return end, table.EndRow(end - start), bad
	})
	if err != nil {
		return nil, err
	}
	return table.Schema()
}

// addMembers takes a guess for each member of an object, by name, or of an array, by position.
func addMembers(table *infer.Table, value []byte, guess func(member []byte) *column.Type) {
	place := 0
	for key, member := range jsonscan.Members(value) {
		if value[0] == '{' {
			table.AddNamed(string(key), guess(member))
		} else {
			table.Add(place, guess(member))
		}
		place++
	}
}
