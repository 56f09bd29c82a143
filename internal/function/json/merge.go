package json

import (
	"bytes"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function/kit"
)

func init() {
	family.Add("JSONMergePatch jsonMergePatch", "json, ...", "Merges objects at every depth; otherwise a later value, even null, replaces an earlier.",
		kit.Fixed("s", kit.BuildWith(column.String, func() kit.Row { return newWriter().addMerged })))
}

func (w *writer) addMerged(out *column.Builder, args kit.Args, row int) error {
	objects := make([]value, len(args))
	for i, v := range args {
		if objects[i] = rootOf(v.Bytes(row)); !objects[i].is(kindObject) || !isValid(v.Bytes(row)) {
			return fault.New(fault.BadArguments, "Argument %d of function JSONMergePatch is not a JSON object", i+1)
		}
	}
	out.EndString(w.appendMerged(out.Buffer(), objects))
	return nil
}

// appendMerged appends what some values, all of one place, come to.
func (w *writer) appendMerged(dst []byte, values []value) []byte {
	switch last := values[len(values)-1]; last.kind() {
	case kindObject:
		return w.appendMergedObjects(dst, values)
	case kindArray:
		dst = append(dst, '[')
		for c := last.members(); c.next(); {
			if dst = w.appendMerged(dst, []value{c.value}); c.more {
				dst = append(dst, ',')
			}
		}
		return append(dst, ']')
	case kindDouble:
		start := len(dst)
		if dst = w.append(dst, last); !bytes.ContainsAny(dst[start:], ".e") {
			dst = append(dst, ".0"...)
		}
		return dst
	default:
		return w.append(dst, last)
	}
}

func (w *writer) appendMergedObjects(dst []byte, values []value) []byte {
	var keys []string
	members := map[string][]value{}
	for _, v := range values {
		if !v.is(kindObject) {
			keys = nil
			clear(members)
			continue
		}
		for c := v.members(); c.next(); {
			key := string(c.key)
			if members[key] == nil {
				keys = append(keys, key)
			}
			members[key] = append(members[key], c.value)
		}
	}
	dst = append(dst, '{')
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = w.appendMerged(append(w.options.AppendJSON(dst, []byte(key)), ':'), members[key])
	}
	return append(dst, '}')
}
