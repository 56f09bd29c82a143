package format

import (
	"io"

	"github.com/eskerdb/esker/internal/column"
)

func init() {
	Register(Format{
		Name: "Null", ContentType: PlainText,
		Write: func(io.Writer, column.Schema, WriteOptions) (Writer, error) { return discard{}, nil },
	})
}

type discard struct{}

func (discard) Write(column.Batch) error  { return nil }
func (discard) Totals(column.Batch) error { return nil }
func (discard) Close(Statistics) error    { return nil }
