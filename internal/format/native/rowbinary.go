package native

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/rowio"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/textcodec"
)

// rowBinary is one format of the RowBinary family.
type rowBinary struct {
	heading format.Heading
	// defaults is set if a byte before each value says whether it is omitted.
	defaults bool
}

func init() {
	for _, heading := range format.Headings {
		r := rowBinary{heading: heading}
		f := format.Format{
			Name: "RowBinary" + heading.String(), ContentType: format.Binary, ByName: heading > format.NoHeading, Read: r.read, Write: r.write,
		}
		if heading == format.WithNamesAndTypes {
			f.Infer = r.inferSchema
		}
		format.Register(f)
	}
	format.Register(format.Format{Name: "RowBinaryWithDefaults", ContentType: format.Binary, Read: rowBinary{defaults: true}.read})
}

func (r rowBinary) write(out io.Writer, schema column.Schema, _ format.WriteOptions) (format.Writer, error) {
	var header []byte
	if r.heading > format.NoHeading {
		header = binary.AppendUvarint(nil, uint64(len(schema)))
	}
	for _, texts := range r.heading.Rows(schema) {
		header = rowio.JoinText(header, texts, appendString, "")
	}
	printers := make([]textcodec.Printer, len(schema))
	for i, field := range schema {
		printers[i] = func(dst []byte, v *column.Vector, row int) []byte { return appendValue(dst, field.Type, v, row) }
	}
	return rowio.Layout{Header: string(header), Row: rowio.Join("", nil, printers, "", "")}.Writer(out), checkSchema(schema)
}

func (r rowBinary) readHeading(stream *rowio.Stream) (names, types []string, err error) {
	for size := rowio.HeadSize; r.heading > format.NoHeading; size *= 2 {
		data, err := stream.Peek(size)
		if err != nil || len(data) == 0 {
			return nil, nil, err
		}
		texts, end, err := r.parseHeading(data)
		if errors.Is(err, errCutShort) && len(data) >= size && size < stream.MaxRowSize() {
			continue
		}
		if err != nil {
			return nil, nil, fault.New(fault.CodeOf(err), "Cannot read the header of RowBinary: %w", err)
		}
		stream.Skip(end)
		return texts[:len(texts)/int(r.heading)], texts[len(texts)/int(r.heading):], nil
	}
	return nil, nil, nil
}

func (r rowBinary) parseHeading(data []byte) (texts []string, end int, err error) {
	count, end, err := readCount(data, 0)
	for i := 0; i < count*int(r.heading) && err == nil; i++ {
		var size int
		if size, end, err = readCount(data, end); err == nil {
			texts, end = append(texts, string(data[end:end+size])), end+size
		}
	}
	return texts, end, err
}

func (r rowBinary) inferSchema(in format.Input, values settings.Values) (column.Schema, error) {
	names, types, err := r.readHeading(rowio.Open(in, values))
	if err != nil {
		return nil, err
	}
	return format.ParseHeading(names, types)
}

func (r rowBinary) read(in format.Input, options format.ReadOptions) (column.Source, error) {
	stream := rowio.Open(in, options.Settings)
	names, types, err := r.readHeading(stream)
	if err != nil {
		return nil, err
	}
	if len(types) == 0 {
		return r.rows(stream, names, options)
	}
	declared, err := format.ParseHeading(names, types)
	if err != nil {
		return nil, err
	}
	adapter, err := format.NewAdapter(declared, options)
	if err != nil {
		return nil, err
	}
	source, err := r.rows(stream, nil, format.ReadOptions{Schema: declared, Settings: options.Settings})
	return adapter.Source(source), err
}

func (r rowBinary) rows(stream *rowio.Stream, names []string, options format.ReadOptions) (column.Source, error) {
	targets, err := format.MatchOptionalHeader(names, options)
	if err != nil {
		return nil, err
	}
	reader := &rowReader{defaults: r.defaults, targets: targets}
	for place, i := range targets {
		if i < 0 {
			return nil, fault.New(fault.IncorrectData, "Unknown field %q, which RowBinary cannot skip without its type", names[place])
		}
		reader.types = append(reader.types, options.Schema[i].Type)
	}
	return rowio.NewSource(stream, reader.split, func() rowio.RowParser { return reader.parseRow }, options), checkSchema(options.Schema)
}

type rowReader struct {
	defaults bool
	targets  []int
	types    []*column.Type
}

// split passes over rows until one fails, which the parser will report if no more data mends it.
func (r *rowReader) split(data []byte, final bool) (end, rows int, _ error) {
	for end < len(data) {
		next, _, err := r.readRow(nil, data, end)
		if errors.Is(err, errCutShort) && !final {
			break
		} else if err != nil {
			return len(data), rows + 1, nil
		}
		end, rows = next, rows+1
	}
	return end, rows, nil
}

func (r *rowReader) parseRow(s *rowio.Sink, data []byte, at int) (int, *rowio.Fault) {
	next, place, err := r.readRow(s, data, at)
	if err == nil {
		s.Rows++
		return next, nil
	}
	if place == len(r.targets) {
		return len(data), rowio.BadSyntax(data, at, err)
	}
	return len(data), s.BadValue(r.targets[place], data[next:], at, err)
}

var errNoBytes = fault.New(fault.IncorrectData, "these columns take no bytes, and the input has some")

// readRow only passes over the row if the sink is nil. With an error it returns which value failed, and where it starts.
func (r *rowReader) readRow(s *rowio.Sink, data []byte, start int) (at, place int, err error) {
	at = start
	for place, t := range r.types {
		var b *column.Builder
		if s != nil {
			b = s.Columns[r.targets[place]]
		}
		if r.defaults && at < len(data) {
			if at++; data[at-1] != 0 {
				if s != nil {
					s.Omit(r.targets[place])
				}
				continue
			}
		}
		end, err := readValue(b, t, data, at)
		if err != nil {
			return at, place, err
		}
		at = end
	}
	if at == start {
		err = errNoBytes
	}
	return at, len(r.types), err
}
