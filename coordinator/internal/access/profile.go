package access

import (
	"cmp"
	"maps"
	"strconv"

	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/settings"
	"github.com/eskerdb/esker/internal/sql"
)

// ReadOnly is the setting that keeps a session from writing.
var ReadOnly = settings.Int("readonly", 0, "1 allows only reading, and 2 also changing settings.")

// setting is an element of a user's or a role's SETTINGS, with its values as checked text.
type setting struct {
	Name        string `cbor:"1,keyasint"`
	HasValue    bool   `cbor:"2,keyasint,omitempty"`
	Value       string `cbor:"3,keyasint,omitempty"`
	Min         string `cbor:"4,keyasint,omitempty"`
	Max         string `cbor:"5,keyasint,omitempty"`
	Writability string `cbor:"6,keyasint,omitempty"`
}

func defineSettings(list []sql.ProfileSetting) (defined []setting, _ error) {
	for _, given := range list {
		if given.Profile != "" {
			return nil, fault.New(fault.NotImplemented, "Settings profiles are not supported; give the settings to a role")
		}
		if !settings.Exists(given.Name) {
			return nil, fault.New(fault.UnknownSetting, "Unknown setting '%s'", given.Name)
		}
		s := setting{Name: given.Name, HasValue: given.Value != nil, Writability: given.Writability}
		for text, e := range map[*string]sql.Expr{&s.Value: given.Value, &s.Min: given.Min, &s.Max: given.Max} {
			if e == nil {
				continue
			}
			if literal, ok := e.(*sql.Literal); ok {
				*text = literal.Value()
			} else {
				*text = sql.Format(e)
			}
			checked, err := settings.Values{}.With(s.Name, *text)
			if err != nil {
				return nil, err
			}
			*text = checked[s.Name]
			if _, err := strconv.ParseFloat(*text, 64); err != nil && text != &s.Value {
				return nil, fault.New(fault.BadArguments, "MIN and MAX of the setting %s must be numbers", s.Name)
			}
		}
		defined = append(defined, s)
	}
	return defined, nil
}

func (s setting) declaration() sql.ProfileSetting {
	literal := func(text string, present bool) sql.Expr {
		if !present {
			return nil
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return sql.NewUint(n)
		}
		return sql.NewString(text)
	}
	return sql.ProfileSetting{
		Name: s.Name, Value: literal(s.Value, s.HasValue), Min: literal(s.Min, s.Min != ""), Max: literal(s.Max, s.Max != ""), Writability: s.Writability,
	}
}

// Profile is the settings that a user starts with, and the bounds on changing them. The zero value has neither.
type Profile struct {
	Values settings.Values
	rules  map[string]setting
}

// profileOf combines the settings of roles and a user, the later winning.
func profileOf(holders []*Principal) Profile {
	p := Profile{Values: settings.Values{}, rules: map[string]setting{}}
	for _, holder := range holders {
		for _, s := range holder.Settings {
			if s.HasValue {
				p.Values[s.Name] = s.Value
			}
			was := p.rules[s.Name]
			p.rules[s.Name] = setting{Min: cmp.Or(s.Min, was.Min), Max: cmp.Or(s.Max, was.Max), Writability: cmp.Or(s.Writability, was.Writability)}
		}
	}
	return p
}

// Equal reports whether two profiles have the same values and bounds.
func (p Profile) Equal(other Profile) bool {
	return maps.Equal(p.Values, other.Values) && maps.Equal(p.rules, other.rules)
}

// MayChange returns an error unless readonly and the bounds allow going from some settings to others.
func (p Profile) MayChange(before, after settings.Values) error {
	level := ReadOnly.Get(before)
	for _, values := range []settings.Values{before, after} {
		for name := range values {
			if before[name] == after[name] {
				continue
			}
			rule := p.rules[name]
			if level == 1 && rule.Writability != "CHANGEABLE_IN_READONLY" || level > 0 && name == ReadOnly.Name() {
				return fault.New(fault.Readonly, "Cannot modify '%s' setting in readonly mode", name)
			}
			if err := rule.allows(name, after[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s setting) allows(name, text string) error {
	value, err := strconv.ParseFloat(text, 64)
	least, _ := strconv.ParseFloat(s.Min, 64) // both were checked when they were stored
	most, _ := strconv.ParseFloat(s.Max, 64)
	switch {
	case s.Writability == "CONST", err != nil && s.Min+s.Max != "":
		return fault.New(fault.SettingConstraintViolation, "Setting %s should not be changed", name)
	case s.Min != "" && !(value >= least):
		return fault.New(fault.SettingConstraintViolation, "Setting %s shouldn't be less than %s", name, s.Min)
	case s.Max != "" && !(value <= most):
		return fault.New(fault.SettingConstraintViolation, "Setting %s shouldn't be greater than %s", name, s.Max)
	}
	return nil
}
