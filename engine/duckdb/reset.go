package duckdb

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// sessionChanges notes what a transaction's statements may have done to its
// session. Listing settings or objects takes tens of milliseconds, so Reset
// lists only what could have changed.
type sessionChanges struct {
	// settings are the session's own, from before the first statement that could set one.
	settings map[string]string
	// temporary holds keys of temporaryObjects.
	temporary []string
}

// temporaryObjects lists, by the word after CREATE TEMPORARY, the kind and name of each such object.
var temporaryObjects = map[string]string{
	"table":    `SELECT 'TABLE', table_name FROM system.main.duckdb_tables() WHERE database_name = 'temp' ORDER BY table_oid DESC`,
	"view":     `SELECT 'VIEW', view_name FROM system.main.duckdb_views() WHERE database_name = 'temp' AND NOT internal`,
	"sequence": `SELECT 'SEQUENCE', sequence_name FROM system.main.duckdb_sequences() WHERE database_name = 'temp'`,
	"type":     `SELECT 'TYPE', type_name FROM system.main.duckdb_types() WHERE database_name = 'temp' AND NOT internal`,
	"macro":    temporaryMacros,
	"function": temporaryMacros,
}

const temporaryMacros = `SELECT DISTINCT if(function_type = 'table_macro', 'MACRO TABLE', 'MACRO'), function_name
	FROM system.main.duckdb_functions() WHERE database_name = 'temp' AND NOT internal`

// dropOrder puts what can depend on an object before it.
var dropOrder = []string{"view", "table", "macro", "function", "sequence", "type"}

// observe is told of each statement before it runs. The caller holds mu.
func (c *conn) observe(statement string) (err error) {
	words := firstWords(statement)
	switch words[0] {
	case "drop":
		if words[1] == "table" && strings.Contains(statement, ".") { // a working table has no schema
			c.engine.shared.space.dropped.Store(true)
		}
	case "set", "reset", "use", "pragma":
		if c.inTx && c.session.settings == nil {
			c.session.settings, err = c.sessionSettings()
		}
	case "create":
		if !slices.Contains(words, "temp") && !slices.Contains(words, "temporary") {
			break
		}
		for _, word := range words {
			if temporaryObjects[word] != "" && !slices.Contains(c.session.temporary, word) {
				c.session.temporary = append(c.session.temporary, word)
			}
		}
	}
	return err
}

// firstWords returns enough folded words for CREATE OR REPLACE LOCAL TEMP RECURSIVE VIEW, padded with empty ones.
func firstWords(statement string) []string {
	const count, usualBytes = 7, 120
	// A quote or comment that is cut off, or never closed, only ends the list.
	tokens, _ := sqltree.Lex(sqltree.DuckDB, statement[:min(len(statement), usualBytes)])
	isComment := func(t sqltree.Token) bool { return t.Kind == sqltree.TokenComment }
	if len(tokens) <= count || slices.ContainsFunc(tokens, isComment) {
		tokens, _ = sqltree.Lex(sqltree.DuckDB, statement)
		tokens = slices.DeleteFunc(tokens, isComment)
	}
	words := make([]string, count)
	for i, t := range tokens[:min(len(tokens), count)] {
		words[i] = sqltree.Fold(t.Value())
	}
	return words
}

func (c *conn) sessionSettings() (map[string]string, error) {
	rows, err := rawTexts(c.raw, `SELECT name, coalesce(value, '') FROM system.main.duckdb_settings() WHERE scope = 'LOCAL'`, 2)
	settings := map[string]string{}
	for _, row := range rows {
		settings[row[0]] = row[1]
	}
	return settings, err
}

// Reset implements [engine.Resetter]. A setting that DuckDB keeps for the whole
// database, such as threads, is not the session's, and stays.
func (t tx) Reset(ctx context.Context) error {
	return t.use(ctx, func() error {
		t.discard = true
		changes := t.session
		t.session = sessionChanges{}
		if changes.settings != nil {
			if err := t.restoreSettings(changes.settings); err != nil {
				return err
			}
		}
		for _, kind := range dropOrder {
			if !slices.Contains(changes.temporary, kind) {
				continue
			}
			err := t.forEach(temporaryObjects[kind], func(kind, name string) string {
				return "DROP " + kind + " temp.main." + dialect.Quote(name)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *conn) restoreSettings(before map[string]string) error {
	now, err := c.sessionSettings()
	if err != nil {
		return err
	}
	statements := []string{}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if value, was := before[name]; !was || value != now[name] {
			statements = append(statements, "RESET SESSION "+dialect.Quote(name))
		}
	}
	if _, err := rawExec(c.raw, strings.Join(append(statements, c.engine.setup), "; ")); err != nil {
		return err
	}
	return c.forEach(`SELECT 'VARIABLE', name FROM system.main.duckdb_variables()`, func(kind, name string) string {
		return "RESET " + kind + " " + dialect.Quote(name)
	})
}

// forEach runs a statement for each kind and name that a query gives.
func (c *conn) forEach(query string, statement func(kind, name string) string) error {
	rows, err := rawTexts(c.raw, query, 2)
	for _, row := range rows {
		if err == nil {
			_, err = rawExec(c.raw, statement(row[0], row[1]))
		}
	}
	return err
}
