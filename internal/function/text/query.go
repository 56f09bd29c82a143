package text

import (
	"github.com/eskerdb/esker/internal/column"
	"github.com/eskerdb/esker/internal/function/kit"
	"github.com/eskerdb/esker/internal/sql"
)

func init() {
	family.Add("normalizeQuery", "sql", "Replaces a statement's literals, and names that look generated, with question marks.",
		kit.Rewrite(func(dst, s []byte) []byte { return sql.Normalize(dst, column.AsString(s), false) }))
	family.Add("normalizeQueryKeepNames", "sql", "Replaces a statement's literals with question marks.",
		kit.Rewrite(func(dst, s []byte) []byte { return sql.Normalize(dst, column.AsString(s), true) }))
}
