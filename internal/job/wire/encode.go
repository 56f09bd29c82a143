package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
)

// A pointer starts with one of these, or with firstShared plus the number of an earlier pointer.
const (
	isNil = iota
	follows
	firstShared
)

type encoder struct {
	bytes.Buffer
	shared map[any]uint64
}

func (e *encoder) number(n uint64) { e.Write(binary.AppendUvarint(e.AvailableBuffer(), n)) }

func (e *encoder) value(v reflect.Value) error {
	t := v.Type()
	if isPlain(t) {
		return plainEncoding.MarshalToBuffer(addressOf(v), &e.Buffer)
	}
	if kind := t.Kind(); kind != reflect.Struct && kind != reflect.Array && v.IsZero() {
		e.number(isNil)
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return e.pointer(v)
	case reflect.Interface:
		if _, ok := standIns[t]; ok {
			return e.target(v)
		}
		held := slices.Index(implementations(t), v.Elem().Type())
		if held < 0 {
			return fmt.Errorf("%s is not registered as a %s", v.Elem().Type(), t)
		}
		e.number(1 + uint64(held))
		return e.value(v.Elem())
	case reflect.Struct:
		return e.fields(v)
	case reflect.Slice, reflect.Array, reflect.Map:
		return e.elements(v)
	}
	return fmt.Errorf("a %s cannot be sent", t)
}

// addressOf returns a pointer to v, or to a copy of it.
func addressOf(v reflect.Value) any {
	if v.CanAddr() {
		return v.Addr().Interface()
	}
	copied := reflect.New(v.Type())
	copied.Elem().Set(v)
	return copied.Interface()
}

func (e *encoder) pointer(v reflect.Value) error {
	if number, ok := e.shared[v.Interface()]; ok {
		e.number(firstShared + number)
		return nil
	}
	e.shared[v.Interface()] = uint64(len(e.shared))
	return e.target(v)
}

func (e *encoder) target(v reflect.Value) error {
	e.number(follows)
	if s, ok := standIns[v.Type()]; ok {
		return e.value(s.replace(v))
	}
	return e.value(v.Elem())
}

func (e *encoder) fields(v reflect.Value) error {
	if pinned, ok := addressOf(v).(Pinned); ok && pinned.StaysHere() {
		return ErrStaysHere
	}
	for i := range v.NumField() {
		if !v.Field(i).CanInterface() {
			return fmt.Errorf("%s.%s is not exported", v.Type(), v.Type().Field(i).Name)
		}
		if err := e.value(v.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) elements(v reflect.Value) error {
	e.number(1 + uint64(v.Len()))
	for key, element := range v.Seq2() {
		if v.Kind() == reflect.Map {
			if err := e.value(key); err != nil {
				return err
			}
		}
		if err := e.value(element); err != nil {
			return err
		}
	}
	return nil
}
