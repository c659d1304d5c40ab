package rules

import (
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// breaking counts, in the shared scan, the rows of which condition is true.
func (s site) breaking(condition, message string) probe {
	return probe{
		from:      This,
		values:    []string{"count(CASE WHEN " + condition + " THEN 1 END)"},
		offenders: "SELECT * FROM " + This + " WHERE " + condition,
		judge:     s.counted(message+" in {n}", "row"),
	}
}

// returning counts the rows of a query.
func (s site) returning(query, message, noun string) probe {
	return probe{
		from:      "(" + query + ") AS __found",
		values:    []string{"count(*)"},
		offenders: query,
		judge:     s.counted(message, noun),
	}
}

func eachRow(broken, message string, params ...param) spec {
	return spec{params: params, build: func(s site) probe { return s.breaking(s.sql(broken), message) }}
}

func notNull(s site) probe {
	message := "{columns} is NULL"
	if len(s.quoted("")) > 1 {
		message = "one of " + message
	}
	return s.breaking(strings.Join(s.quoted(" IS NULL"), " OR "), message)
}

// bounds returns what follows a value that must lie within min and max.
func (s site) bounds() (test, words string) {
	switch {
	case !s.has("max"):
		return ">= {min}", "at least {min}"
	case !s.has("min"):
		return "<= {max}", "at most {max}"
	}
	return "BETWEEN {min} AND {max}", "from {min} to {max}"
}

func inRange(lo, hi param) spec {
	return spec{params: []param{column, lo, hi}, validate: either("min", "max"), build: func(s site) probe {
		test, words := s.bounds()
		return s.breaking(s.sql("NOT ({column} "+test+")"), "{column} is not "+words)
	}}
}

// acceptedValues compares a text column with text, since a header's [1, 2]
// would otherwise cast the column, and break on the very values to be found.
func acceptedValues(s site) probe {
	const message = "{column} is not one of {values}"
	if !s.textual() {
		return s.breaking(s.sql("{column} NOT IN ({values})"), message)
	}
	list, err := texts.bind(s.arguments["values"].items)
	p := s.breaking(s.sql("{text}")+" NOT IN ("+list.sql+")", message)
	p.err = err
	return p
}

func matching(whole bool) spec {
	return spec{params: []param{column, regex, optional(param{name: "whole", kind: kindFlag})}, build: func(s site) probe {
		re := s.arguments["regex"].text
		if s.option("whole", whole) {
			re = "^(?:" + re + ")$"
		}
		literal, err := sqltree.DuckDB.Literal(re)
		p := s.breaking("NOT regexp_matches("+s.sql("{text}")+", "+literal+")", "{column} does not match {regex}")
		p.err = err
		return p
	}}
}

func (s site) option(name string, otherwise bool) bool {
	return s.flag(name) || otherwise && !s.has(name)
}

func uniqueness(nullsRepeat bool) spec {
	return spec{params: []param{columns, optional(param{name: "nulls_repeat", kind: kindFlag})}, unique: true, build: func(s site) probe {
		where := ""
		if !s.option("nulls_repeat", nullsRepeat) {
			where = " WHERE " + strings.Join(s.quoted(" IS NOT NULL"), " AND ")
		}
		return s.returning(s.repeats(where), "{columns} has {n}", "repeated value")
	}}
}

func primaryKey(s site) probe {
	query := s.repeats("") + " OR " + strings.Join(s.quoted(" IS NULL"), " OR ")
	return s.returning(query, "{columns} has {n}", "repeated or NULL value")
}

func (s site) repeats(where string) string {
	cols := s.sql("{columns}")
	return "SELECT " + cols + ", count(*) AS __rows FROM " + This + where + " GROUP BY " + cols + " HAVING count(*) > 1"
}

// orphans uses NOT EXISTS, since one NULL parent would hide them all from NOT IN.
func orphans(parent string) spec {
	query := "SELECT * FROM " + This + " AS __child WHERE __child.{column} IS NOT NULL AND NOT EXISTS " +
		"(SELECT 1 FROM {" + parent + "} AS __parent WHERE __parent.{field} = __child.{column})"
	return spec{params: []param{column, {name: parent, kind: kindTable}, field}, build: func(s site) probe {
		return s.returning(s.sql(query), "{column} is missing from {"+parent+"}.{field} in {n}", "row")
	}}
}

func gaps(s site) probe {
	step := "1"
	if s.has("step") {
		step = "{step}"
	}
	query := "SELECT {column}, __previous FROM (SELECT {column}, lag({column}) OVER (ORDER BY {column}) AS __previous FROM " +
		"(SELECT DISTINCT {column} FROM " + This + " WHERE {column} IS NOT NULL) AS __values) AS __pairs " +
		"WHERE {column} > __previous + " + step
	return s.returning(s.sql(query), "{column} has {n} of more than "+step, "gap")
}

// overlaps sorts once and carries the latest end along, where a join of the
// table with itself would take quadratic time.
func overlaps(s site) probe {
	const query = "SELECT * FROM " + This + " WHERE {start} IN (SELECT __start FROM (" +
		"SELECT __start, __spans, max(__end) OVER (ORDER BY __start ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS __reach FROM " +
		"(SELECT {start} AS __start, max({end}) AS __end, count(CASE WHEN {end} > {start} THEN 1 END) AS __spans FROM " + This + " WHERE {start} IS NOT NULL GROUP BY {start}) AS __starts" +
		") AS __reaches WHERE __start < __reach OR __spans > 1)"
	return s.returning(s.sql(query), "{start} is inside another row's interval in {n}", "row")
}

// golden reads the file as text and casts it, so that no guessed type hides or
// invents a difference. A value that the cast rounds, as 1.4 to 1, matches no row.
func golden(s site) probe {
	var casts, rounded []string
	for _, c := range s.Columns {
		name := sqltree.DuckDB.Quote(c.Name)
		text := "__csv." + name
		cast := "CAST(" + text + " AS " + c.Type + ")"
		casts = append(casts, cast+" AS "+name)
		if typ := finer(c.Type); typ != "" {
			rounded = append(rounded, fmt.Sprintf("WHEN TRY_CAST(%s AS %s) <> TRY_CAST(%s AS %[2]s) THEN %[1]s", text, typ, cast))
		}
	}
	have := "SELECT * FROM " + This
	if len(rounded) > 0 {
		have = "SELECT *, CAST(NULL AS VARCHAR) AS __rounded_from FROM " + This
		casts = append(casts, "CASE "+strings.Join(rounded, " ")+" END AS __rounded_from")
	}
	want := "SELECT " + strings.Join(casts, ", ") +
		s.sql(" FROM read_csv({path}, header = true, all_varchar = true, allow_quoted_nulls = false) AS __csv")
	query := "SELECT 'table' AS __only_in, * FROM (" + have + " EXCEPT ALL " + want + ") AS __extra UNION ALL " +
		"SELECT 'file' AS __only_in, * FROM (" + want + " EXCEPT ALL " + have + ") AS __missing"
	return s.returning(query, "the table and {path} differ in {n}", "row")
}

// custom fails on each row of the user's query.
func custom(s site) probe {
	p := s.returning(s.sql("{query}"), "the query returned {n}", "row")
	p.speaks = true
	return p
}
