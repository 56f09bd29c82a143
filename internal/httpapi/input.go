package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/eskerdb/esker/coordinator"
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/exec"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/plan"
	"github.com/eskerdb/esker/internal/settings"
)

// input is a request's parameters, from its URL and its form, and its decompressed body.
type input struct {
	values url.Values
	body   io.Reader
	files  map[string][]byte // a form's tables, by name
}

// notSettings lists the parameters that belong to the protocol.
var notSettings = strings.Fields(`query database default_format query_id quota_key user password role session_id session_timeout
	session_check close_session compress decompress buffer_size wait_end_of_query client_protocol_version stacktrace`)

// mostFormBytes bounds a multipart form, whose tables are held in memory.
const mostFormBytes = 256 << 20

func readInput(r *http.Request, body *upload) (*input, error) {
	// Go takes a semicolon for a mistaken separator, but in SQL it is plain text.
	values, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, fault.New(fault.BadArguments, "Cannot read the URL's parameters: %w", err)
	}
	in := &input{values: values}
	if r.Body == http.NoBody {
		return in, nil
	}
	encoding := r.Header.Get("Content-Encoding")
	if in.body, err = compression.NewReader(body, strings.TrimPrefix(encoding, "identity")); err != nil {
		return nil, err
	}
	if mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType == "multipart/form-data" {
		return in, in.readForm(multipart.NewReader(in.body, parameters["boundary"]))
	}
	if in.flag("decompress") {
		in.body = compression.NewFrameReader(in.body)
	}
	return in, nil
}

func (in *input) readForm(form *multipart.Reader) error {
	in.body, in.files = nil, map[string][]byte{}
	for left := int64(mostFormBytes); ; {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that was cut short
			return nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(io.LimitReader(part, left+1))
		}
		if left -= int64(len(content)); err == nil && left < 0 {
			err = errors.New("it is over 256 MiB")
		}
		if err != nil {
			return fault.New(fault.BadArguments, "Cannot read the multipart form: %w", err)
		}
		if part.FileName() != "" {
			in.files[part.FormName()] = content
		} else {
			in.values.Add(part.FormName(), string(content))
		}
	}
}

// get returns a parameter's last value.
func (in *input) get(name string) string {
	if all := in.values[name]; len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

func (in *input) flag(name string) bool {
	return in.get(name) == "1" || strings.EqualFold(in.get(name), "true")
}

// settings returns the parameters that are settings, and those that are the statement's.
func (in *input) settings() (values settings.Values, parameters map[string]string, err error) {
	parameters = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(in.values)) {
		if parameter, ok := strings.CutPrefix(name, "param_"); ok {
			parameters[parameter] = in.get(name)
		} else if !slices.Contains(notSettings, name) && !in.describesTable(name) {
			if values, err = values.With(name, in.get(name)); err != nil {
				return nil, nil, err
			}
		}
	}
	return values, parameters, nil
}

func (in *input) describesTable(parameter string) bool {
	for _, suffix := range []string{"_format", "_structure", "_types"} {
		if table, ok := strings.CutSuffix(parameter, suffix); ok && in.files[table] != nil {
			return true
		}
	}
	return false
}

// readTables parses the tables that came in the form.
func (in *input) readTables(ctx context.Context, values settings.Values) ([]coordinator.TemporaryTable, error) {
	var tables []coordinator.TemporaryTable
	for name, content := range in.files {
		table, err := in.readTable(ctx, name, content, values)
		if err != nil {
			return nil, fault.New(fault.CodeOf(err), "In the table %s that came with the query: %w", name, err)
		}
		tables = append(tables, table)
	}
	return tables, nil
}

func (in *input) readTable(ctx context.Context, name string, content []byte, values settings.Values) (table coordinator.TemporaryTable, err error) {
	structure := cmp.Or(in.get(name+"_structure"), in.get(name+"_types"))
	if structure == "" {
		return table, fault.New(fault.BadArguments, "the parameter %s_structure is missing", name)
	}
	table.Name = name
	if table.Schema, err = column.ParseSchema(structure); err != nil {
		return table, err
	}
	layout, err := format.Lookup(cmp.Or(in.get(name+"_format"), "TabSeparated"))
	if err != nil {
		return table, err
	}
	rows, err := exec.Runtime{Open: func(context.Context, *plan.Scan) (column.Source, error) {
		return layout.NewReader(format.Input{Reader: bytes.NewReader(content)}, format.ReadOptions{Schema: table.Schema, Settings: values})
	}}.Collect(ctx, plan.ScanAll(nil, table.Schema))
	table.Batches = []column.Batch{rows}
	return table, err
}
