package wire

import (
	"encoding/binary"
	"reflect"

	"github.com/eskerdb/esker/internal/fault"
)

var errDamaged = fault.New(fault.CorruptedData, "A message between a coordinator and a worker is damaged")

type decoder struct {
	data   []byte
	shared []reflect.Value
}

// value fills v, which is zero.
func (d *decoder) value(v reflect.Value) (err error) {
	t := v.Type()
	if isPlain(t) {
		d.data, err = plainDecoding.UnmarshalFirst(d.data, v.Addr().Interface())
		return err
	}
	if t.Kind() == reflect.Struct {
		for i := 0; i < v.NumField() && err == nil; i++ {
			err = d.value(v.Field(i))
		}
		return err
	}
	number, size := binary.Uvarint(d.data)
	if size <= 0 {
		return errDamaged
	}
	if d.data = d.data[size:]; number == isNil {
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.pointer(v, number)
	case reflect.Interface:
		return d.held(v, number-1)
	case reflect.Slice, reflect.Array, reflect.Map:
		return d.elements(v, number-1)
	}
	return errDamaged
}

func (d *decoder) pointer(v reflect.Value, number uint64) error {
	if number == follows {
		place := len(d.shared)
		d.shared = append(d.shared, reflect.Value{})
		err := d.target(v)
		d.shared[place] = reflect.ValueOf(v.Interface())
		return err
	}
	if number -= firstShared; number >= uint64(len(d.shared)) || !d.shared[number].IsValid() || d.shared[number].Type() != v.Type() {
		return errDamaged
	}
	v.Set(d.shared[number])
	return nil
}

func (d *decoder) target(v reflect.Value) error {
	s, ok := standIns[v.Type()]
	if !ok {
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(v.Elem())
	}
	as := reflect.New(s.as).Elem()
	if err := d.value(as); err != nil {
		return err
	}
	restored, err := s.restore(as)
	if err == nil {
		v.Set(restored)
	}
	return err
}

func (d *decoder) held(v reflect.Value, which uint64) error {
	if _, ok := standIns[v.Type()]; ok {
		return d.target(v)
	}
	types := implementations(v.Type())
	if which >= uint64(len(types)) {
		return errDamaged
	}
	held := reflect.New(types[which]).Elem()
	err := d.value(held)
	v.Set(held)
	return err
}

func (d *decoder) elements(v reflect.Value, count uint64) (err error) {
	t := v.Type()
	switch {
	case count > uint64(len(d.data)) || t.Kind() == reflect.Array && int(count) != t.Len():
		return errDamaged
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for ; count > 0 && err == nil; count-- {
			key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			if err = d.value(key); err == nil {
				err = d.value(element)
			}
			v.SetMapIndex(key, element)
		}
		return err
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, int(count), int(count)))
	}
	for i := 0; i < v.Len() && err == nil; i++ {
		err = d.value(v.Index(i))
	}
	return err
}
