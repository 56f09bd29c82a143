// Package settings holds the values that tune a statement. Each package declares the settings
// that it obeys, with [Bool], [Int], [Float], [Text] or [Choice], and reads them from the
// statement's [Values]. [All] lists them for system.settings and the manual.
package settings

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eskerdb/esker/internal/fault"
)

// Values is the settings that differ from their defaults, as checked text. Treat it as immutable.
type Values map[string]string

// With returns the values with one more, or an error if the name or the value is wrong.
func (v Values) With(name, text string) (Values, error) {
	description, ok := registry[name]
	if !ok {
		return nil, fault.New(fault.UnknownSetting, "Unknown setting '%s'%s", name, fault.Suggest(name, maps.Keys(registry)))
	}
	canonical, err := description.check(text)
	if err != nil {
		return nil, fault.New(fault.BadArguments, "Cannot set %s to %q: %w", name, text, err)
	}
	changed := make(Values, len(v)+1)
	maps.Copy(changed, v)
	changed[name] = canonical
	return changed, nil
}

// Description describes a setting.
type Description struct {
	Name, Type, Default, Summary string
	Inert                        bool // accepted for ClickHouse's sake, with no effect
	Fixed                        bool // and only at its default

	check func(text string) (canonical string, err error)
}

var registry = map[string]Description{}

// All returns every setting, by name.
func All() []Description {
	return slices.SortedFunc(maps.Values(registry), func(a, b Description) int { return strings.Compare(a.Name, b.Name) })
}

// Setting is a handle that reads one setting.
type Setting[T bool | int64 | float64 | string] struct {
	name     string
	fallback T
	parse    func(text string) (T, error)
}

// Name returns the setting's name.
func (s Setting[T]) Name() string { return s.name }

// IsSet reports whether the setting was given a value.
func (s Setting[T]) IsSet(v Values) bool {
	_, ok := v[s.name]
	return ok
}

// Get returns the setting's value.
func (s Setting[T]) Get(v Values) T {
	if text, ok := v[s.name]; ok {
		if value, err := s.parse(text); err == nil {
			return value
		}
	}
	return s.fallback
}

func declare[T bool | int64 | float64 | string](name, kind string, fallback T, summary string, parse func(string) (T, error)) Setting[T] {
	if known, ok := registry[name]; ok && !known.Inert {
		panic("settings: " + name + " is declared twice")
	}
	show := func(value T) string {
		text := fmt.Sprint(value)
		if kind == "Bool" {
			return map[string]string{"true": "1", "false": "0"}[text]
		}
		return text
	}
	registry[name] = Description{
		Name: name, Type: kind, Default: show(fallback), Summary: summary,
		check: func(text string) (string, error) {
			value, err := parse(text)
			return show(value), err
		},
	}
	return Setting[T]{name, fallback, parse}
}

// Bool declares a setting that is on or off.
func Bool(name string, fallback bool, summary string) Setting[bool] {
	return declare(name, "Bool", fallback, summary, func(text string) (bool, error) {
		on, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return false, fmt.Errorf("it takes 0 or 1")
		}
		return on, nil
	})
}

// Int declares a setting that is a count. It may be written with a unit, as in 10M or 4GiB.
func Int(name string, fallback int64, summary string) Setting[int64] {
	return declare(name, "UInt64", fallback, summary, ParseCount)
}

// Float declares a setting that is a number, not negative.
func Float(name string, fallback float64, summary string) Setting[float64] {
	return declare(name, "Float", fallback, summary, func(text string) (float64, error) {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || !(value >= 0) {
			return 0, fmt.Errorf("it takes a number, 0 or more")
		}
		return value, nil
	})
}

// Text declares a setting that is any text.
func Text(name, fallback, summary string) Setting[string] {
	return declare(name, "String", fallback, summary, func(text string) (string, error) { return text, nil })
}

// Choice declares a setting that is one of some words, in any case. The first is the default.
func Choice(name, summary string, words ...string) Setting[string] {
	return declare(name, "String", words[0], summary, func(text string) (string, error) {
		for _, word := range words {
			if strings.EqualFold(word, text) {
				return word, nil
			}
		}
		return "", fmt.Errorf("it takes one of %q", words)
	})
}

// Inert declares settings that tune only ClickHouse's internals: any value is accepted.
func Inert(names ...string) {
	for _, name := range names {
		if _, ok := registry[name]; !ok {
			registry[name] = Description{
				Name: name, Type: "String", Summary: "Accepted, with no effect.", Inert: true,
				check: func(text string) (string, error) { return text, nil },
			}
		}
	}
}

// ParseCount reads a whole number with an optional unit: K, M, G or T, with i for powers
// of 1024, and B. One too large for an int64 reads as the largest.
func ParseCount(text string) (int64, error) {
	number, unit := strings.TrimSuffix(text, "B"), 1000.0
	if trimmed, ok := strings.CutSuffix(number, "i"); ok {
		number, unit = trimmed, 1024
	}
	scale := 1.0
	if n := len(number); n > 0 {
		for range strings.Index("KMGT", strings.ToUpper(number[n-1:])) + 1 {
			scale, number = scale*unit, number[:n-1]
		}
	}
	if exact, err := strconv.ParseInt(text, 10, 64); err == nil && exact >= 0 {
		return exact, nil
	}
	value, err := strconv.ParseFloat(number, 64)
	if value *= scale; value >= 1<<63 && err == nil {
		return 1<<63 - 1, nil
	}
	if err != nil || value < 0 || value != float64(int64(value)) {
		return 0, fmt.Errorf("it takes a whole number, 0 or more")
	}
	return int64(value), nil
}
