package settings

import (
	"cmp"
	_ "embed" // for the list
	"fmt"
	"strings"
)

// accepted lists settings of ClickHouse's that Esker does not obey, one to a line: a rule, the name, the type
// and a value. Under "any", the setting tunes only ClickHouse's internals, and the value is its default.
// Under "only", it would change an answer or set a limit, and the value is the one that Esker behaves by.
// A package that comes to obey one declares it as usual, which overrides its line.
//
//go:embed accepted.tsv
var accepted string

func init() {
	for line := range strings.Lines(accepted) {
		fields := append(strings.Split(strings.TrimSuffix(line, "\n"), "\t"), "")
		rule, name, kind, value := fields[0], fields[1], fields[2], fields[3]
		if _, declared := registry[name]; declared {
			continue
		}
		Inert(name)
		description := registry[name]
		description.Type, description.Default = kind, value
		if rule == "only" {
			description.Fixed, description.Summary, description.check = true, "Accepted only at its default.", only(value)
		}
		registry[name] = description
	}
}

func only(value string) func(string) (string, error) {
	return func(text string) (string, error) {
		text = strings.ToLower(text)
		if !strings.EqualFold(cmp.Or(map[string]string{"true": "1", "false": "0"}[text], text), value) {
			return "", fmt.Errorf("only %q is supported", value)
		}
		return value, nil
	}
}

// Exists reports whether a name is a setting's.
func Exists(name string) bool {
	_, ok := registry[name]
	return ok
}
