// Package format is the registry of the formats that rows are read from and written in.
//
// [Lookup] and [ForFile] find a [Format], whose methods make a [Writer], a reader (a
// [column.Source] whose cursors parse in parallel) or a schema inferred from the data. Each family
// of formats is a subpackage that calls [Register]; import format/all to have them all.
package format

import (
	"bytes"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/settings"
)

// The content types that several families share.
const (
	PlainText = "text/plain; charset=UTF-8"
	Binary    = "application/octet-stream"
)

// Format is one way to lay out rows as bytes. Read, Write and Infer are nil where it cannot do
// that; call them through [Format.NewReader], [Format.NewWriter] and [Format.InferSchema].
type Format struct {
	Name        string
	Aliases     []string
	Extensions  []string // of its files, in lower case and without the dot
	ContentType string
	// ByName is set if the data names its columns, so that a reader can be asked for any of them in any order.
	ByName bool
	// Documents is set if each row is a JSON object, which [ReadOptions.Documents] can read.
	Documents bool

	Read  func(Input, ReadOptions) (column.Source, error)
	Write func(io.Writer, column.Schema, WriteOptions) (Writer, error)
	Infer func(Input, settings.Values) (column.Schema, error)
}

var (
	byName      = map[string]*Format{}
	byLowerName = map[string]*Format{}
	byExtension = map[string]*Format{}
)

// Register adds a format. Call it from an init function.
func Register(f Format) {
	for _, name := range append([]string{f.Name}, f.Aliases...) {
		if byName[name] != nil {
			panic("format: " + name + " is registered twice")
		}
		byName[name], byLowerName[strings.ToLower(name)] = &f, &f
	}
	for _, extension := range f.Extensions {
		byExtension[extension] = &f
	}
}

// Names returns every name that [Lookup] knows, aliases included, in order.
func Names() []string { return slices.Sorted(maps.Keys(byName)) }

// Lookup returns the format of a name, in any case.
func Lookup(name string) (*Format, error) {
	if f := byLowerName[strings.ToLower(name)]; f != nil {
		return f, nil
	}
	return nil, fault.New(fault.UnknownFormat, "Unknown format %s%s", name, fault.Suggest(name, maps.Keys(byName)))
}

// ForFile returns the format that a file's name implies. It looks past a suffix such as .gz,
// which [compression.ForFile] reads.
func ForFile(name string) (*Format, error) {
	_, stem := compression.ForFile(name)
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(stem), "."))
	if f := byExtension[extension]; f != nil {
		return f, nil
	}
	if f := byLowerName[extension]; f != nil {
		return f, nil
	}
	return nil, fault.New(fault.CannotDetectFormat, "Cannot tell the format of %q from its name; name the format", name)
}

// NewReader returns the rows of an input. It may read the input's header before it returns.
func (f *Format) NewReader(in Input, options ReadOptions) (column.Source, error) {
	if f.Read == nil {
		return nil, fault.New(fault.FormatIsNotSuitableForInput, "Format %s is not suitable for input", f.Name)
	}
	in.Budget = options.Budget
	return f.Read(in, options)
}

// NewWriter returns a writer of rows with that schema. Nothing reaches out before its first call.
func (f *Format) NewWriter(out io.Writer, schema column.Schema, options WriteOptions) (Writer, error) {
	if f.Write == nil {
		return nil, fault.New(fault.FormatIsNotSuitableForOutput, "Format %s is not suitable for output", f.Name)
	}
	return f.Write(out, schema, options)
}

// InferSchema works out the columns from the start of an input. The input that it returns
// gives all the data again, from its first byte.
func (f *Format) InferSchema(in Input, values settings.Values) (column.Schema, Input, error) {
	if f.Infer == nil {
		return nil, in, fault.New(fault.CannotExtractTableStructure, "Format %s does not tell its columns; give the structure", f.Name)
	}
	var seen bytes.Buffer
	sample := in
	sample.Reader = io.TeeReader(in.Reader, &seen)
	schema, err := f.Infer(sample, values)
	if err == nil && len(schema) == 0 {
		err = fault.New(fault.CannotExtractTableStructure, "Cannot infer columns from %s data that has none; give the structure", f.Name)
	}
	in.Reader = io.MultiReader(&seen, in.Reader)
	return schema, in, err
}
