package external

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/format"
	_ "github.com/eskerdb/esker/internal/format/all" // sources name their formats
	"github.com/eskerdb/esker/internal/plan/bind"
)

// Function describes a table function.
type Function struct {
	Name, Syntax, Summary string

	kind Kind
	// positions names the arguments in order, apart from S3's keys.
	positions string
}

const layoutArguments = " format structure compression"

// Functions lists the table functions that [Parse] takes.
var Functions = []Function{
	{"file", "path[, format[, structure[, compression]]]", "Reads or writes files under --files-dir.", Local, "path" + layoutArguments},
	{"format", "format[, structure], data", "Reads rows from a string.", Inline, "format structure data"},
	{"gcs", "url, ...", "The same as s3.", S3, "url" + layoutArguments},
	{
		"s3", "url[, NOSIGN | key, secret[, session_token]][, format[, structure[, compression]]]",
		"Reads or writes objects in an S3 bucket.", S3, "url" + layoutArguments,
	},
	{"s3Cluster", "cluster, url, ...", "The same as s3; the cluster's name has no effect.", S3, "cluster url" + layoutArguments},
	{"url", "url[, format[, structure[, compression]]][, headers(...)]", "Reads files over HTTP.", Web, "url" + layoutArguments},
}

// namedArguments lists what each kind takes only as name = value.
var namedArguments = map[Kind]string{
	S3:  "access_key_id secret_access_key session_token no_sign_request region headers",
	Web: "headers",
}

// KindOf returns where the function with a name keeps its files, or false if it is none of the [Functions].
func KindOf(name string) (Kind, bool) {
	if at := position(name); at >= 0 {
		return Functions[at].kind, true
	}
	return 0, false
}

func position(name string) int {
	return slices.IndexFunc(Functions, func(f Function) bool { return strings.EqualFold(f.Name, name) })
}

// Parse returns the source that a call names. If it is of none of the [Functions], the code is UnknownFunction.
func Parse(call bind.TableCall) (*Source, error) {
	at := position(call.Name)
	if at < 0 {
		return nil, fault.New(fault.UnknownFunction, "Unknown table function %s", call.Name)
	}
	f := Functions[at]
	given, headers, err := f.arguments(call.Arguments)
	if err != nil {
		return nil, err
	}
	s := &Source{Kind: f.kind, Pattern: cmp.Or(given["path"], given["url"]), Data: given["data"], Headers: headers}
	switch _, hasData := given["data"]; {
	case f.kind == Inline && !hasData, f.kind != Inline && s.Pattern == "":
		return nil, f.usage()
	case f.kind == S3 && headers != nil:
		return nil, fault.New(fault.NotImplemented, "%s does not support headers", f.Name)
	case f.kind == S3:
		err = s.setBucket(given)
	case f.kind == Web:
		err = checkRequest(s)
	}
	if err != nil {
		return nil, err
	}
	return s, s.setLayout(given)
}

func (f Function) usage() error {
	return fault.New(fault.NumberOfArgumentsDoesntMatch, "The table function %s takes (%s)", f.Name, f.Syntax)
}

// arguments gives each argument its name. No error repeats a value, which may be a secret.
func (f Function) arguments(args []bind.TableArgument) (given map[string]string, headers []string, err error) {
	given = map[string]string{}
	var positional []string
	for i, arg := range args {
		name := strings.TrimSuffix(strings.ToLower(arg.Name), "_method")
		if name != "" && !slices.Contains(strings.Fields(f.positions+" "+namedArguments[f.kind]), name) {
			return nil, nil, fault.New(fault.BadArguments, "The table function %s has no argument named %s", f.Name, arg.Name)
		}
		switch t := arg.Value.Type; {
		case name == "headers" && t.Kind == column.KindArray && t.Elem.IsString():
			_, texts := arg.Value.TightList(nil)
			for row := range texts.Len() {
				headers = append(headers, string(texts.Bytes(row)))
			}
		case name == "no_sign_request" && t.IsNumber():
			given[name] = strings.Repeat("1", int(arg.Value.Truth(nil)[0]))
		case !t.IsString() || arg.Value.IsNull(0) || name == "headers":
			return nil, nil, fault.New(fault.BadArguments, "Argument %d of %s must be a string, not %s", i+1, f.Name, t)
		case name == "":
			positional = append(positional, string(arg.Value.Bytes(0)))
		default:
			given[name] = string(arg.Value.Bytes(0))
		}
	}
	names := f.namesOf(positional)
	if len(positional) > len(names) {
		return nil, nil, f.usage()
	}
	for i, value := range positional {
		if _, twice := given[names[i]]; twice {
			return nil, nil, fault.New(fault.BadArguments, "The argument %s of %s is given twice", names[i], f.Name)
		}
		given[names[i]] = value
	}
	return given, headers, nil
}

// namesOf says what positional arguments mean. As in ClickHouse, S3's keys are told from a format by not being one.
func (f Function) namesOf(args []string) []string {
	names := strings.Fields(f.positions)
	if f.kind == Inline && len(args) == 2 {
		return []string{"format", "data"}
	}
	at := slices.Index(names, "format")
	switch rest := args[min(at, len(args)):]; {
	case f.kind != S3 || len(rest) == 0 || isFormat(rest[0]):
		return names
	case strings.EqualFold(rest[0], "NOSIGN"):
		return slices.Insert(names, at, "no_sign_request")
	case len(rest) == 1:
		return names
	case len(rest) == 2 || isFormat(rest[2]):
		return slices.Insert(names, at, "access_key_id", "secret_access_key")
	}
	return slices.Insert(names, at, "access_key_id", "secret_access_key", "session_token")
}

func isAuto(text string) bool { return text == "" || strings.EqualFold(text, "auto") }

func isFormat(text string) bool {
	_, err := format.Lookup(text)
	return err == nil || strings.EqualFold(text, "auto")
}

func (s *Source) setLayout(given map[string]string) (err error) {
	if name := given["format"]; !isAuto(name) || s.Kind == Inline {
		if _, err := format.Lookup(name); err != nil {
			return err
		}
		s.Format = name
	}
	if !isAuto(given["compression"]) {
		s.Compression = given["compression"]
	}
	if !isAuto(given["structure"]) {
		s.Schema, err = column.ParseSchema(given["structure"])
	}
	return err
}

var (
	// virtualHost finds the bucket in the host names of the stores that put it there.
	virtualHost = regexp.MustCompile(`^(.+)\.((?:s3|cos|obs|oss|eos)[.-][a-z0-9.:-]+|storage\.googleapis\.com)$`)
	awsHost     = regexp.MustCompile(`^s3(?:[.-]dualstack)?(?:[.-]([a-z]{2}(?:-[a-z]+)+-\d+))?\.amazonaws\.com$`)
)

// setBucket takes the bucket out of the pattern, which then holds only the key.
func (s *Source) setBucket(given map[string]string) error {
	b := Bucket{
		AccessKeyID: given["access_key_id"], SecretAccessKey: given["secret_access_key"], SessionToken: given["session_token"],
		NoSign: given["no_sign_request"] != "",
	}
	scheme, host, path := splitURL(s.Pattern)
	path = strings.TrimPrefix(path, "/")
	switch hosted := virtualHost.FindStringSubmatch(host); {
	case strings.Contains(host, "@") || strings.Contains(path, "X-Amz-Signature="):
		return fault.New(fault.BadArguments, "An S3 address takes its keys as arguments; a presigned one is for url()")
	case scheme == "s3":
		b.Name = host
	case scheme == "gs":
		b.Name, b.Endpoint = host, "https://storage.googleapis.com"
	case scheme != "http" && scheme != "https":
		return fault.New(fault.BadArguments, "An S3 address must start with https://, http:// or s3://")
	case hosted != nil:
		b.Name, b.Endpoint, b.VirtualHost = hosted[1], scheme+"://"+hosted[2], true
	default:
		b.Name, path, _ = strings.Cut(path, "/")
		b.Endpoint = scheme + "://" + host
	}
	if _, host, _ := splitURL(b.Endpoint); awsHost.MatchString(host) {
		b.Endpoint, b.VirtualHost, b.Region = "", false, awsHost.FindStringSubmatch(host)[1]
	}
	if key, err := url.PathUnescape(path); err == nil && scheme != "s3" {
		path = key
	}
	switch {
	case b.Name == "" || path == "":
		return fault.New(fault.BadArguments, "An S3 address must name a bucket and a key, as in https://host/bucket/folder/*.csv")
	case strings.ContainsAny(b.Name, globCharacters):
		return fault.New(fault.BadArguments, "A bucket's name cannot hold a glob")
	case b.NoSign && b.AccessKeyID != "":
		return fault.New(fault.BadArguments, "NOSIGN and an access key cannot both be given")
	}
	b.Region = cmp.Or(given["region"], b.Region)
	s.Bucket, s.Pattern = b, path
	return nil
}
