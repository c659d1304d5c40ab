package rules

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// requiring fails once unless the SQL condition is true. Its message shows the figures.
func (s site) requiring(from, condition, message string, figures ...string) probe {
	return probe{
		from:   from,
		values: append([]string{"CASE WHEN " + condition + " THEN 0 ELSE 1 END"}, figures...),
		judge:  s.counted(message, ""),
	}
}

// figured tests one aggregate of the table, in the shared scan.
func (s site) figured(aggregate, test, message string) probe {
	aggregate = s.sql(aggregate)
	condition := aggregate + " " + s.sql(test)
	if s.flag("allow_null") {
		condition += " OR " + aggregate + " IS NULL"
	}
	return s.requiring(This, condition, message, aggregate)
}

func figure(aggregate, test, message string, params ...param) spec {
	return spec{params: params, build: func(s site) probe { return s.figured(aggregate, test, message) }}
}

// passingNull makes a rule on one figure pass when its figure is NULL.
func (r spec) passingNull() spec {
	build := r.build
	r.build = func(s site) probe {
		p := build(s)
		p.values[0] = "CASE WHEN " + p.values[1] + " IS NULL THEN 0 ELSE " + p.values[0] + " END"
		return p
	}
	return r
}

func compared(aggregate, word string) spec {
	return figure(aggregate, "{op} {value}", "the "+word+" of {column} is {0}; want {op} {value}", column, op, value, allowNull)
}

func median(s site) probe {
	return s.figured(s.interpolated("median(%s)", 0.5), "{op} {value}", "the median of {column} is {0}; want {op} {value}")
}

func percentile(s site) probe {
	quantile := s.interpolated("quantile_cont(%s, {fraction})", s.arguments["fraction"].number)
	return s.figured(quantile, "{op} {value}", "the {fraction} quantile of {column} is {0}; want {op} {value}")
}

// distinct counts exactly: an estimate would pass on one engine and fail on another.
func distinct() spec {
	return figure("count(DISTINCT {column})", "{op} {value}", "{column} has {0} distinct values; want {op} {value}", column, op, number)
}

func share(count, what string) spec {
	return figure("CAST("+count+" AS DOUBLE) * 100 / nullif(count(*), 0)", "< {percent}",
		"{column} is "+what+" in {0}% of the rows; want below {percent}%", column, percent).passingNull()
}

// rowCount has two forms: bounds, and a comparison.
func rowCount() spec {
	return spec{
		params: []param{optional(least), optional(most), optional(op), optional(number)},
		order: func(values []any) []param {
			if len(values) > 0 && operators[fmt.Sprint(values[0])] != "" {
				return []param{op, number}
			}
			return []param{least, most}
		},
		validate: func(a arguments) error {
			if a.has("op") != a.has("value") || a.has("op") == (a.has("min") || a.has("max")) {
				return errors.New("give min, max or both, or else an operator and a value")
			}
			return nil
		},
		build: func(s site) probe {
			test, words := s.bounds()
			if s.has("op") {
				test, words = "{op} {value}", "{op} {value}"
			}
			return s.figured("count(*)", test, "the row count is {0}; want "+words)
		},
	}
}

func freshness(s site) probe {
	latest := "CAST(max({column}) AS TIMESTAMP)"
	if s.textual() {
		latest = "max(CAST({column} AS TIMESTAMP))"
	}
	return s.figured(latest, ">= $__now - {max_age}", "the latest {column} is {0}; want one at most {max_age} old")
}

func entropy(test string, params ...param) spec {
	const shares = "(SELECT CAST(count(*) AS DOUBLE) / sum(count(*)) OVER () AS __share FROM " + This +
		" WHERE {column} IS NOT NULL GROUP BY {column}) AS __shares"
	return spec{params: params, build: func(s site) probe {
		p := s.figured("coalesce(0 - sum(__share * log2(__share)), 0)", test, "the entropy of {column} is {0}; want "+test)
		p.from = s.sql(shares)
		return p
	}}
}

// approachingLimit fails if there is no limit, which it could otherwise never do.
func approachingLimit(s site) probe {
	ceiling := "CAST(getvariable('alert_amount_threshold') AS DOUBLE)"
	message := "the maximum of {column} is {0}; want at most 90% of the variable alert_amount_threshold, which is {1}"
	if s.has("limit") {
		ceiling, message = s.sql("{limit}"), "the maximum of {column} is {0}; want at most 90% of {limit}"
	}
	top := s.sql("max({column})")
	condition := ceiling + " IS NOT NULL AND (" + top + " IS NULL OR " + top + " <= 0.9 * " + ceiling + ")"
	return s.requiring(This, condition, message, top, ceiling)
}

func (s site) reconciling(own, other, condition, message string) probe {
	from := "(SELECT " + own + " AS __own FROM " + This + ") AS __here CROSS JOIN " +
		"(SELECT " + other + " AS __other FROM {table} AS __table) AS __there"
	return s.requiring(s.sql(from), condition, message, "__own", "__other")
}

func reconcileCount(s site) probe {
	return s.reconciling("count(*)", "count(*)", "__own = __other", "the row count is {0}, but that of {table} is {1}")
}

func reconcileSum(s site) probe {
	equal := "__own = __other OR (__own IS NULL AND __other IS NULL)"
	if s.columnType().Kind == engine.KindFloat {
		// A floating-point sum depends on the order in which rows arrive.
		equal += " OR abs(__own - __other) < 1e-12 * abs(__own)"
	}
	return s.reconciling("sum({column})", "sum({field})", equal, "the sum of {column} is {0}, but that of {table}.{field} is {1}")
}

// tracking records a figure under key. If the last good run recorded it too,
// compare says what is wrong with the change, or "".
func (s site) tracking(key, aggregate string, compare func(before, now float64) string) probe {
	stored := key
	if s.has(where.name) {
		// The condition may hold a secret, and the key is stored.
		stored += " " + fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.arguments[where.name].sql)))
	}
	return probe{from: This, values: []string{"CAST(" + s.sql(aggregate) + " AS DOUBLE)"}, judge: func(found []any, r *Outcome) error {
		before, known := s.Previous[stored]
		now, err := strconv.ParseFloat(render(found[0], ""), 64)
		switch {
		case found[0] != nil && err != nil:
			return fmt.Errorf("reading the %s: %w", key, err)
		case found[0] != nil && !math.IsNaN(now) && !math.IsInf(now, 0):
			r.Measures = map[string]float64{stored: now}
			if known {
				r.Message = compare(before, now)
			}
		case known:
			r.Message = fmt.Sprintf("the %s went from %s to %s", key, formatFloat(before, 64), render(found[0], ""))
		}
		if r.Message != "" {
			r.Failures = 1
		}
		return nil
	}}
}

const rowsKey = "row count"

// exceeds reports whether part is more than the named percentage of whole.
func (s site) exceeds(part, whole float64, percent string) bool {
	return s.has(percent) && part*100 > s.arguments[percent].number*math.Abs(whole)
}

func (s site) moved(key string, before, now float64, percent string) string {
	return fmt.Sprintf("the %s went from %s to %s, by more than %s%%",
		key, formatFloat(before, 64), formatFloat(now, 64), s.arguments[percent].text)
}

func rowCountChange() spec {
	drop, growth := param{name: "max_drop", kind: kindAmount}, param{name: "max_growth", kind: kindAmount}
	return spec{
		params:   []param{optional(drop), optional(growth)},
		warns:    true,
		validate: either(drop.name, growth.name),
		build: func(s site) probe {
			return s.tracking(rowsKey, "count(*)", func(before, now float64) string {
				switch {
				case s.exceeds(before-now, before, drop.name):
					return s.moved(rowsKey, before, now, drop.name)
				case s.exceeds(now-before, before, growth.name):
					return s.moved(rowsKey, before, now, growth.name)
				}
				return ""
			})
		},
	}
}

func rowCountDelta(s site) probe {
	return s.tracking(rowsKey, "count(*)", func(_, now float64) string {
		if now == 0 || !s.exceeds(float64(s.Changed), now, "percent") {
			return ""
		}
		return s.say("the write changed {0} of {1} rows, more than {percent}%",
			"{0}", strconv.FormatInt(s.Changed, 10), "{1}", formatFloat(now, 64))
	})
}

func drift(word, aggregate string) spec {
	return spec{params: []param{column, percent}, build: func(s site) probe {
		key := word + " of " + sqltree.Fold(s.arguments["column"].text)
		return s.tracking(key, aggregate, func(before, now float64) string {
			if s.exceeds(math.Abs(now-before), before, "percent") {
				return s.moved(key, before, now, "percent")
			}
			return ""
		})
	}}
}
