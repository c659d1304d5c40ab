package generic

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/engine/postgres"
)

// These products stand on the servers that are at hand, and are made of the same parts as the others.

// Postgres is PostgreSQL, written as plainly as Redshift.
func Postgres() Product {
	return Product{
		Dialect: engine.Dialect{SQL: postgres.Dialect().SQL, Translation: postgresChecks()},
		// A view there keeps its columns, so one that cannot is made again.
		ReplaceView: func(name, query string) string {
			view := " VIEW " + name + " AS " + query + "\n;"
			return "DO $view$ BEGIN CREATE OR REPLACE" + view + " EXCEPTION WHEN invalid_table_definition THEN DROP VIEW " + name + "; CREATE" + view + " END $view$"
		},
		Relations: Redshift().Relations,
		InUTC:     Redshift().InUTC,
	}
}

func postgresChecks() *engine.Translation {
	t := forChecks(typeNames{"boolean", "integer", "bigint", "double precision", "numeric", "text", "bytea", "date", "timestamp", "timestamptz"},
		doubledQuotes, map[string]string{
			"timestamptz literal": Redshift().Translation.Forms["timestamptz literal"],
			"add interval":        "({0} + {1} * INTERVAL '1 {2}')",
			"limit":               Oracle().Translation.Forms["limit"],
		})
	t.LikeEscapes = true
	return t
}

// OddPostgres is PostgreSQL with the ways of SQL Server and Oracle that it also takes.
func OddPostgres() Product {
	p := Postgres()
	p.OneSchema = true
	p.MaxName = 31
	p.Relations = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = current_schema()"
	p.Spelling.Rename = renameInFull(&engine.Dialect{SQL: p.SQL, OneSchema: true})
	p.CreateTable = SQLServer().CreateTable
	p.FlatWith = true
	p.BareAliases = true
	p.Semicolons = true
	return p
}

// MySQL is MySQL or MariaDB. Like BigQuery, it has a whole translation, and other types in a CAST than in a table.
func MySQL() Product {
	d := mysql.Dialect()
	d.Translation = new(*d.Translation)
	d.Translation.Column = collated
	d.Spelling.NoRows = nil
	return Product{
		Dialect:         d,
		ColumnType:      typeNames{"boolean", "int", "bigint", "double", "decimal", "longtext", "longblob", "date", "datetime(6)", "datetime(6)"}.spell,
		InUTC:           "@@time_zone = '+00:00'",
		FlatWith:        true, // MariaDB loses an outer CTE in a nested one
		AltersViews:     true,
		NumericBooleans: true,
	}
}

// Respell returns a statement as it would go to the product's server.
func Respell(p Product, statement string) string { return p.completed().respell(statement) }

// DialectOf returns the dialect that an engine on the product would have.
func DialectOf(p Product) *engine.Dialect { return &p.completed().Dialect }

// Literal returns a value as it would be loaded.
func Literal(p Product, v any, t engine.Type) (string, error) { return p.completed().literal(v, t) }
