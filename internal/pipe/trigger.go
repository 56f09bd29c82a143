package pipe

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
	"github.com/eskerdb/esker/internal/textcodec/jsonscan"
)

// Trigger is a definition, understood. It is immutable.
type Trigger struct {
	*Definition
	Subject string
	// Body is the statement to run for each message.
	Body string

	statement sql.Statement
	// types holds the type of each parameter that names a sound one.
	types map[string]*column.Type
}

// parameter finds those in the data of VALUES too, which no parser has seen yet.
var parameter = regexp.MustCompile(`\{\s*(\w+)\s*:\s*([A-Za-z][^{}]*?)\s*\}`)

// CompileTrigger checks a definition.
func CompileTrigger(d *Definition) (*Trigger, error) {
	create, err := parse[*sql.CreateTrigger](d)
	if err != nil {
		return nil, err
	}
	t := &Trigger{Definition: d, Subject: create.Subject, Body: create.Body, statement: create.Statement, types: map[string]*column.Type{}}
	if alter, ok := t.statement.(*sql.Alter); ok && len(alter.Commands) != 1 {
		return nil, fault.New(fault.NotImplemented, "A trigger's ALTER takes one command, so that a message is one commit")
	}
	for _, match := range parameter.FindAllStringSubmatch(t.Body, -1) {
		if strings.EqualFold(match[2], "Identifier") {
			return nil, fault.New(fault.BadQueryParameter, "A trigger's parameters are values, so %s cannot be an Identifier", match[1])
		}
		if declared, err := column.ParseType(match[2]); err == nil {
			t.types[match[1]] = declared
		}
	}
	return t, CheckSubject(t.Subject)
}

// IsOneCommit reports whether the trigger's statement makes one commit at most. OPTIMIZE may make
// several, and does no harm if it runs twice.
func (t *Trigger) IsOneCommit() bool {
	_, several := t.statement.(*sql.Optimize)
	return !several
}

// Parameters returns the values of those of a message's fields that the trigger uses.
func (t *Trigger) Parameters(message []byte) (map[string]string, error) {
	values := map[string]string{}
	if len(t.types) == 0 {
		return values, nil
	}
	if message = bytes.TrimSpace(message); !bytes.HasPrefix(message, []byte("{")) || !jsonscan.Valid(message) {
		return nil, fault.New(fault.IncorrectData, "The message is not a JSON object")
	}
	for key, value := range jsonscan.Members(message) {
		declared := t.types[string(key)]
		if declared == nil {
			continue
		}
		text, err := parameterText(value, declared)
		if err != nil {
			return nil, fault.New(fault.BadQueryParameter, "The message's field %s: %w", key, err)
		}
		values[string(key)] = text
	}
	return values, nil
}

var escapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// parameterText words a JSON value as a query parameter of the type.
func parameterText(value []byte, declared *column.Type) (string, error) {
	switch {
	case value[0] == 'n' && declared.Nullable:
		return `\N`, nil
	case value[0] == '"':
		text, err := unquoted(value)
		return escapes.Replace(text), err
	case value[0] != 'n' && declared.IsString():
		return escapes.Replace(string(value)), nil
	}
	return literal(value, declared)
}

func unquoted(value []byte) (string, error) {
	text, err := jsonscan.Unescape(nil, value[1:len(value)-1])
	return string(text), err
}

// literal words a JSON value as it would stand in an array.
func literal(value []byte, declared *column.Type) (string, error) {
	switch first := value[0]; {
	case first == 'n' && !declared.Nullable:
		return "", fault.New(fault.TypeMismatch, "null is not a %s", declared)
	case first == 'n':
		return "NULL", nil
	case first == '"':
		text, err := unquoted(value)
		if declared.IsNumber() && jsonscan.Valid([]byte(text)) && !strings.ContainsAny(text, `[{"`) {
			return text, err
		}
		return sql.QuoteString(text), err
	case declared.IsString():
		return sql.QuoteString(string(value)), nil
	case first == '[' || first == '{':
		return compound(value, declared)
	}
	return string(value), nil
}

func compound(value []byte, declared *column.Type) (string, error) {
	brackets := map[column.Kind]string{column.KindArray: "[[]", column.KindTuple: "[()", column.KindMap: "{{}"}[declared.Kind]
	mismatch := fault.New(fault.TypeMismatch, "%.100s is not a %s", value, declared)
	if brackets == "" || brackets[0] != value[0] {
		return "", mismatch
	}
	var members []string
	for key, member := range jsonscan.Members(value) {
		inner, prefix := declared.Elem, ""
		switch {
		case declared.Kind == column.KindTuple && len(members) == len(declared.Fields):
			return "", mismatch
		case declared.Kind == column.KindTuple:
			inner = declared.Fields[len(members)]
		case declared.Kind == column.KindMap && inner.Fields[0].IsNumber() && jsonscan.Valid(key):
			inner, prefix = inner.Fields[1], string(key)+":"
		case declared.Kind == column.KindMap:
			inner, prefix = inner.Fields[1], sql.QuoteString(string(key))+":"
		}
		text, err := literal(member, inner)
		if err != nil {
			return "", err
		}
		members = append(members, prefix+text)
	}
	return brackets[1:2] + strings.Join(members, ",") + brackets[2:], nil
}
