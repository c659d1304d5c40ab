package generic

import (
	"errors"

	"github.com/interlace-go/interlace/engine"
)

var oracle = engine.DefineSQL("oracle", engine.Syntax{FoldsNames: true, UpperNames: true, Literals: engine.Literals{
	Unsigned: "%s", Float: "(%sd)", FiniteOnly: true, Bytes: "HEXTORAW('%X')", Timestamp: "TIMESTAMP '%s'", NoLists: true, String: oracleString,
}})

var doubledQuotes = quoting("", "'", "''")

func oracleString(s string) (string, error) {
	if s == "" {
		return "", errors.New("an empty value would become NULL in Oracle: make it NULL yourself, if that is meant")
	}
	return doubledQuotes(s)
}

// Oracle is Oracle Database 23ai or later, with sessions in UTC. A schema there is a user,
// so all is built in the connection's own: main.orders is ORDERS, and staging.orders is "STAGING.ORDERS".
func Oracle() Product {
	return Product{
		Dialect: engine.Dialect{
			SQL: oracle, OneSchema: true, MaxName: 63, // a schema and a table share 128 bytes
			Translation: forChecks(typeNames{
				"BOOLEAN", "NUMBER(10)", "NUMBER(19)", "BINARY_DOUBLE", "NUMBER", "VARCHAR2(4000)", "RAW(2000)", "DATE", "TIMESTAMP(6)", "TIMESTAMP(6) WITH TIME ZONE",
			}, oracleString, map[string]string{
				"timestamptz literal":      "TIMESTAMP '{0} +00:00'",
				"timestamptz to timestamp": "SYS_EXTRACT_UTC({0})",
				"add interval":             "({0} + NUMTODSINTERVAL({1}, '{3}'))",
				"add microseconds":         "({0} + NUMTODSINTERVAL({1} / 1000000, 'SECOND'))",
				"limit":                    "FETCH FIRST {0} ROWS ONLY",
			}),
			// The server's names, and then the protocol's, which go-ora gives.
			Types: meaning(map[string]string{
				"number": "number", "float": "double", "binary_double": "double", "binary_float": "double", "date": "timestamp", "raw": "blob",
				"varchar2": "text", "nvarchar2": "text", "nchar": "text", "clob": "text", "nclob": "text", "long": "text", "timestamp with local time zone": "timestamptz",
				"ibdouble": "double", "ibfloat": "double", "timestampdty": "timestamp", "timestamptz_dty": "timestamptz", "timestampltz_dty": "timestamptz",
				"ocicloblocator": "text", "ocibloblocator": "blob",
			}),
			Spelling: engine.Spelling{
				Bytewise: around("UTL_I18N.STRING_TO_RAW(", ", 'AL32UTF8')"),
				Rename:   renameInFull(&engine.Dialect{SQL: oracle, OneSchema: true}),
			},
		},
		Relations: "SELECT object_name, object_type FROM user_objects WHERE object_type IN ('TABLE', 'VIEW')",
		InUTC:     "SESSIONTIMEZONE IN ('UTC', '+00:00')",
		FlatWith:  true, BareAliases: true,
	}
}
