package misc

import (
	"os"
	"strconv"

	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/function"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/settings"
)

func defineServer(name, syntax, summary string, bind func(*function.Call) (function.Overload, error), aliases ...string) {
	function.Register(function.Definition{
		Name: name, Aliases: aliases, CaseInsensitive: true, Category: "Server and session", Syntax: syntax, Summary: summary,
		Stability: function.PerStatement, SeesNulls: true, Bind: bind,
	})
}

func fact(name, what string, value func(*function.Session) *column.Vector, aliases ...string) {
	defineServer(name, "", "Gives "+what+".", func(call *function.Call) (function.Overload, error) {
		return kit.Constant(value(call.Session))
	}, aliases...)
}

func hostName(*function.Session) *column.Vector {
	name, err := os.Hostname()
	if err != nil {
		name = "localhost"
	}
	return column.OfStrings(name)
}

func init() {
	type session = *function.Session
	fact("version", "the version of ClickHouse that the server is compatible with",
		func(session) *column.Vector { return column.OfStrings(settings.CompatibleVersion) })
	fact("revision", "the revision of the native protocol",
		func(session) *column.Vector { return column.Of[uint32](column.UInt32, settings.CompatibleRevision) })
	fact("currentDatabase", "the session's database", func(s session) *column.Vector { return column.OfStrings(s.Database) },
		"database", "schema", "current_database", "current_schema")
	fact("currentUser", "the session's user", func(s session) *column.Vector { return column.OfStrings(s.User) }, "user", "current_user",
		"session_user", "authenticatedUser", "authUser")
	fact("queryID", "the statement's id", func(s session) *column.Vector { return column.OfStrings(s.QueryID) }, "query_id", "currentQueryID", "current_query_id")
	fact("initialQueryID", "the id of the statement that the client sent",
		func(s session) *column.Vector { return column.OfStrings(s.QueryID) }, "initial_query_id")
	fact("hostName", "the name of the server's machine", hostName, "FQDN", "fullHostName")
	fact("displayName", "the name that clients show for the server", hostName)
	fact("uptime", "the seconds since the server started",
		func(s session) *column.Vector {
			return column.Of(column.UInt32, uint32(s.Now.Sub(s.Started).Seconds()))
		})
	for _, name := range []string{"shardNum", "shardCount"} {
		fact(name, "0, as ClickHouse does outside a Distributed table", func(session) *column.Vector { return column.Of[uint32](column.UInt32, 0) })
	}
	defineServer("getSetting", "name", "Gives a setting's value.", bindGetSetting)
	defineServer("getSettingOrDefault", "name, default", "Gives a setting's value, or a constant if there is no such setting.", bindGetSetting)
}

func bindGetSetting(call *function.Call) (function.Overload, error) {
	name, err := call.ConstantString(0)
	if err != nil {
		return function.Overload{}, err
	}
	for _, setting := range settings.All() {
		if setting.Name != name {
			continue
		}
		text, ok := call.Session.Settings[name]
		if !ok {
			text = setting.Default
		}
		return kit.Constant(settingValue(setting.Type, text))
	}
	if call.Has(1) {
		return kit.Compose(kit.Argument(call, 1))
	}
	return function.Overload{}, fault.New(fault.UnknownSetting, "Unknown setting '%s'", name)
}

// settingValue types a value as its literal would be.
func settingValue(kind, text string) *column.Vector {
	number, _ := strconv.ParseFloat(text, 64) // the text of a numeric setting was checked when it was set
	switch kind {
	case "Bool":
		return column.Of(column.Bool, uint8(number))
	case "Float":
		return column.Of(column.Float64, number)
	case "UInt64":
		count, _ := settings.ParseCount(text)
		width := 1
		for width < 8 && count>>(8*width) != 0 {
			width *= 2
		}
		b := column.NewBuilder(nil, column.IntegerOf(width, false), 1)
		b.AppendInt64(count)
		return b.Vector()
	}
	return column.OfStrings(text)
}
