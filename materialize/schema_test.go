package materialize_test

import (
	"errors"
	"strings"
	"testing"

	. "github.com/interlace-go/interlace/materialize"
)

var byID = []string{"id"}

func wantError[E error](t testing.TB, err error, texts ...string) {
	t.Helper()
	if _, ok := errors.AsType[E](err); !ok {
		t.Fatalf("got %v, want a %T", err, *new(E))
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("%q does not say %q", err, text)
		}
	}
}

func TestSchemaPolicies(t *testing.T) {
	const (
		before  = "SELECT 1 AS id, 10 AS a, 20 AS b"
		added   = "SELECT 30 AS c, 21 AS b, 11 AS a, 1 AS id"
		removed = "SELECT 1 AS id, 11 AS a"
		retyped = "SELECT 1 AS id, CAST(2.5 AS DECIMAL(4,1)) AS a, 20 AS b"
		refused = ""
	)
	cases := []struct {
		policy                SchemaPolicy
		source, columns, want string
	}{
		{SchemaEvolve, added, "id a b c", "1|11|21|30"},
		{SchemaEvolve, removed, "id a b", "1|11|20"},
		{SchemaEvolve, retyped, "id a b", "1|2.5|20"},
		{SchemaSync, removed, "id a", "1|11"},
		{SchemaSync, added, "id a b c", "1|11|21|30"},
		{SchemaSync, retyped, "id a b", "1|2.5|20"},
		{SchemaAppend, added, "id a b c", "1|11|21|30"},
		{SchemaAppend, removed, "id a b", "1|11|20"},
		{SchemaAppend, retyped, "", refused},
		{SchemaIgnore, added, "id a b", "1|11|21"},
		{SchemaIgnore, removed, "id a b", "1|11|20"},
		{SchemaIgnore, retyped, "", refused},
		{SchemaFail, added, "", refused},
		{SchemaFail, removed, "", refused},
		{SchemaConfirm, added, "", refused},
	}
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		for _, c := range cases[:effort.cases(len(cases))] {
			r, m := db.rig(t), Merge{Key: byID, OnSchemaChange: c.policy}
			r.write(m, before)
			_, err := r.try(m, c.source, changed)
			if c.want == refused {
				wantError[*SchemaError](t, err)
				r.want("id a b", "1|10|20")
				continue
			}
			if got := r.columns(r.target); err != nil || len(got) != len(strings.Fields(c.columns)) {
				t.Fatalf("%s, %s: %v, %v", c.policy, c.source, got, err)
			}
			r.want(c.columns, c.want)
		}
	})
}

func TestConfirmedColumnIsAdded(t *testing.T) {
	r, m := openDuckDB(t).rig(t), Append{OnSchemaChange: SchemaConfirm}
	r.write(m, "SELECT 1 AS id")
	r.write(m, "SELECT 2 AS ID, 3 AS a", func(b *Build) { b.AllowSchemaChange = true })
	r.want("id a", "1|NULL", "2|3")
}

func TestCastsKeepValuesOrAreRefused(t *testing.T) {
	db := openDuckDB(t)
	for _, c := range []struct {
		old, fresh string
		want       []string
	}{
		{"1::INTEGER", "5000000000", []string{"1", "5000000000"}},
		{"2::BIGINT", "2.6::DOUBLE", []string{"2.0", "2.6"}},
		{"2.5::DOUBLE", "3::BIGINT", []string{"2.5", "3.0"}},
		{"1.25::DECIMAL(4,2)", "1000.5::DECIMAL(5,1)", []string{"1.25", "1000.50"}},
		{"200::UTINYINT", "(-1)::TINYINT", []string{"200", "-1"}},
		{"DATE '2025-01-01'", "TIMESTAMP '2025-01-01 05:00:00'", []string{"0", "5"}},
		{"NULL", "'a'", []string{"NULL", "a"}},
		{"'a'", "7", []string{"a", "7"}},
		{"7", "'8'", []string{"7", "8"}},
		{"7", "NULL::VARCHAR", []string{"7", "NULL"}},
		{"[1]", "[2::BIGINT]", []string{"[1]", "[2]"}},
		{"[1]", "[2.5]", []string{"[1.0]", "[2.5]"}},
		{"{a: 1}", "{\"b c\": 'x', A: 5000000000}", []string{"{'a': 1, 'b c': NULL}", "{'a': 5000000000, 'b c': x}"}},
		{"[{a: {b: 1}}]", "[{a: {c: 2}}]", []string{"[{'a': {'b': 1, 'c': NULL}}]", "[{'a': {'b': NULL, 'c': 2}}]"}},
		{"9007199254740993", "0.5::DOUBLE", nil},
		{"0.5::DOUBLE", "9007199254740993", nil},
		{"7", "'007'", nil},
		{"7", "'seven'", nil},
		{"true", "2", nil},
		{"[1]", "['x']", nil},
		{"{a: 9007199254740993}", "{a: 0.5::DOUBLE, b: 1}", nil},
	} {
		r := db.rig(t)
		r.write(Append{}, "SELECT "+c.old+" AS v")
		_, err := r.try(Append{}, "SELECT "+c.fresh+" AS v")
		if c.want == nil {
			wantError[*SchemaError](t, err, `"v"`)
			continue
		}
		if err != nil {
			t.Fatalf("%s then %s: %v", c.old, c.fresh, err)
		}
		r.want("v", c.want...)
	}
}

func TestSyncNarrowsOnlyAfterAnEdit(t *testing.T) {
	r, m := openDuckDB(t).rig(t), Append{OnSchemaChange: SchemaSync}
	r.write(m, "SELECT 1::DOUBLE AS v")
	r.write(m, "SELECT 2 AS v")
	r.want("v", "1.0", "2.0")
	r.write(m, "SELECT 3 AS v", changed)
	r.want("v", "1", "2", "3")
}

// A CSV file that has only its header is read as text.
func TestTextWithoutValuesDecidesNoType(t *testing.T) {
	db := openDuckDB(t)
	for _, policy := range []SchemaPolicy{SchemaEvolve, SchemaSync} {
		r, m := db.rig(t), Append{OnSchemaChange: policy}
		for _, source := range []string{"SELECT 'x' AS v WHERE false", "SELECT 1 AS v", "SELECT NULL::VARCHAR AS v"} {
			r.write(m, source)
		}
		if got := r.columns(r.target)[0].Type; got != "INTEGER" {
			t.Errorf("%s: the column is %s", policy, got)
		}
	}
}

func TestBadKeys(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		all := []Materializer{Merge{Key: byID}, SCD{Key: byID}, FullMerge{Key: byID}, HashMerge{Key: byID}, DeleteInsert{Key: byID}}
		for _, m := range all[:effort.cases(len(all))] {
			const twice = "SELECT 52 AS id, 1 AS v UNION ALL SELECT 52, 1"
			_, err := db.rig(t).try(m, twice)
			wantError[*DuplicateKeyError](t, err, "2 rows", "(id) = (52)")
			r := db.rig(t)
			r.write(m, "SELECT 1 AS id, 1 AS v")
			_, err = r.try(m, twice)
			wantError[*DuplicateKeyError](t, err, "52")
			r.want("id", "1")
		}
		for _, m := range []Materializer{Merge{Key: byID, NullKeys: NullsRefused}, Tracked{Key: byID, NullKeys: NullsRefused}} {
			_, err := db.rig(t).try(m, "SELECT 1 AS id UNION ALL SELECT NULL")
			wantError[*NullKeyError](t, err, `"id"`)
		}
	})
}

func TestCarriedRowsMustFitANewKey(t *testing.T) {
	r := openDuckDB(t).rig(t)
	r.write(Merge{Key: []string{"id", "v"}}, "SELECT 1 AS id, unnest([1, 2]) AS v")
	_, err := r.try(Merge{Key: byID}, "SELECT 1 AS id, 3 AS v", changed)
	wantError[*DuplicateKeyError](t, err, "carried forward")
}

func TestChangesThatEqualityMissesAreWritten(t *testing.T) {
	db := openDuckDB(t)
	for _, pair := range [][2]string{
		{"'a' COLLATE NOCASE", "'A' COLLATE NOCASE"},
		{"INTERVAL 1 MONTH", "INTERVAL 30 DAY"},
		{"['NULL']", "[NULL::VARCHAR]"},
		{"0::DECIMAL(38,2)", "(-0.01)::DECIMAL(38,2)"},
	} {
		for _, m := range []Materializer{Merge{Key: byID}, HashMerge{Key: byID}, DeleteInsert{Key: byID}} {
			r := db.rig(t)
			r.write(m, "SELECT 1 AS id, "+pair[0]+" AS v")
			if r.write(m, "SELECT 1 AS id, "+pair[1]+" AS v").Unchanged {
				t.Errorf("%T takes %s for %s", m, pair[0], pair[1])
			}
		}
	}
}

func TestHashesFollowNamesButNotOrder(t *testing.T) {
	r, m := openDuckDB(t).rig(t), HashMerge{Key: byID, OnSchemaChange: SchemaSync}
	r.write(m, "SELECT 1 AS id, 'x' AS a, NULL::VARCHAR AS b")
	// The hash is stored, so a change to it would rewrite every user's rows.
	r.want("_hash", "6bc3fbbb5ea379ca18360d33922ef9a5")
	wantCounts(t, r.write(m, "SELECT NULL::VARCHAR AS b, 'x' AS a, 1 AS id"), "+0 ~0 -0")
	wantCounts(t, r.write(m, "SELECT 1 AS id, 'x' AS a2, NULL::VARCHAR AS b", changed), "+0 ~1 -0")
	r.want("a2", "x")
	if _, err := r.try(m, "SELECT 1 AS id, 'x' AS _hash"); err == nil {
		t.Error("the source's own _hash was accepted")
	}
}

func TestChangeLogFollowsColumns(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		if effort.sparing {
			t.Skip("many writes")
		}
		r := db.rig(t)
		r.changeLog = db.name("log")
		r.write(Replace{}, "SELECT 1 AS id, 5 AS gone")
		r.write(Replace{}, "SELECT 'x' AS id, 6 AS fresh")
		log := &rig{t: t, db: db, target: r.changeLog}
		log.want("_change_id _change_type id fresh", "1|insert|1|NULL", "2|delete|1|NULL", "3|insert|x|6")
	})
}

func TestStagedRowsAreRenamedIntoPlace(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, _ effort) {
		r, staged := db.rig(t), db.name("staged")
		r.exec("CREATE TABLE " + db.Dialect().Table(staged) + " AS SELECT 1 AS id")
		o := r.write(Replace{}, "SELECT * FROM "+db.Dialect().Table(staged), func(b *Build) { b.Staged = staged })
		wantCounts(t, o, "+1 ~0 -0")
		r.want("id", "1")
		if r.columns(staged) != nil {
			t.Error("the staged table was copied")
		}
	})
}

func TestChecksumTellsMultisetsApart(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, _ effort) {
		sum := func(rows ...string) (text string) {
			query := "SELECT 0 AS n, 'zz' AS a, 'zz' AS b UNION ALL SELECT " + strings.Join(rows, " UNION ALL SELECT ")
			columns := must(db.Describe(t.Context(), query))(t)
			result := must(db.Query(t.Context(), "SELECT "+db.Dialect().Checksum(columns)+" FROM ("+query+") AS q"))(t)
			defer result.Close()
			result.Next()
			must(0, result.Scan(&text))(t)
			return text
		}
		if sum("1, 'a', 'b'", "2, 'c', NULL") != sum("2, 'c', NULL", "1, 'a', 'b'") {
			t.Error("the order of rows counts")
		}
		seen := map[string][]string{}
		for _, rows := range [][]string{
			{"1, 'a', 'b'"}, {"1, 'ab', ''"}, {"1, 'ab', NULL"}, {"1, NULL, 'ab'"}, {"1, 'ab', '-'"}, {"1, 'A', 'b'"},
			{"1, 'a', 'b'", "1, 'a', 'b'", "2, 'c', 'd'"}, {"1, 'a', 'b'", "2, 'c', 'd'", "2, 'c', 'd'"},
			{"1, 'a', 'b'", "2, 'c', 'd'"}, {"1, 'a', 'd'", "2, 'c', 'b'"},
		} {
			s := sum(rows...)
			if other, ok := seen[s]; ok {
				t.Errorf("%q and %q have one checksum", rows, other)
			}
			seen[s] = rows
		}
	})
}
