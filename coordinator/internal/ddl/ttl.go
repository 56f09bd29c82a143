package ddl

import (
	"github.com/eskerdb/esker/catalog"
	"github.com/eskerdb/esker/internal/fault"
	"github.com/eskerdb/esker/internal/sql"
)

// alterTTL is MODIFY TTL, or REMOVE TTL, which has no rules.
func alterTTL(definition *catalog.Definition, command sql.AlterCommand) (err error) {
	switch {
	case definition.Kind != catalog.KindTable:
		return fault.New(fault.BadArguments, "Only a table can have a TTL")
	case command.Kind == sql.RemoveTTL && len(definition.TTL) == 0:
		return fault.New(fault.BadArguments, "The table has no TTL to remove")
	}
	definition.TTL, err = defineTTL(command.TTL)
	return err
}
