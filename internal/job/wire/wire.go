// Package wire turns jobs and their results into bytes, and back: [Marshal] and [Unmarshal].
//
// It follows Go's types, so a new field or kind of job needs no work here. Plain data is CBOR. What
// CBOR cannot say is written around it: which pointers are the same, which type an interface holds,
// and the values that travel as a stand-in, such as an expression, whose functions are bound again
// on arrival. [Check] says whether a type can cross.
//
// The bytes are never stored, and both sides must have the same types: see [Fingerprint].
package wire

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/zeebo/xxh3"

	"github.com/eskerdb/esker/internal/fault"
)

// Pinned is a value that may make sense only in the process that made it, such as the path of a local file.
type Pinned interface {
	// StaysHere reports whether this one does. [Marshal] then fails with [ErrStaysHere].
	StaysHere() bool
}

// ErrStaysHere says that a value holds one that is [Pinned].
var ErrStaysHere = errors.New("the value belongs to this process")

// Marshal encodes a value.
func Marshal[T any](value *T) (_ []byte, err error) {
	defer fault.Recover(&err)
	e := encoder{shared: map[any]uint64{}}
	err = e.value(reflect.ValueOf(value).Elem())
	return e.Bytes(), err
}

// Unmarshal decodes what [Marshal] encoded. The value shares no memory with data.
func Unmarshal[T any](data []byte, value *T) (err error) {
	defer fault.Recover(&err)
	d := decoder{data: data}
	if err := d.value(reflect.ValueOf(value).Elem()); err != nil || len(d.data) == 0 {
		return err
	}
	return errDamaged
}

// Check returns an error that names each place in a T that cannot cross.
func Check[T any]() error {
	return describe(io.Discard, reflect.TypeFor[T](), reflect.TypeFor[T]().String(), map[reflect.Type]bool{})
}

// Fingerprint returns a number that two programs share only if each can read the other's T.
func Fingerprint[T any]() uint64 {
	hash := xxh3.New()
	_ = describe(hash, reflect.TypeFor[T](), "", map[reflect.Type]bool{}) // what cannot cross is refused by Marshal
	return hash.Sum64()
}

// describe writes out a type and all that it reaches, and checks them.
func describe(out io.Writer, t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if _, _ = fmt.Fprintln(out, t, t.Kind()); seen[t] {
		return nil
	}
	seen[t] = true
	if s, ok := standIns[t]; ok {
		return describe(out, s.as, path, seen)
	}
	if marshalsItself(t) {
		return nil
	}
	var all []error
	switch t.Kind() {
	case reflect.Map:
		return errors.Join(describe(out, t.Key(), path, seen), describe(out, t.Elem(), path, seen))
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return describe(out, t.Elem(), path, seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if _, _ = fmt.Fprintln(out, field.Name, field.Tag); field.IsExported() {
				all = append(all, describe(out, field.Type, path+"."+field.Name, seen))
			} else {
				all = append(all, fmt.Errorf("%s.%s is not exported", path, field.Name))
			}
		}
	case reflect.Interface:
		for _, held := range implementations(t) {
			all = append(all, describe(out, held, fmt.Sprintf("%s.(%s)", path, held), seen))
		}
		if len(all) == 0 {
			return fmt.Errorf("%s is a %s, for which no types are registered", path, t)
		}
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("%s is a %s", path, t.Kind())
	}
	return errors.Join(all...)
}
