// Package json holds the JSON formats. They differ in three ways: a row is an object or an
// array, values are typed or all strings, and the rows stand alone or inside one document.
package json

import (
	"github.com/eskerdb/esker/internal/format"
)

const (
	documentType = "application/json; charset=UTF-8"
	linesType    = "application/x-ndjson; charset=UTF-8"
)

// frame is what stands around a format's rows.
type frame uint8

const (
	unframed   frame = iota // nothing; or, for objects, perhaps one array
	inDocument              // {"meta": […], "data": [rows], …}
	inObject                // {"name": row, …}
	inProgress              // {"row": row} on each line, among other events
)

// variant is one format whose data goes row by row.
type variant struct {
	compact bool // a row is an array
	strings bool // every value is a string of its text
	frame   frame
	heading format.Heading
}

func (v variant) register(f format.Format) {
	f.Write, f.ByName = v.write, !v.compact || v.heading > format.NoHeading || v.frame == inDocument
	if v.frame != inProgress {
		f.Read, f.Infer, f.Documents = v.read, v.inferSchema, !v.compact
	}
	format.Register(f)
}

func init() {
	variant{}.register(format.Format{
		Name: "JSONEachRow", Aliases: []string{"JSONLines", "NDJSON", "JSONL"}, Extensions: []string{"ndjson", "jsonl"}, ContentType: linesType,
	})
	variant{strings: true}.register(format.Format{Name: "JSONStringsEachRow", ContentType: linesType})
	variant{frame: inObject}.register(format.Format{Name: "JSONObjectEachRow", ContentType: documentType})
	for infix, v := range map[string]variant{
		"": {}, "Strings": {strings: true}, "Compact": {compact: true}, "CompactStrings": {compact: true, strings: true},
	} {
		v.frame = inDocument
		v.register(format.Format{Name: "JSON" + infix, ContentType: documentType})
		v.frame = inProgress
		v.register(format.Format{Name: "JSON" + infix + "EachRowWithProgress", ContentType: documentType})
		if v.frame = unframed; v.compact {
			for _, v.heading = range format.Headings {
				v.register(format.Format{Name: "JSON" + infix + "EachRow" + v.heading.String(), ContentType: format.PlainText})
			}
		}
	}
	format.Register(format.Format{Name: "JSONAsString", ContentType: linesType, Documents: true, Read: readDocuments, Infer: format.OneString("json")})
	columnar{}.register("JSONColumns")
	columnar{compact: true}.register("JSONCompactColumns")
	columnar{metadata: true}.register("JSONColumnsWithMetadata")
}
