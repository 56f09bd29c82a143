package url

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.Add("path", "url", "Returns the path.", kit.Cut(func(url []byte) []byte {
		full := pathFull(url)
		return full[:indexOrEnd(full, "?#")]
	}))
	family.Add("pathFull", "url", "Returns the path, query string and fragment.", kit.Cut(pathFull))
	family.Add("basename", "s", "Returns what follows the last slash or backslash.", kit.Cut(func(s []byte) []byte { return s[bytes.LastIndexAny(s, `/\`)+1:] }))
	addPart("queryString", "cutQueryString", "the query string", "?", "#")
	addPart("fragment", "cutFragment", "the fragment", "#", "")
	addPart("queryStringAndFragment", "cutQueryStringAndFragment", "the query string and the fragment", "?", "")

	family.Add("extractURLParameter", "url, name", "Returns the value of a parameter, still encoded.",
		kit.Fixed("s", kit.Text(func(dst []byte, args kit.Args, row int) []byte {
			url, name := args[0].Bytes(row), args[1].Bytes(row)
			if start, end := findParameter(url, name); start > 0 {
				dst = append(dst, url[start+len(name)+1:end]...)
			}
			return dst
		})))
	family.Add("cutURLParameter", "url, names", "Removes a parameter, or each of an array of them.", bindCutParameter)
	family.Add("extractURLParameters", "url", "Returns each parameter as name=value.", listing(func(out *column.Builder, url []byte) { parameters(out, url, "") }))
	family.Add("extractURLParameterNames", "url", "Returns the parameters' names.", listing(func(out *column.Builder, url []byte) { parameters(out, url, "=") }))
	family.Add("URLHierarchy", "url", "Returns the URL cut after the host and after each further piece.", listing(hierarchy))
	family.Add("URLPathHierarchy", "url", "Is URLHierarchy without the scheme and the host.", listing(func(out *column.Builder, url []byte) {
		_, end := authority(url)
		if len(scheme(url)) > 0 {
			prefixes(out, url[end:], 0)
		}
	}))
}

func indexOrEnd(s []byte, delimiters string) int {
	if i := bytes.IndexAny(s, delimiters); i >= 0 {
		return i
	}
	return len(s)
}

func pathFull(url []byte) []byte {
	url = url[indexOrEnd(url, "/"):]
	if host, ok := bytes.CutPrefix(url, slashes); ok {
		return host[indexOrEnd(host, "/"):]
	}
	return url
}

// addPart registers the functions that return and that remove what runs from one delimiter to another.
func addPart(name, cutName, what, opener, closer string) {
	place := func(url []byte) (start, end int) {
		if start = indexOrEnd(url, opener); start == len(url) && closer == "" {
			start = indexOrEnd(url, "#")
		}
		return start, start + indexOrEnd(url[start:], closer)
	}
	family.Add(name, "url", "Returns "+what+".", kit.Cut(func(url []byte) []byte {
		start, end := place(url)
		return bytes.TrimPrefix(url[start:end], []byte(opener))
	}))
	family.Add(cutName, "url", "Removes "+what+".", kit.Rewrite(func(dst, url []byte) []byte {
		start, end := place(url)
		return append(append(dst, url[:start]...), url[end:]...)
	}))
}

// findParameter returns the place of name=value, or zeros.
func findParameter(url, name []byte) (start, end int) {
	for start = indexOrEnd(url, "?#") + 1; start < len(url); start += indexOrEnd(url[start:], "?&#") + 1 {
		if rest, ok := bytes.CutPrefix(url[start:], name); ok && len(rest) > 0 && rest[0] == '=' {
			return start, start + len(name) + indexOrEnd(rest, "&#")
		}
	}
	return 0, 0
}

// cutParameter removes a parameter in place.
func cutParameter(url, name []byte) []byte {
	start, end := findParameter(url, name)
	switch {
	case start == 0:
	case end < len(url) && url[end] == '&':
		end++
	case url[start-1] == '&':
		start--
	}
	return append(url[:start], url[end:]...)
}

func bindCutParameter(call *function.Call) (function.Overload, error) {
	names := call.Type(1)
	if !names.IsString() && (names.Kind != column.KindArray || !names.Elem.IsString() && names.Elem.Kind != column.KindNothing) {
		return function.Overload{}, call.IllegalType(1, "a string or an array of strings")
	}
	return kit.Text(func(dst []byte, args kit.Args, row int) []byte {
		start := len(dst)
		if dst = append(dst, args[0].Bytes(row)...); names.IsString() {
			return dst[:start+len(cutParameter(dst[start:], args[1].Bytes(row)))]
		}
		for elems, i, end := args[1].Elements(row); i < end; i++ {
			dst = dst[:start+len(cutParameter(dst[start:], elems.Bytes(i)))]
		}
		return dst
	}), kit.Check(call, "s.")
}

func listing(list func(elems *column.Builder, url []byte)) kit.Binder {
	return kit.Fixed("s", kit.Build(kit.Strings, func(out *column.Builder, args kit.Args, row int) error {
		list(out.Elems(), args[0].Bytes(row))
		out.EndList()
		return nil
	}))
}

// parameters adds each parameter, up to a delimiter in it.
func parameters(out *column.Builder, url []byte, until string) {
	for rest := url[indexOrEnd(url, "?#"):]; len(rest) > 0; {
		parameter := rest[1:]
		end := indexOrEnd(parameter, "&#")
		parameter, rest = parameter[:end], parameter[end:]
		name := parameter[:indexOrEnd(parameter, "=")]
		if len(name) == len(parameter) && len(rest) == 0 {
			return
		}
		parameter = parameter[bytes.LastIndexByte(name, '?')+1:]
		out.AppendBytes(parameter[:indexOrEnd(parameter, until)])
	}
}

func hierarchy(out *column.Builder, url []byte) {
	start, end := authority(url)
	if end = min(end+1, len(url)); start <= len(slashes) {
		end = len(url)
	}
	if end > 0 {
		out.AppendBytes(url[:end])
	}
	prefixes(out, url, end)
}

// prefixes adds the text up to the end of each piece from a place on, with the delimiter after it.
func prefixes(out *column.Builder, url []byte, at int) {
	for {
		rest := bytes.TrimLeft(url[at:], "/?#")
		if len(rest) == 0 {
			return
		}
		at = min(len(url)-len(rest)+indexOrEnd(rest, "/?#")+1, len(url))
		out.AppendBytes(url[:at])
	}
}
