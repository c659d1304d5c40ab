package trino

import "github.com/interlace-go/interlace/engine"

// Trino has only approximate quantiles, so the values are sorted in an array.
const (
	withSorted = "TRANSFORM(ARRAY[ARRAY_SORT(ARRAY_AGG({0}) FILTER (WHERE {0} IS NOT NULL))], _a -> "
	position   = "(CARDINALITY(_a) - 1) * {1}"
	below      = "_a[CAST(FLOOR(" + position + ") AS BIGINT) + 1]"
	above      = "_a[CAST(CEIL(" + position + ") AS BIGINT) + 1]"
)

var translation = &engine.Translation{
	TypeName: typeName,

	Lacks: map[string]string{
		"from local time": "Trino reads the hour that the clocks repeat or skip in another way",
		"row in":          "", // it gives FALSE where a NULL leaves the answer unknown
	},
	Forms: map[string]string{
		"hugeint literal": "{2} '{1}'",

		"float to integer":         "CASE WHEN ABS(MOD({0}, 1)) = 0.5 THEN 2 * ROUND({0} / 2) ELSE ROUND({0}) END",
		"text to date":             "CAST({0} AS TIMESTAMP(6))", // the text may hold a time too
		"timestamptz to timestamp": "({0} AT TIME ZONE 'UTC')",  // each value has a zone of its own
		"cut to microseconds":      "REGEXP_REPLACE({0}, '([.][0-9]{{6})[0-9]+', '$1')",
		"after rounding a decimal": "CAST({0} AS {1})", // it would keep its old scale

		// COALESCE hides these from dynamic filters, which can drop rows that match on NULL.
		"is distinct from":     "COALESCE({0} IS DISTINCT FROM {1}, TRUE)",
		"is not distinct from": "COALESCE({0} IS NOT DISTINCT FROM {1}, FALSE)",

		"isfinite": "IS_FINITE({0})",
		"isinf":    "IS_INFINITE({0})",
		"trunc":    "TRUNCATE({0})",

		"ends_with":  "STARTS_WITH(REVERSE({0}), REVERSE({1}))",
		"left":       "SUBSTR({0}, 1, {1})",
		"right":      "SUBSTR({0}, GREATEST(LENGTH({0}) - {1}, 0) + 1)",
		"md5":        "LOWER(TO_HEX(MD5(TO_UTF8({0}))))",
		"repeat":     "(ARRAY_JOIN(REPEAT({0}, CAST({1} AS INTEGER)), '') || SUBSTR({0}, 1, 0))",
		"replace":    "REPLACE({0}, {1}, IF({1} = '', SUBSTR({2}, 1, 0), {2}))", // the empty string is found between every two characters
		"sha256":     "LOWER(TO_HEX(SHA256(TO_UTF8({0}))))",
		"split_part": "COALESCE(SPLIT_PART({0}, {1}, {2}), SUBSTR({0}, 1, 0))",
		"strlen":     "LENGTH(TO_UTF8({0}))",

		"regexp_matches":     "REGEXP_LIKE({0}, {1})",
		"regexp_replace all": "REGEXP_REPLACE({0}, {1}, {3})",

		"json":         "JSON_EXTRACT({0}, '$')",
		"json member":  "CASE WHEN STARTS_WITH(JSON_FORMAT({0}), '{{') THEN JSON_EXTRACT({0}, '$[\"' || {1} || '\"]') END",
		"json element": "CASE WHEN STARTS_WITH(JSON_FORMAT({0}), '[') THEN JSON_EXTRACT({0}, '$[{1}]') END",
		"json source":  "JSON_FORMAT({0})",
		"json string":  "JSON_EXTRACT_SCALAR({0}, '$')",

		"isoyear": "YEAR_OF_WEEK({0})",
		"dow":     "MOD(DAY_OF_WEEK({0}), 7)",
		"isodow":  "DAY_OF_WEEK({0})",

		"add days":     "DATE_ADD('day', {1}, {0})",
		"add interval": "DATE_ADD('{2}', {1}, {0})",
		"days between": "DATE_DIFF('day', {0}, {1})",
		"time between": "DATE_DIFF('{2}', {0}, {1})",
		"local time":   "CAST({0} AT TIME ZONE {1} AS TIMESTAMP(6))",
		"last_day":     "LAST_DAY_OF_MONTH({0})",
		"make_date":    "CAST(CAST({0} AS VARCHAR) || '-' || CAST({1} AS VARCHAR) || '-' || CAST({2} AS VARCHAR) AS DATE)",

		"any_value":     "ARBITRARY({0})",
		"array_agg":     "ARRAY_AGG({1}{0}{2}){3}{4}",
		"arg_max":       "{3}_BY({0}, {1}) FILTER (WHERE {0} IS NOT NULL)",
		"quantile_cont": withSorted + below + " + (" + above + " - " + below + ") * (" + position + " - FLOOR(" + position + ")))[1]",
		"quantile_disc": withSorted + "_a[GREATEST(CAST(CEIL(CARDINALITY(_a) * {1}) AS BIGINT), 1)])[1]",
		"string_agg":    "ARRAY_JOIN(ARRAY_AGG({3}{0}{2}) FILTER (WHERE {0} IS NOT NULL), {1})",

		"lag ignoring nulls":   "{0}({1}) IGNORE NULLS{2}",
		"value ignoring nulls": "{0}({1}) IGNORE NULLS{2}",
		"frame groups":         "GROUPS",
		"interval bound":       "INTERVAL '{0}' {1}",

		"lateral":          "LATERAL {0}",
		"limit and offset": "OFFSET {1} LIMIT {0}",
		"values":           `SELECT * FROM (VALUES {0}) AS "_v" ({1})`,
		"numbers":          "UNNEST(SEQUENCE(0, {0})) AS {1} (n)",
	},
}

func typeName(t engine.Type) string {
	switch {
	case t.Kind == engine.KindList && typeName(t.Fields[0].Type) != "":
		return "ARRAY(" + typeName(t.Fields[0].Type) + ")"
	case t.Kind == engine.KindFloat && t.Bits == 64:
		return "DOUBLE"
	case t.Kind == engine.KindUUID:
		return "UUID"
	}
	return engine.StandardTypeName(t)
}
