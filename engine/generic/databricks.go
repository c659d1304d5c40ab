package generic

import "github.com/interlace-go/interlace/engine"

var (
	// Two quotes would join two strings, and ${name} would be taken for a variable.
	databricksString = quoting("", "'", `\'`, `\`, `\\`, "${", `$\{`)
	databricks       = engine.DefineSQL("databricks", engine.Syntax{Backticks: true, NestedComments: true, Literals: engine.Literals{
		Float: "CAST('%s' AS DOUBLE)", Timestamp: "CAST('%s' AS TIMESTAMP_NTZ)", NoLists: true, String: databricksString,
	}})
)

// Databricks builds in the connection's catalog, which must be in Unity Catalog. A model lists its inputs in DependsOn.
func Databricks() Product {
	translation := forChecks(typeNames{
		"BOOLEAN", "INT", "BIGINT", "DOUBLE", "DECIMAL", "STRING", "BINARY", "DATE", "TIMESTAMP_NTZ", "TIMESTAMP",
	}, databricksString, map[string]string{
		"timestamp literal":   "TIMESTAMP_NTZ '{0}'",
		"timestamptz literal": "TIMESTAMP '{0}Z'",
		"add microseconds":    "TIMESTAMPADD(MICROSECOND, {1} % 1000000, TIMESTAMPADD(SECOND, {1} DIV 1000000, {0}))",
		"add interval":        "TIMESTAMPADD({3}, {1}, {0})",
	})
	translation.LikeEscapes = true
	return Product{
		Dialect: engine.Dialect{
			SQL: databricks, MaxName: 255, Translation: translation,
			// The driver does not tell what a nested type holds, so it cannot be cast to.
			Types:    meaning(map[string]string{"timestamp": "timestamptz", "timestamp_ntz": "timestamp", "array": "null", "map": "null", "struct": "null"}),
			Spelling: engine.Spelling{Bytewise: around("CAST(", " AS BINARY)"), Rename: renameInFull(&engine.Dialect{SQL: databricks})},
		},
		InUTC:       "current_timezone() IN ('UTC', 'Etc/UTC')",
		AltersViews: true,
	}
}
