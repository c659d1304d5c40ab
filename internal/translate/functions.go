package translate

import (
	"math"
	"strings"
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
	"** ^ pow power": {2, 2, onDoubles(doubleType, "power")},
	"abs @":          {1, 1, abs},
	"sign":           {1, 1, sign},
	"round":          {1, 2, round},
	"floor":          {1, 1, toWhole("floor")},
	"ceil ceiling":   {1, 1, toWhole("ceil")},
	"trunc":          {1, 1, trunc},
	"sqrt":           {1, 1, onDoubles(doubleType, "sqrt")},
	"exp":            {1, 1, onDoubles(doubleType, "exp")},
	"ln":             {1, 1, onDoubles(doubleType, "ln")},
	"log log10":      {1, 1, onDoubles(doubleType, "log10")},
	"log2":           {1, 1, onDoubles(doubleType, "log2")},
	"sin":            {1, 1, onDoubles(doubleType, "sin")},
	"cos":            {1, 1, onDoubles(doubleType, "cos")},
	"tan":            {1, 1, onDoubles(doubleType, "tan")},
	"asin":           {1, 1, onDoubles(doubleType, "asin")},
	"acos":           {1, 1, onDoubles(doubleType, "acos")},
	"atan":           {1, 1, onDoubles(doubleType, "atan")},
	"atan2":          {2, 2, onDoubles(doubleType, "atan2")},
	"radians":        {1, 1, onDoubles(doubleType, "radians")},
	"degrees":        {1, 1, onDoubles(doubleType, "degrees")},
	"isnan":          {1, 1, onDoubles(boolType, "isnan")},
	"isinf":          {1, 1, onDoubles(boolType, "isinf")},
	"isfinite":       {1, 1, onDoubles(boolType, "isfinite")},
	"from_hex unhex": {1, 1, onText(typ{kind: blobKind}, "from_hex")},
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
	"lower lcase":        {1, 1, onText(textType, "lower")},
	"upper ucase":        {1, 1, onText(textType, "upper")},
	"length len char_length character_length": {1, 1, func(p *printer, args []value) value { return length(p, p.text(args[0])) }},
	"strlen":                         {1, 1, onText(bigintType, "strlen")},
	"substring substr":               {2, 3, substring},
	"left":                           {2, 2, end("left")},
	"right":                          {2, 2, end("right")},
	"trim":                           {1, 2, trim("trim")},
	"ltrim":                          {1, 2, trim("ltrim")},
	"rtrim":                          {1, 2, trim("rtrim")},
	"lpad":                           {3, 3, pad("LPAD")},
	"rpad":                           {3, 3, pad("RPAD")},
	"repeat":                         {2, 2, repeat},
	"replace":                        {3, 3, replace},
	"split_part":                     {3, 3, splitPart},
	"strpos instr position":          {2, 2, onText(bigintType, "strpos")},
	"contains":                       {2, 2, onText(boolType, "contains")},
	"starts_with prefix ^@":          {2, 2, onText(boolType, "starts_with")},
	"ends_with suffix":               {2, 2, onText(boolType, "ends_with")},
	"md5":                            {1, 1, onText(textType, "md5")},
	"sha256":                         {1, 1, onText(textType, "sha256")},
	"json_extract json_extract_path": {2, 2, func(p *printer, args []value) value { return p.extract(args[0], args[1]) }},
	"json_extract_string json_extract_path_text": {2, 2, func(p *printer, args []value) value { return p.jsonText(p.extract(args[0], args[1])) }},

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
	"timezone":               {2, 2, atTimeZone},
	"time_bucket":            {2, 2, timeBucket},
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

func simple(t typ, form string) rule {
	return func(p *printer, args []value) value { return p.form(form, t, args...) }
}

func onText(t typ, form string) rule {
	return func(p *printer, args []value) value { return p.form(form, t, each(args, p.text)...) }
}

func onDoubles(t typ, form string) rule {
	return func(p *printer, args []value) value {
		return p.form(form, t, each(args, func(v value) value { return p.toNumber(v, doubleType) })...)
	}
}

func random(p *printer, _ []value) value {
	v := p.form("random", doubleType)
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
	if p.differs("round float") {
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

// rescaled gives a rounded number its proper type.
func (p *printer) rescaled(v value) value {
	switch v.kind {
	case decimalKind:
		return p.adjust("after rounding a decimal", v, raw(p.spell(v.typ)))
	case floatKind:
		return p.adjust("after rounding a float", v, raw(p.spell(v.typ)))
	}
	return v
}

// toWhole is floor or ceil, which give a DOUBLE for an integer.
func toWhole(form string) rule {
	return func(p *printer, args []value) value {
		args, t := p.numbers(args...)
		p.hint(args...)
		switch t.kind {
		case intKind:
			return p.toNumber(args[0], doubleType)
		case decimalKind:
			t.precision, t.scale = 38, 0
		}
		return p.rescaled(p.form(form, t, args...))
	}
}

func trunc(p *printer, args []value) value {
	if args[0].kind == intKind {
		return args[0]
	}
	return toWhole("trunc")(p, args)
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

// extreme is greatest or least, which skip NULLs.
func extreme(name string) rule {
	return func(p *printer, args []value) value {
		args, t := p.unify(args...)
		if len(args) == 1 {
			return args[0]
		}
		terms := each(args, p.ordered)
		if !p.GreatestSkipsNulls {
			terms = each(args, func(v value) value { return p.fill("COALESCE({0}, {1})", t, v, list(args, ", ")) })
		}
		return p.unordered(p.fill(name+"({0})", t, list(terms, ", ")))
	}
}

// replace needs the target's own form only where an argument may be empty or NULL.
func replace(p *printer, args []value) value {
	if args[1].isString() && args[1].text != "" && args[2].isString() {
		return p.fill(standardForms["replace"], textType, each(args, p.text)...)
	}
	return onText(textType, "replace")(p, args)
}

func lastDay(p *printer, args []value) value {
	return p.form("last_day", dateType, p.timestamp(args[0]))
}

func makeDate(p *printer, args []value) value {
	return p.form("make_date", dateType, each(args, p.count)...)
}
