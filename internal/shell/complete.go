package shell

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/eskerdb/esker/internal/sql"
)

var keywords = strings.Fields(`ADD ALL ALTER AND ANTI ANY ARRAY AS ASC ASOF BETWEEN BY CASE CAST CHECK COLUMN COLUMNS CREATE CROSS
	DATABASE DATABASES DEFAULT DELETE DESC DESCRIBE DICTIONARY DISTINCT DROP ELSE END ENGINE EXCEPT EXCHANGE EXISTS EXPLAIN FINAL FORMAT
	FROM FULL FUNCTION GRANT GROUP HAVING IF ILIKE IN INDEX INNER INSERT INTERSECT INTERVAL INTO IS JOIN KEY KILL LEFT LIKE LIMIT
	MATERIALIZED MODIFY NOT NULL OFFSET ON OPTIMIZE OR ORDER OUTER OVER PARTITION PIPE PREWHERE PRIMARY QUALIFY QUERY RENAME REPLACE
	REVOKE RIGHT ROLLUP SELECT SEMI SET SETTINGS SHOW SYSTEM TABLE TABLES TEMPORARY THEN TO TOTALS TRIGGER TRUNCATE TTL UNION UNIQUE
	UPDATE USE USING VALUES VIEW WHEN WHERE WINDOW WITH`)

// vocabulary is the names that can be completed. They are fetched when Tab first needs them.
type vocabulary struct {
	client    *client
	functions [][]string
	columns   [][]string // database, table, name
}

// forget drops what a statement may have changed.
func (v *vocabulary) forget() { v.columns = nil }

func (v *vocabulary) fetch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, killTime)
	defer cancel()
	// If these fail there are still the keywords.
	if v.functions == nil {
		v.functions, _ = v.client.rows(ctx, "SELECT name FROM system.functions UNION ALL SELECT name FROM system.table_functions")
	}
	if v.columns == nil {
		v.columns, _ = v.client.rows(ctx, "SELECT database, table, name FROM system.columns LIMIT 100000")
	}
}

// complete returns the word that the text ends in, and the words that it could become.
func (v *vocabulary) complete(ctx context.Context, database, text string) (prefix string, candidates []string) {
	v.fetch(ctx)
	prefix = text[len(strings.TrimRightFunc(text, func(c rune) bool { return c == '_' || c == '.' || unicode.IsLetter(c) || unicode.IsDigit(c) })):]
	offer := func(word string) {
		if len(word) >= len(prefix) && strings.EqualFold(word[:len(prefix)], prefix) && word == printable(word) {
			candidates = append(candidates, word)
		}
	}
	if prefix != "" {
		for _, keyword := range keywords {
			offer(keyword)
		}
		for _, row := range v.functions {
			offer(row[0])
		}
	}
	for _, row := range v.columns {
		if len(row) != 3 {
			continue
		}
		owner, table, column := sql.QuoteIdentifier(row[0]), sql.QuoteIdentifier(row[1]), sql.QuoteIdentifier(row[2])
		if strings.Contains(prefix, ".") {
			offer(owner + "." + table)
			offer(table + "." + column)
		}
		if offer(owner); row[0] == database {
			offer(table)
		}
		if row[0] == database || strings.Contains(text, owner+"."+table) {
			offer(pathName(row[2]))
		}
	}
	slices.Sort(candidates)
	return prefix, slices.Compact(candidates)
}

// pathName leaves a dynamic column such as request.path bare, as it is typed.
func pathName(name string) string {
	for part := range strings.SplitSeq(name, ".") {
		if sql.QuoteIdentifier(part) != part {
			return sql.QuoteIdentifier(name)
		}
	}
	return name
}
