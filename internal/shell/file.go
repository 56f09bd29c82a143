package shell

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	_ "github.com/eskerdb/esker/internal/format/all" // a file may be in any of them
	"github.com/eskerdb/esker/internal/format/compression"
	"github.com/eskerdb/esker/internal/settings"
)

// dataFile is a file to load.
type dataFile struct {
	path        string
	size        int64
	compression string
	format      *format.Format
	schema      column.Schema // nil unless it was inferred
}

// resultDocument matches the start of the format JSON. Other .json files hold objects that are rows.
var resultDocument = regexp.MustCompile(`^\s*\{\s*"meta"\s*:\s*\[\s*\{\s*"name"`)

// inspect finds out how a file is compressed and laid out, and if asked to, its columns.
func inspect(path, formatName string, infer bool, values settings.Values) (_ *dataFile, err error) {
	defer fault.Recover(&err)
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file; stream other data to esker sql -q 'INSERT INTO … FORMAT …'")
	}
	f := &dataFile{path: path, size: info.Size()}
	if f.format, err = format.ForFile(path); formatName != "" {
		f.format, err = format.Lookup(formatName)
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }() // it was only read
	raw := bufio.NewReader(file)
	if f.compression, _ = compression.ForFile(path); f.compression == "" {
		f.compression = compression.Detect(start(raw))
	}
	plain, err := compression.NewReader(raw, f.compression)
	if err != nil {
		return nil, err
	}
	content := bufio.NewReader(plain)
	if formatName == "" && f.format.Name == "JSON" && !resultDocument.Match(start(content)) {
		f.format, err = format.Lookup("JSONEachRow")
	}
	if err != nil || !infer {
		return f, err
	}
	in := format.Input{Reader: content}
	if f.compression == "" {
		in.At, in.Size = file, f.size
	}
	if f.schema, _, err = f.format.InferSchema(in, values); err == nil && formatName == "" && f.mayHaveHeader() {
		return nil, fmt.Errorf("every column is text, so its first line could be names or a row: say which, with --format %sWithNames or --format %[1]s", f.format.Name)
	}
	return f, err
}

// mayHaveHeader reports whether inference, which knows a header by the other types under it, had nothing to go by.
func (f *dataFile) mayHaveHeader() bool {
	for i, field := range f.schema {
		if field.Name != fmt.Sprint("c", i+1) || field.Type.Kind != column.KindString {
			return false
		}
	}
	return f.format.Name == "CSV" || f.format.Name == "TabSeparated"
}

func (f *dataFile) open() (io.ReadCloser, error) { return os.Open(f.path) }

// start returns the first bytes, and leaves any failure for the read that follows.
func start(in *bufio.Reader) []byte {
	head, _ := in.Peek(256)
	return head
}
