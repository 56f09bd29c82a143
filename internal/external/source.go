// Package external reads and writes files that Esker does not own: those that the table functions
// s3(), file(), url() and format() name.
//
// [Parse] turns a call into a [Source], and [Access.Connect] gives its [Files], which can be listed,
// inferred from, read one by one, or exported to. For a query, [Files.Table] puts a [Relation] in
// the plan, and [Access.Open] scans it on a worker.
package external

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/storage"
)

// Kind says where files are kept.
type Kind uint8

// The kinds.
const (
	Local  Kind = iota // file()
	S3                 // s3()
	Web                // url()
	Inline             // format()
)

// Source is what a table function's arguments say. It is plain data, and holds secrets: show it only by [Source.String].
type Source struct {
	Kind Kind
	// Pattern is a path under --files-dir, a key in the Bucket, or a URL. It may hold globs.
	Pattern string

	Bucket Bucket
	// Headers are the names and values, in turn, that url() sends.
	Headers []string
	// Data is the text of format().
	Data string

	// Format and Compression are empty where each file's name decides.
	Format, Compression string
	// Schema is nil until it is given or inferred.
	Schema column.Schema
}

// Bucket says how to reach the files of s3().
type Bucket struct {
	Name        string
	Endpoint    string // empty for AWS
	Region      string
	VirtualHost bool

	AccessKeyID, SecretAccessKey, SessionToken string
	NoSign                                     bool
}

// File is one file of a source. Its Key is of the same form as the source's Pattern.
// For a URL that has not been fetched, Size is negative and Modified is zero.
type File = storage.ObjectInfo

// String names the source without its secrets.
func (s Source) String() string {
	if s.Kind == Inline {
		return "format(" + s.Format + ")"
	}
	return fmt.Sprintf("%s(%q)", [...]string{Local: "file", S3: "s3", Web: "url"}[s.Kind], s.Name(s.Pattern))
}

// Name returns what to call the file with a key in messages. A URL loses its login and its query, where tokens travel.
func (s Source) Name(key string) string {
	if s.Kind != Web {
		return s.Path(key)
	}
	scheme, host, path := splitURL(key)
	path, _, _ = strings.Cut(path, "?")
	return scheme + "://" + host[strings.LastIndexByte(host, '@')+1:] + path
}

// Path returns the _path of the file with a key.
func (s Source) Path(key string) string {
	switch s.Kind {
	case S3:
		return s.Bucket.Name + "/" + key
	case Web:
		if parsed, err := url.Parse(key); err == nil {
			return parsed.Path
		}
		return ""
	}
	return key
}

// splitURL takes apart text that may hold globs, which net/url would refuse or take for a query.
func splitURL(text string) (scheme, host, rest string) {
	scheme, host, found := strings.Cut(text, "://")
	if !found {
		return "", "", ""
	}
	if end := strings.IndexAny(host, "/?"); end >= 0 {
		host, rest = host[:end], host[end:]
	}
	return strings.ToLower(scheme), host, rest
}
