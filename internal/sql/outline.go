package sql

import (
	"fmt"
	"reflect"
)

// Outline shows a statement's tree for people: a node or a value to a line, each indented under its parent.
func Outline(s Statement) []string { return outline(nil, "", "", reflect.ValueOf(s)) }

func outline(lines []string, indent, label string, v reflect.Value) []string {
	if !v.IsValid() || v.IsZero() {
		return lines
	}
	switch node := v.Interface().(type) {
	case *Literal, *Identifier:
		return append(lines, indent+label+reflect.TypeOf(node).Elem().Name()+" "+Format(node.(Expr)))
	}
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		return outline(lines, indent, label, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			lines = outline(lines, indent, label, v.Index(i))
		}
		return lines
	case reflect.Struct:
		lines = append(lines, indent+label+v.Type().Name())
		for _, field := range reflect.VisibleFields(v.Type()) {
			if field.IsExported() && !field.Anonymous && field.Name != "Pos" {
				lines = outline(lines, indent+" ", field.Name+": ", v.FieldByIndex(field.Index))
			}
		}
		return lines
	}
	return append(lines, fmt.Sprint(indent, label, v))
}
