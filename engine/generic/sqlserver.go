package generic

import "github.com/interlace-go/interlace/engine"

var (
	// A backslash before a line break would join the lines, so both are doubled.
	sqlServerString = quoting("N", "'", "''", "\\\n", "\\\\\n\n", "\\\r\n", "\\\\\r\n\r\n")
	sqlServer       = engine.DefineSQL("sqlserver", engine.Syntax{Brackets: true, NestedComments: true, Literals: engine.Literals{
		Float: "CAST('%s' AS FLOAT)", FiniteOnly: true, Bytes: "0x%X", Timestamp: "CAST('%s' AS DATETIME2(6))", NoLists: true, String: sqlServerString,
	}})
)

// SQLServer is SQL Server 2016 SP1 or later, and Azure SQL. A model cannot end in ORDER BY without TOP, and
// one with TOP or [names] lists its inputs in DependsOn. Checks compare text by its code points, but ignore trailing spaces.
func SQLServer() Product {
	translation := forChecks(typeNames{
		"BIT", "INT", "BIGINT", "FLOAT", "DECIMAL", "NVARCHAR(MAX)", "VARBINARY(MAX)", "DATE", "DATETIME2(6)", "DATETIMEOFFSET(6)",
	}, sqlServerString, map[string]string{
		"date literal":             "CAST('{0}' AS DATE)",
		"timestamp literal":        "CAST('{0}' AS DATETIME2(6))",
		"timestamptz literal":      "CAST('{0} +00:00' AS DATETIMEOFFSET(6))",
		"timestamptz to timestamp": "SWITCHOFFSET({0}, '+00:00')",
		"bytewise column":          "({0} COLLATE Latin1_General_100_BIN2)",
		"length":                   "(LEN(({0} + N'x') COLLATE Latin1_General_100_CS_AS_SC) - 1)", // LEN leaves out trailing spaces
		"add interval":             "DATEADD({2}, {1}, {0})",
		"add microseconds":         addMicroseconds,
		"limit":                    "ORDER BY (SELECT NULL) OFFSET 0 ROWS FETCH NEXT {0} ROWS ONLY",
	})
	translation.Lacks["like"] = "a [ in its pattern starts a set there"
	translation.Column = collated
	literal := func(name string) string {
		quoted, _ := sqlServerString(name) // no name holds a NUL
		return quoted
	}
	return Product{
		Dialect: engine.Dialect{
			SQL: sqlServer, MaxName: 128, Translation: translation,
			Types: meaning(map[string]string{
				"bit": "boolean", "float": "double", "money": "decimal(19,4)", "smallmoney": "decimal(10,4)", "nchar": "text", "nvarchar": "text", "varbinary": "blob", "ntext": "text", "image": "blob",
				"datetime2": "timestamp", "smalldatetime": "timestamp", "datetimeoffset": "timestamptz",
			}),
			Spelling: engine.Spelling{
				Bytewise: around("CAST(CAST(", " AS NVARCHAR(MAX)) AS VARBINARY(MAX))"),
				Rename: func(from, to engine.Name) string {
					return "EXEC sp_rename " + literal(sqlServer.Quote(from.Schema, from.Table)) + ", " + literal(to.Table)
				},
			},
		},
		CreateSchema: func(name string) string {
			return "IF SCHEMA_ID(" + literal(name) + ") IS NULL EXEC(" + literal("CREATE SCHEMA "+sqlServer.Quote(name)) + ")"
		},
		CreateTable: func(name, with, body string) string { return with + "SELECT * INTO " + name + " FROM (" + body + ") q" },
		ReplaceView: func(name, query string) string { return "CREATE OR ALTER VIEW " + name + " AS " + query },
		Relations:   "SELECT TABLE_NAME, TABLE_TYPE FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = ?",
		FlatWith:    true, Semicolons: true, NumericBooleans: true,
	}
}

// collated takes every text for one that may ignore case, since no driver tells a column's collation.
func collated(t engine.Type) engine.Type {
	t.Collated = t.Kind == engine.KindText
	return t
}
