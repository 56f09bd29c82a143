package external

import (
	"context"
	"errors"

	"github.com/eskerdb/esker/internal/cast"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
)

// Infer works out the columns of some files: those of the first that tells, or by the settings of them all.
func (f *Files) Infer(ctx context.Context, files []File) (schema column.Schema, _ error) {
	var untold error
	for _, file := range files {
		found, err := f.inferFile(ctx, file)
		if fault.Is(err, fault.CannotExtractTableStructure) && !errors.Is(err, context.Canceled) && untold == nil {
			untold = f.failure(file, err)
			continue
		}
		if err == nil {
			schema, err = unite(schema, found)
		}
		if err != nil && !f.skips(err) {
			return nil, f.failure(file, err)
		}
		if schema != nil && inferenceMode.Get(f.settings) != "union" {
			break
		}
	}
	switch {
	case schema != nil:
		return schema, nil
	case untold != nil:
		return nil, untold
	}
	return nil, fault.New(fault.CannotExtractTableStructure, "Cannot infer the columns of %s, which matches no file with data; give the structure", f.Source)
}

func (f *Files) inferFile(ctx context.Context, file File) (column.Schema, error) {
	in, layout, err := f.open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }() // it was only read
	if layout == nil {
		return nil, nil
	}
	schema, _, err := layout.InferSchema(in.Input, f.settings)
	return schema, err
}

// unite adds one file's columns to those of the files before it.
func unite(schema, more column.Schema) (column.Schema, error) {
	if schema == nil {
		return more, nil
	}
	for _, field := range more {
		i := schema.Index(field.Name)
		if i < 0 {
			schema = append(schema, field)
			continue
		}
		common, err := cast.CommonType(schema[i].Type, field.Type)
		if err != nil {
			return nil, fault.New(fault.TypeMismatch, "The column %s is %s here and %s in earlier files; give the structure", field.Name, field.Type, schema[i].Type)
		}
		schema[i].Type = common
	}
	return schema, nil
}
