package scope

import (
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/plan/bind"
)

// Insertion is what the INSERT around a query tells its table functions.
type Insertion struct {
	// Format is that of the data that follows the statement, if any does.
	Format string
	// Columns, if not nil, is the structure of a table function that is given none.
	Columns column.Schema
}

// TableFunction implements [bind.Environment].
func (s *Scope) TableFunction(call bind.TableCall) (*bind.Table, error) {
	switch strings.ToLower(call.Name) {
	case "input":
		return s.input(call.Arguments)
	case "generaterandom":
		return external.RandomTable(call.Arguments, s.Insertion.Columns)
	}
	source, err := external.Parse(call)
	if err == nil {
		err = s.GuardSource(source)
	}
	if err != nil {
		return nil, err
	}
	if source.Schema == nil {
		source.Schema = s.Insertion.Columns
	}
	session := s.Session
	session.Settings = call.Settings
	files, err := s.External.Connect(s.Context, source, &session)
	if err != nil {
		return nil, err
	}
	return files.Table(s.Context)
}

func (s *Scope) input(args []bind.TableArgument) (_ *bind.Table, err error) {
	in := &external.Input{Format: s.Insertion.Format, Schema: s.Insertion.Columns, Parameters: s.Parameters}
	switch {
	case in.Format == "":
		return nil, fault.New(fault.InvalidUsageOfInput, "input() reads the data of INSERT INTO … SELECT … FROM input(structure) FORMAT name")
	case len(args) == 1 && args[0].Value.Type.IsString():
		in.Schema, err = column.ParseSchema(string(args[0].Value.Bytes(0)))
	case len(args) > 0 || in.Schema == nil:
		err = fault.New(fault.BadArguments, "The table function input takes a structure, as in input('id UInt64, name String')")
	}
	return &bind.Table{Columns: bind.ColumnsOf(in.Schema), Relation: in}, err
}
