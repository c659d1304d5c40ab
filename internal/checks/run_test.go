package checks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/relation"
)

// newTarget returns a small table on DuckDB, and a count of the queries made.
func newTarget(t *testing.T) (Target, *int) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	db, err := duckdb.Open(t.Context(), duckdb.Config{Dir: dir})
	must(err)
	t.Cleanup(func() { must(db.Close()) })
	for _, sql := range []string{
		`CREATE TABLE __this AS SELECT *, NULL::INT AS nothing, n + 1 AS top, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' AS u FROM (VALUES
			(1, 10, 'ab', 1, 'a@b.co', 1.5::DOUBLE, DATE '2024-01-01'),
			(2, 10, ' ', NULL, NULL, 'NaN'::DOUBLE, DATE '2024-01-02'),
			(3, 40, '7', NULL, 'c@d.org', 2::DOUBLE, DATE '2024-01-09')) v(id, n, s, opt, mail, f, d)`,
		`CREATE TABLE parent AS FROM (VALUES (1), (2), (3), (NULL)) v(k)`,
		`COPY (FROM __this UNION ALL FROM __this) TO '` + filepath.Join(dir, "twice.csv") + `'`,
		`COPY __this TO '` + filepath.Join(dir, "same.csv") + `'`,
		`COPY (SELECT * REPLACE (n + 0.4 AS n) FROM __this) TO '` + filepath.Join(dir, "near.csv") + `'`,
	} {
		_, err := db.Exec(t.Context(), sql)
		must(err)
	}
	must(os.WriteFile(filepath.Join(dir, "other.csv"), []byte("id,n,s,opt,mail,f,d,nothing,top,u\n9,,,,,,,,,\n"), 0o600))
	cols, err := db.Describe(t.Context(), "FROM __this")
	must(err)
	queries := new(int)
	return Target{
		Query: func(ctx context.Context, sql string) (engine.Rows, error) {
			*queries++
			return db.Query(ctx, strings.ReplaceAll(sql, "$__now", "TIMESTAMP '2024-01-10'"))
		},
		Read:     func(ctx context.Context, sql string) (array.RecordReader, error) { return db.Read(ctx, sql) },
		Columns:  cols,
		Previous: map[string]float64{"row count": 4, "sum of n": 50, "mean of n": 10},
		Changed:  1,
	}, queries
}

// cases holds, for each rule, a call that passes and one that fails.
const cases = `not_null(id, n) | not_null(id, opt)
not_empty(id) | not_empty(s)
compare(d, >=, 2024-01-01) | compare(n, !=, 40)
range(opt, 1) | range(n, 11)
between(n, 10, 40) | between(n, -1, 39.5)
accepted_values(s, ab, ' ', 7) | accepted_values(s, 7)
in_list(n, '10, 40') | in_list(n, '10')
not_in(n, '1,2') | not_in(s, 'x,ab')
like(mail, %@%) | like(s, a%)
not_like(s, z%) | not_like(s, a_)
pattern(mail, @) | pattern(s, a)
matches(n, [0-9]{1,2}) | matches(mail, @)
email(mail) | email(s)
uuid(u) | uuid(s)
valid_type(n, DECIMAL(4,2)) | valid_type(s, INT)
length_between(s, 1, 2) | length_between(s, 2, 3)
length_eq(n, 2) | length_eq(s, 2)
no_nan(n) | no_nan(f)
finite(n) | finite(f)
expression(opt = 1 -- why) | expression(id < 3)
expression_is_true(id > 0) | expression_is_true(id > 1)
check(n, n IN (10, 40)) | check(s, s = 'ab')
required_if(opt, id = 1) | required_if(opt, id = 2)
unique(opt) | unique(n)
composite_unique('id, n') | composite_unique('opt, nothing')
primary_key(id) | primary_key(mail)
relationships(id, parent, k) | relationships(n, parent, k)
references(opt, main.parent, k) | references(n, {{this}}, id)
sequential(id) | sequential(d)
sequential_step(d, 7d) | sequential_step(n, 29)
no_overlap(id, id) | no_overlap(id, n)
no_overlap(n, n) | no_overlap(n, top)
golden(same.csv) | golden(other.csv)
golden(same.csv) | golden(near.csv)
golden(same.csv) | golden(twice.csv)
sql(FROM {{ this }} WHERE id > 3;) | sql(FROM {table} WHERE id > 2)
row_count(3, 3) | row_count(>, 3)
freshness(d, 1d) | freshness(d, 23h)
at_least_one(opt) | at_least_one(nothing)
not_constant(n) | not_constant(opt)
distinct_count(n, =, 2) | distinct_count(n, >, 2)
approx_distinct(id, >=, 3) | approx_distinct(id, <, 3)
cardinality(opt, =, 1) | cardinality(opt, =, 2)
null_percent(opt, 67) | null_percent(nothing, 100)
duplicate_percent(n, 34) | duplicate_percent(n, 33)
min(n, =, 10) | min(nothing, >, 0)
max(n, <=, 40) | max(n, <, 40)
sum(n, =, 60) | sum(n, >, 60)
mean(n, =, 20) | mean(n, <, 20)
median(n, =, 10) | median(n, >, 10)
mean_between(n, 20, 21) | mean_between(n, 21, 22)
stddev(id, 1.1) | stddev(id, 1)
zscore(n, 1.2) | zscore(n, 1.1)
percentile(nothing, 0.5, >, 1) | percentile(n, 0.75, >, 25)
entropy(id, >, 1.58) | entropy(id, >, 1.59)
low_entropy(n, 0.9) | low_entropy(n, 1)
approaching_limit(n, 45) | approaching_limit(n)
reconcile_count({table}) | reconcile_count(parent)
reconcile_sum(id, parent, k) | reconcile_sum(f, parent, k)
row_count_change(25, 0) | row_count_change(24)
row_count_delta(34) | row_count_delta(33)
sum_delta(n, 20) | sum_delta(n, 19)
mean_delta(n, 100) | mean_delta(n, 99)
column_exists(ID) | column_exists(gone)
column_type(id, integer) | column_type(id, DATE)`

func TestEveryRulePassesAndFails(t *testing.T) {
	target, _ := newTarget(t)
	var checks []check.Check
	untested := check.Rules()
	for line := range strings.Lines(cases) {
		for call := range strings.SplitSeq(line, " | ") {
			rule, args, err := rules.ParseCall(call)
			c, invalid := check.New(rule, args)
			if err = errors.Join(err, invalid); err != nil {
				t.Fatalf("%s: %v", call, err)
			}
			checks = append(checks, c.Named(strings.TrimSpace(call)))
			untested = slices.DeleteFunc(untested, func(r string) bool { return r == rule })
		}
	}
	for i, r := range Run(t.Context(), target, checks) {
		want := []check.Status{check.Passed, check.Failed}[i%2]
		if r.Status != want || strings.Contains(r.Message, "no sample") {
			t.Errorf("want %s: %s", want, r)
		}
	}
	if len(untested) > 0 {
		t.Errorf("no case for %v", untested)
	}
}

func TestPassingChecksCostOneQuery(t *testing.T) {
	target, queries := newTarget(t)
	results := Run(t.Context(), target, []check.Check{
		check.NotNull("id"), check.Unique("id"), check.Range("n", 0, nil), check.RowCount(1, nil),
		check.AcceptedValues("n", 10, 40), check.References("id", "parent", "k"), check.Rule("sum_delta", "id", 0),
	})
	if err := Blocking(results); err != nil || *queries != 1 || results[6].Measures["sum of id"] != 6 {
		t.Fatalf("%d queries, %v, %v", *queries, err, results[6].Measures)
	}
}

func TestEachFaultIsItsOwn(t *testing.T) {
	target, _ := newTarget(t)
	count := func(ctx context.Context, rel *relation.Relation) (check.Finding, error) {
		table, err := rel.Table(ctx)
		if err != nil {
			return check.Finding{}, err
		}
		defer table.Release()
		return check.Finding{Failures: table.NumRows()}, nil
	}
	results := Run(t.Context(), target, []check.Check{
		check.NotNull("id"), check.Expression("gone > 1"), check.NotNull("maill"),
		check.Unique("opt").With("nulls_repeat", true).Warn(), check.Func("count", "1", count),
		check.Func("boom", "1", func(context.Context, *relation.Relation) (check.Finding, error) { panic("oh") }),
	})
	for i, want := range []string{"passed", "could not run", "did you mean mail?", "1 repeated value\n    opt=NULL, rows=2", "3 failures", "panic: oh"} {
		if !strings.Contains(results[i].String(), want) {
			t.Errorf("got %s, want %q", results[i], want)
		}
	}
	var failed *check.FailedError
	if !errors.As(Blocking(results), &failed) || len(failed.Results) != 4 {
		t.Errorf("blocking: %v", failed)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for want, c := range map[string]check.Check{
		"closes nothing":        check.Expression("a) OR (true"),
		"is missing":            check.Expression("(a -- )"),
		"one statement":         check.SQL("x", "SELECT 1; SELECT 2"),
		"unterminated":          check.Expression("a /* b"),
		"did you mean not_null": check.Rule("not_nul", "a"),
		"min, max or both":      check.Range("a", nil, nil),
		"above max":             check.Range("a", 2, 1),
		"not a duration":        check.Rule("freshness", "a", "soon"),
		"unknown argument":      check.Range("a", 0, nil).With("max:1", nil),
		"takes no where":        check.Rule("row_count_delta", 5).Where("a"),
		"no rule":               {},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhereLimitsTheRows(t *testing.T) {
	target, _ := newTarget(t)
	anyRows := check.Func("any", "1", func(ctx context.Context, rel *relation.Relation) (check.Finding, error) {
		rows, err := relation.Collect[struct{ ID int32 }](ctx, rel)
		return check.Finding{Failures: int64(len(rows))}, err
	})
	for _, c := range []struct {
		check         check.Check
		passes, fails string
		failures      int64
	}{
		{check.NotNull("opt"), "id = 1", "id < 3", 1},
		{check.Unique("n"), "id > 1", "id < 3 OR false", 1},
		{check.RowCount(2, 2), "n = 10", "id = (SELECT max(id) FROM {{this}})", 1},
		{check.SQL("s", "WITH t AS (FROM {{this}}) FROM t"), "id > 3", "id > 1", 2},
		{check.References("opt", "{{this}}", "n"), "id > 1", "id = 1", 1},
		{check.References("id", "{{this}}", "opt"), "id = 1", "id > 1", 2},
		{anyRows, "id > 3", "id > 1", 2},
	} {
		got := Run(t.Context(), target, []check.Check{c.check.Where(c.passes), c.check.Where(c.fails)})
		if got[0].Status != check.Passed || got[1].Status != check.Failed || got[1].Failures != c.failures || len(got[1].Sample) > int(c.failures) {
			t.Errorf("where %s: %s\nwhere %s: %s", c.passes, got[0], c.fails, got[1])
		}
	}
	// The whole table had 4 rows, which says nothing of these.
	if r := Run(t.Context(), target, []check.Check{check.Rule("row_count_change", 0).Where("id = 1")})[0]; r.Status != check.Passed || r.Measures["row count"] != 0 {
		t.Errorf("%s, with %v", r, r.Measures)
	}
}

func TestQueryGivesItsOwnMessage(t *testing.T) {
	target, _ := newTarget(t)
	r := Run(t.Context(), target, []check.Check{check.SQL("s", "SELECT 'too big: ' || n FROM {{this}} WHERE n > 10")})[0]
	if r.Message != "too big: 40 (the query returned 1 row)" {
		t.Error(r)
	}
}

func TestIdentityIsStable(t *testing.T) {
	for want, c := range map[string]check.Check{
		`range "" warn final column="\"a\"" min="0"`: check.Range("a", 0, nil).Warn(),
		`func "f" error delta version="2"`:           check.Func("f", "2", func(context.Context, *relation.Relation) (check.Finding, error) { return check.Finding{}, nil }).On(check.Delta),
	} {
		if got := Identity(c); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
