package generic

import (
	"cmp"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// Product is where a database departs from standard SQL. A field left empty
// means the form in its comment. The functions are given quoted names, unless it says otherwise.
type Product struct {
	// Dialect needs SQL, which is also the Dialect of the models, and a Translation for
	// checks. Types.Refine reads the names that the driver gives to types.
	engine.Dialect

	// ColumnType spells the type of a column that is loaded: Translation.TypeName.
	ColumnType func(engine.Type) string
	// CreateSchema is given a name without quotes: CREATE SCHEMA IF NOT EXISTS name.
	CreateSchema func(name string) string
	// CreateTable is given a query in two parts, of which the first may be empty: CREATE TABLE name AS with body.
	CreateTable func(name, with, body string) string
	// ReplaceView is CREATE OR REPLACE VIEW name AS query.
	ReplaceView func(name, query string) string
	// Relations selects table_name and table_type from information_schema.tables, where
	// table_schema is a question mark. With OneSchema it has no question mark.
	Relations string
	// InUTC is a condition that holds if the session's time zone is UTC. Empty means that sessions have none.
	InUTC string

	// AltersViews is true if a view keeps its grants only when it is moved with ALTER VIEW.
	AltersViews bool
	// FlatWith is true if a subquery cannot start with WITH.
	FlatWith bool
	// BareAliases is true if AS cannot come before a table's alias.
	BareAliases bool
	// Semicolons is true if some statements must end in one.
	Semicolons bool
	// NumericBooleans is true if a boolean is written as 1 or 0.
	NumericBooleans bool
}

// completed returns a copy that has its defaults, and claims only what this adapter can do.
func (p Product) completed() *Product {
	translation := *p.Translation
	translation.ChecksOnly = true
	if translation.TypeName == nil {
		translation.TypeName = engine.StandardTypeName
	}
	if p.ColumnType == nil {
		p.ColumnType = translation.TypeName
	}
	p.Relations = cmp.Or(p.Relations, "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = ?")
	text := engine.Type{Kind: engine.KindText}
	p.Dialect = engine.Dialect{
		SQL: p.SQL, Translation: &translation, MaxName: cmp.Or(p.MaxName, 63), OneSchema: p.OneSchema, Spelling: p.Spelling,
		RebuildsOnly: true, NoViewComments: true, Update: engine.UpdateNone,
		Types: engine.Types{Text: p.ColumnType(text), BigInt: p.ColumnType(engine.Type{Kind: engine.KindInteger, Bits: 64}), Refine: p.Types.Refine},
	}
	if p.Spelling.Text == nil {
		p.Spelling.Text = func(expr, _ string) string { return "CAST(" + expr + " AS " + translation.TypeName(text) + ")" }
	}
	if p.Spelling.NoRows == nil {
		p.Spelling.NoRows = p.noRows
	}
	return &p
}

// noRows respells the types, since a driver's name for one need not be valid in a CAST.
func (p *Product) noRows(columns []engine.Column) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = "NULL AS " + p.Quote(c.Name)
		if t := p.sized(c.Type); t.Kind != engine.KindNull {
			items[i] = "CAST(NULL AS " + cmp.Or(p.Translation.TypeName(t), c.Type) + ") AS " + p.Quote(c.Name)
		}
	}
	return "(SELECT " + strings.Join(items, ", ") + " FROM (SELECT 1 AS one) q WHERE 1 = 0)"
}
