package values

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/infer"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
)

func inferSchema(in format.Input, values settings.Values) (column.Schema, error) {
	stream, err := rowio.OpenText(in, values)
	if err != nil {
		return nil, err
	}
	table := infer.New(values, false)
	err = stream.Sample(split, func(text []byte, at int) (int, bool, *rowio.Fault) {
		if next := gap(text, at); next > at {
			return next, true, nil
		}
		row, end := table.Literal(text, at)
		if row == nil || row.Kind != column.KindTuple {
			return end, false, rowio.BadSyntax(text, at, errTrailing)
		}
		for i, guess := range row.Fields {
			table.Add(i, guess)
		}
		return end, table.EndRow(end - at), nil
	})
	if err != nil {
		return nil, err
	}
	return table.Schema()
}
