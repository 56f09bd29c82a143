package pipe

import (
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/external"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/plan/bind"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// Pipe is a definition, understood. It is immutable.
type Pipe struct {
	*Definition
	Options
	// Settings are those that its inserts run with.
	Settings settings.Values
	Target   catalog.Name
	// Source is of the kind Inline for nats(), which has a Subject.
	Source  external.Source
	Subject string

	columns []string
	// whole is set for SELECT * FROM source alone, which loads as INSERT … FORMAT does.
	whole bool
}

// Compile checks a definition. The binder evaluates the source's arguments.
func Compile(d *Definition, binder *bind.Binder) (*Pipe, error) {
	create, err := parse[*sql.CreatePipe](d)
	if err != nil {
		return nil, err
	}
	insert := create.Insert
	if insert.Function != nil || insert.ReplaceWhere != nil {
		return nil, fault.New(fault.NotImplemented, "A pipe inserts into a table, with no REPLACE")
	}
	p := &Pipe{Definition: d, Options: defaultOptions(), Target: d.qualify(insert.Table)}
	for _, e := range insert.Columns {
		name, ok := e.(*sql.Identifier)
		if !ok {
			return nil, fault.New(fault.NotImplemented, "A pipe lists its columns by name, not as %s", sql.Format(e))
		}
		p.columns = append(p.columns, name.Name())
	}
	others, err := p.take(create.PipeSettings)
	if err != nil {
		return nil, err
	}
	if binder.Session.Settings, err = binder.ApplySettings(append(others, sql.QuerySettings(insert)...)); err != nil {
		return nil, err
	}
	from, err := sourceOf(insert.Query)
	if err != nil {
		return nil, err
	}
	call, err := binder.TableCall(from.Function)
	if err != nil {
		return nil, err
	}
	p.Settings = call.Settings
	for _, name := range []string{"partial_update", "insert_deduplication_token"} {
		if p.Settings[name] != "" {
			return nil, fault.New(fault.NotImplemented, "A pipe does not take the setting %s", name)
		}
	}
	if err := p.setSource(call); err != nil {
		return nil, err
	}
	p.whole = p.Source.Schema == nil && isWhole(insert.Query, from)
	return p, nil
}

func isSource(ref *sql.TableRef) bool {
	return ref.Function != nil && slices.Contains([]string{"file", "s3", "s3cluster", "gcs", "nats"}, strings.ToLower(ref.Function.Name))
}

// sourceOf returns a copy of the one place where a query reads files or messages.
func sourceOf(query sql.Query) (*sql.TableRef, error) {
	var found []*sql.TableRef
	sql.WalkQuery(query, nil, func(ref *sql.TableRef) {
		if isSource(ref) {
			found = append(found, ref)
		}
	})
	if len(found) != 1 {
		return nil, fault.New(fault.BadArguments, "A pipe reads from exactly one file(), s3() or nats(), and this one has %d", len(found))
	}
	return found[0], nil
}

func isWhole(query sql.Query, from *sql.TableRef) bool {
	q, ok := query.(*sql.Select)
	if !ok {
		return false
	}
	bare := *q
	bare.Settings = nil
	return sql.Format(&bare) == sql.Format(&sql.Select{Columns: []sql.Expr{&sql.Matcher{}}, From: from})
}

func (p *Pipe) setSource(call bind.TableCall) error {
	if !strings.EqualFold(call.Name, "nats") {
		source, err := external.Parse(call)
		if err == nil {
			p.Source = *source
		}
		return err
	}
	given := []string{"", "JSONEachRow", ""}
	for i, arg := range call.Arguments {
		if i >= len(given) || arg.Name != "" || !arg.Value.Type.IsString() || arg.Value.IsNull(0) {
			return fault.New(fault.BadArguments, "nats takes the strings (subject[, format[, structure]])")
		}
		given[i] = string(arg.Value.Bytes(0))
	}
	layout, err := format.Lookup(given[1])
	if err != nil {
		return err
	}
	if p.Subject, p.Source = given[0], (external.Source{Kind: external.Inline, Format: layout.Name}); given[2] != "" {
		if p.Source.Schema, err = column.ParseSchema(given[2]); err != nil {
			return err
		}
	}
	if _, err := strconv.ParseUint(p.StartAfter, 10, 64); p.StartAfter != "" && err != nil {
		return fault.New(fault.InvalidSettingValue, "For nats(), start_after is a message's sequence number, not %q", p.StartAfter)
	}
	return CheckSubject(p.Subject)
}

// Covers reports whether a file is past the pipe's start.
func (p *Pipe) Covers(file external.File) bool {
	return file.Key > p.StartAfter && !file.Modified.Before(p.StartTime)
}

// Wants reports whether a file is to be loaded, given the ledger's versions of its path, and
// whether it has failed before. One that failed is tried again after RETRY, or once it is put again.
func (p *Pipe) Wants(file catalog.LedgerFile, versions []*catalog.LedgerFile) (wanted, failed bool) {
	wanted = true
	for _, version := range versions {
		switch same := version.ETag == file.ETag; {
		case version.Error == "" && (same || p.OnOverwrite == "ignore"):
			return false, false
		case same:
			wanted, failed = version.Commit <= p.RetryUpTo || file.Modified > version.Modified, true
		}
	}
	return wanted, failed
}
