package generic

import "github.com/interlace-go/interlace/engine"

var redshift = engine.DefineSQL("redshift", engine.Syntax{FoldsNames: true, NestedComments: true, EscapedStrings: true, Literals: engine.Literals{
	Bytes: "FROM_HEX('%x')", NoLists: true, String: doubledBackslashes,
}})

// Redshift publishes late-binding views, so a view model must give each table's schema. By
// the reference a view is replaced only by one with the same columns: if it refuses, drop the view.
func Redshift() Product {
	translation := forChecks(typeNames{
		"BOOLEAN", "INTEGER", "BIGINT", "DOUBLE PRECISION", "DECIMAL", "VARCHAR(65535)", "VARBYTE(1024000)", "DATE", "TIMESTAMP", "TIMESTAMPTZ",
	}, doubledBackslashes, map[string]string{
		"timestamptz literal": "CAST('{0}+00' AS TIMESTAMPTZ)",
		"add microseconds":    addMicroseconds,
		"add interval":        "DATEADD({2}, {1}, {0})",
	})
	translation.LikeEscapes = true
	return Product{
		Dialect: engine.Dialect{
			SQL: redshift, MaxName: 127, Translation: translation,
			Spelling: engine.Spelling{Bytewise: around("TO_VARBYTE(", ", 'utf8')")},
		},
		ReplaceView: func(name, query string) string {
			return "CREATE OR REPLACE VIEW " + name + " AS " + query + " WITH NO SCHEMA BINDING"
		},
		Relations: `SELECT c.relname, CASE c.relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'v') AND n.nspname = ?`,
		InUTC: "current_setting('timezone') = 'UTC'",
	}
}
