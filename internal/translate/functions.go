package translate

import (
	"math"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// rule prints a call whose arguments are printed and counted.
type rule func(p *printer, args []value) value

type function struct {
	least, most int
	rule        rule
}

const many = math.MaxInt

// functions holds every scalar function and operator that has a faithful form.
// Names that share a key are the same function.
var functions = byName(map[string]function{
	"+ add":          {1, 2, plus},
	"- subtract":     {1, 2, minus},
	"* multiply":     {2, 2, times},
	"/":              {2, 2, divide},
	"// divide":      {2, 2, divideWhole},
	"% mod":          {2, 2, modulo},
	"** ^ pow power": {2, 2, onDoubles(doubleType, forms{std: "POWER({0}, {1})"})},
	"abs @":          {1, 1, abs},
	"sign":           {1, 1, sign},
	"round":          {1, 2, round},
	"floor":          {1, 1, toWhole(forms{std: "FLOOR({0})"})},
	"ceil ceiling":   {1, 1, toWhole(forms{std: "CEIL({0})"})},
	"trunc":          {1, 1, trunc},
	"sqrt":           {1, 1, onDoubles(doubleType, forms{std: "SQRT({0})"})},
	"exp":            {1, 1, onDoubles(doubleType, forms{std: "EXP({0})"})},
	"ln":             {1, 1, onDoubles(doubleType, forms{std: "LN({0})"})},
	"log log10":      {1, 1, onDoubles(doubleType, forms{std: "LOG10({0})"})},
	"log2":           {1, 1, onDoubles(doubleType, forms{std: "LOG2({0})", pg: "(LN({0}) / LN(CAST(2 AS DOUBLE PRECISION)))", bq: "LOG({0}, 2)"})},
	"sin":            {1, 1, onDoubles(doubleType, forms{std: "SIN({0})"})},
	"cos":            {1, 1, onDoubles(doubleType, forms{std: "COS({0})"})},
	"tan":            {1, 1, onDoubles(doubleType, forms{std: "TAN({0})"})},
	"asin":           {1, 1, onDoubles(doubleType, forms{std: "ASIN({0})"})},
	"acos":           {1, 1, onDoubles(doubleType, forms{std: "ACOS({0})"})},
	"atan":           {1, 1, onDoubles(doubleType, forms{std: "ATAN({0})"})},
	"atan2":          {2, 2, onDoubles(doubleType, forms{std: "ATAN2({0}, {1})"})},
	"radians":        {1, 1, onDoubles(doubleType, forms{std: "RADIANS({0})", bq: "({0} * ACOS(-1) / 180)"})},
	"degrees":        {1, 1, onDoubles(doubleType, forms{std: "DEGREES({0})", bq: "({0} * 180 / ACOS(-1))"})},
	"isnan":          {1, 1, onDoubles(boolType, forms{std: "IS_NAN({0})", pg: "({0} = 'NaN')", my: "({0} <> {0})"})},
	"isinf":          {1, 1, onDoubles(boolType, forms{pg: "(ABS({0}) = 'Infinity')", my: "({0} <> {0})", trino: "IS_INFINITE({0})", bq: "IS_INF({0})"})},
	"isfinite":       {1, 1, onDoubles(boolType, forms{pg: "(ABS({0}) < 'Infinity')", my: "({0} = {0})", trino: "IS_FINITE({0})", bq: "(NOT (IS_INF({0}) OR IS_NAN({0})))"})},
	"from_hex unhex": {1, 1, onText(typ{kind: blobKind}, forms{std: "FROM_HEX({0})", pg: "DECODE({0}, 'hex')", my: "UNHEX({0})"})},
	"pi":             {0, 0, func(p *printer, _ []value) value { return p.double(math.Pi) }},
	"random":         {0, 0, random},

	"coalesce": {1, many, coalesce},
	"ifnull":   {2, 2, coalesce},
	"nullif":   {2, 2, nullIf},
	"if":       {3, 3, choose},
	"greatest": {1, many, extreme("GREATEST")},
	"least":    {1, many, extreme("LEAST")},

	"||":                 {2, 2, concatenate},
	"concat":             {1, many, concat},
	"concat_ws":          {2, many, concatWith},
	"LIKE like_escape":   {2, 3, like(false)},
	"ILIKE ilike_escape": {2, 3, like(true)},
	"lower lcase":        {1, 1, onText(textType, forms{std: "LOWER({0})"})},
	"upper ucase":        {1, 1, onText(textType, forms{std: "UPPER({0})"})},
	"length len char_length character_length": {1, 1, func(p *printer, args []value) value { return length(p, p.text(args[0])) }},
	"strlen":                {1, 1, onText(bigintType, forms{std: "OCTET_LENGTH({0})", trino: "LENGTH(TO_UTF8({0}))"})},
	"substring substr":      {2, 3, substring},
	"left":                  {2, 2, end("LEFT")},
	"right":                 {2, 2, end("RIGHT")},
	"trim":                  {1, 2, trim(true, true)},
	"ltrim":                 {1, 2, trim(true, false)},
	"rtrim":                 {1, 2, trim(false, true)},
	"lpad":                  {3, 3, pad("LPAD")},
	"rpad":                  {3, 3, pad("RPAD")},
	"repeat":                {2, 2, repeat},
	"replace":               {3, 3, replace},
	"split_part":            {3, 3, splitPart},
	"strpos instr position": {2, 2, onText(bigintType, forms{std: "STRPOS({0}, {1})", my: "INSTR({0}, {1})"})},
	"contains":              {2, 2, onText(boolType, forms{std: "(STRPOS({0}, {1}) > 0)", my: "(INSTR({0}, {1}) > 0)"})},
	"starts_with prefix ^@": {2, 2, onText(boolType, forms{std: "STARTS_WITH({0}, {1})", my: "(LEFT({0}, CHAR_LENGTH({1})) = {1})"})},
	"ends_with suffix": {2, 2, onText(boolType, forms{
		std: "(RIGHT({0}, CHAR_LENGTH({1})) = {1})", trino: "STARTS_WITH(REVERSE({0}), REVERSE({1}))", bq: "ENDS_WITH({0}, {1})",
	})},
	"md5": {1, 1, onText(textType, forms{std: "MD5({0})", trino: "LOWER(TO_HEX(MD5(TO_UTF8({0}))))", bq: "TO_HEX(MD5({0}))"})},
	"sha256": {1, 1, onText(textType, forms{
		pg: "ENCODE(SHA256(CONVERT_TO({0}, 'UTF8')), 'hex')", my: "SHA2({0}, 256)", trino: "LOWER(TO_HEX(SHA256(TO_UTF8({0}))))", bq: "TO_HEX(SHA256({0}))",
	})},
	"regexp_matches":    {2, 3, regexpMatches(false)},
	"regexp_full_match": {2, 3, regexpMatches(true)},
	"regexp_extract":    {2, 4, regexpExtract},
	"regexp_replace":    {3, 4, regexpReplace},

	"now get_current_timestamp current_timestamp transaction_timestamp": {0, 0, clock["current_timestamp"]},
	"today current_date":     {0, 0, clock["current_date"]},
	"current_localtimestamp": {0, 0, clock["localtimestamp"]},
	"date_part datepart":     {2, 2, datePart},
	"date_trunc datetrunc":   {2, 2, dateTrunc},
	"date_diff datediff":     {3, 3, dateDiff},
	"date_add":               {2, 2, plus},
	"year":                   {1, 1, part("year")},
	"isoyear":                {1, 1, part("isoyear")},
	"quarter":                {1, 1, part("quarter")},
	"month":                  {1, 1, part("month")},
	"week weekofyear":        {1, 1, part("week")},
	"day dayofmonth":         {1, 1, part("day")},
	"dayofweek weekday":      {1, 1, part("dow")},
	"isodow":                 {1, 1, part("isodow")},
	"dayofyear":              {1, 1, part("doy")},
	"hour":                   {1, 1, part("hour")},
	"minute":                 {1, 1, part("minute")},
	"second":                 {1, 1, part("second")},
	"epoch":                  {1, 1, part("epoch")},
	"epoch_us":               {1, 1, func(p *printer, args []value) value { return p.microseconds(args[0]) }},
	"strftime":               {2, 2, strftime},
	"dayname":                {1, 1, formatted("%A")},
	"monthname":              {1, 1, formatted("%B")},
	"last_day":               {1, 1, lastDay},
	"make_date":              {3, 3, makeDate},
	"to_years":               {1, 1, intervalOf("year")},
	"to_quarters":            {1, 1, intervalOf("quarter")},
	"to_months":              {1, 1, intervalOf("month")},
	"to_weeks":               {1, 1, intervalOf("week")},
	"to_days":                {1, 1, intervalOf("day")},
	"to_hours":               {1, 1, intervalOf("hour")},
	"to_minutes":             {1, 1, intervalOf("minute")},
	"to_seconds":             {1, 1, intervalOf("second")},
	"to_milliseconds":        {1, 1, intervalOf("millisecond")},
	"to_microseconds":        {1, 1, intervalOf("microsecond")},
})

func byName[T any](table map[string]T) map[string]T {
	out := map[string]T{}
	for names, entry := range table {
		for name := range strings.FieldsSeq(names) {
			out[name] = entry
		}
	}
	return out
}

func simple(t typ, f forms) rule {
	return func(p *printer, args []value) value { return p.form(f, t, args...) }
}

func onText(t typ, f forms) rule {
	return func(p *printer, args []value) value { return p.form(f, t, each(args, p.text)...) }
}

func onDoubles(t typ, f forms) rule {
	return func(p *printer, args []value) value {
		return p.form(f, t, each(args, func(v value) value { return p.toNumber(v, doubleType) })...)
	}
}

func random(p *printer, _ []value) value {
	v := p.form(forms{std: "RAND()", pg: "RANDOM()"}, doubleType)
	v.volatile = true
	return v
}

func abs(p *printer, args []value) value {
	args, t := p.numbers(args...)
	return p.fill("ABS({0})", t, args...)
}

func sign(p *printer, args []value) value {
	args, _ = p.numbers(args...)
	return p.plainCast(p.fill("SIGN({0})", intType, args...), intType)
}

func round(p *printer, args []value) value {
	places := 0
	if len(args) == 2 {
		places = p.whole(args[1], -38, "number of places")
	}
	args, t := p.numbers(args[0])
	if p.to == sqltree.Postgres || p.to == sqltree.MySQL {
		p.require(args...)
	}
	p.hint(args...)
	switch {
	case t.kind == floatKind:
		return p.roundFloat(args[0], places)
	case t.kind == intKind && places >= 0:
		return args[0]
	case t.kind == intKind:
		return p.plainCast(p.fill("ROUND({0}, {1})", t, args[0], integer(places)), t)
	case t.kind == decimalKind && t.scale != anyScale && t.scale <= places:
		return args[0]
	case t.kind == decimalKind:
		t.precision, t.scale = 38, max(places, 0)
	}
	return p.rescaled(p.fill("ROUND({0}, {1})", t, args[0], integer(places)))
}

// rescaled gives a rounded number its proper type. Trino keeps a decimal's old
// scale, and MariaDB would store a float in a column of 17 digits.
func (p *printer) rescaled(v value) value {
	if p.to == sqltree.Trino && v.kind == decimalKind || p.to == sqltree.MySQL && v.kind == floatKind {
		return p.plainCast(v, v.typ)
	}
	return v
}

// toWhole is floor or ceil, which give a DOUBLE for an integer.
func toWhole(f forms) rule {
	return func(p *printer, args []value) value {
		args, t := p.numbers(args...)
		p.hint(args...)
		switch t.kind {
		case intKind:
			return p.toNumber(args[0], doubleType)
		case decimalKind:
			t.precision, t.scale = 38, 0
		}
		return p.rescaled(p.form(f, t, args...))
	}
}

func trunc(p *printer, args []value) value {
	if args[0].kind == intKind {
		return args[0]
	}
	return toWhole(forms{std: "TRUNC({0})", my: "TRUNCATE({0}, 0)", trino: "TRUNCATE({0})"})(p, args)
}

func coalesce(p *printer, args []value) value {
	args, t := p.unify(args...)
	if len(args) == 1 {
		return args[0]
	}
	return p.fill("COALESCE({0})", t, list(args, ", "))
}

func nullIf(p *printer, args []value) value {
	sides, t := p.unify(args...)
	template := "NULLIF({0}, {1})"
	if t.kind.known() && args[0].kind > nullKind && t.kind != args[0].kind && !args[0].isString() {
		// The target's NULLIF would give the type in which it compared.
		template = "CASE WHEN {0} = {1} THEN NULL ELSE {2} END"
	}
	out := p.fill(template, args[0].typ, sides[0], sides[1], args[0])
	out.nonzero = sides[1].literal && sides[1].kind.numeric() && !sides[1].nonzero
	return out
}

func choose(p *printer, args []value) value {
	results, t := p.unify(args[1:]...)
	return p.fill("CASE WHEN {0} THEN {1} ELSE {2} END", t, p.toBool(args[0]), results[0], results[1])
}

// extreme is greatest or least, which skip NULLs only in DuckDB and PostgreSQL.
func extreme(name string) rule {
	return func(p *printer, args []value) value {
		args, t := p.unify(args...)
		if len(args) == 1 {
			return args[0]
		}
		terms := each(args, p.ordered)
		if p.to != sqltree.Postgres {
			terms = each(args, func(v value) value { return p.fill("COALESCE({0}, {1})", t, v, list(args, ", ")) })
		}
		return p.unordered(p.fill(name+"({0})", t, list(terms, ", ")))
	}
}

func replace(p *printer, args []value) value {
	f := forms{std: "REPLACE({0}, {1}, {2})"}
	if args[1].text == "" {
		// Trino finds the empty string between every two characters.
		f.trino = "REPLACE({0}, {1}, IF({1} = '', SUBSTR({2}, 1, 0), {2}))"
	}
	return onText(textType, f)(p, args)
}

func lastDay(p *printer, args []value) value {
	return p.form(forms{
		std: "LAST_DAY({0})", pg: "CAST(DATE_TRUNC('month', {0}) + INTERVAL '1 month -1 day' AS DATE)", trino: "LAST_DAY_OF_MONTH({0})",
	}, dateType, p.timestamp(args[0]))
}

func makeDate(p *printer, args []value) value {
	return p.form(forms{
		pg: "MAKE_DATE({0}, {1}, {2})", my: "CAST(CONCAT({0}, '-', {1}, '-', {2}) AS DATE)", bq: "DATE({0}, {1}, {2})",
		trino: "CAST(CAST({0} AS VARCHAR) || '-' || CAST({1} AS VARCHAR) || '-' || CAST({2} AS VARCHAR) AS DATE)",
	}, dateType, each(args, p.count)...)
}
