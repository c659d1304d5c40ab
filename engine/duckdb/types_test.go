package duckdb_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
)

// resliced gives each batch as slices of uneven length.
func resliced(rows array.RecordReader) array.RecordReader {
	return array.ReaderFromIter(rows.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
		for rows.Next() {
			batch := rows.RecordBatch()
			for from, n := int64(0), int64(1); from < batch.NumRows(); from, n = from+n, n*3 {
				if !yield(batch.NewSlice(from, min(from+n, batch.NumRows())), nil) {
					return
				}
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	})
}

// wantSurvives passes a query through Arrow, and compares types, values and order.
func wantSurvives(t *testing.T, e engine.Engine, query string) {
	t.Helper()
	execAll(t, e, `DROP TABLE IF EXISTS got`, `CREATE OR REPLACE TABLE want AS `+query)
	rows, err := e.Read(t.Context(), query)
	noError(t, err)
	defer rows.Release()
	sliced := resliced(rows)
	defer sliced.Release()
	n, err := e.Load(t.Context(), engine.Name{Table: "got"}, sliced)
	noError(t, err)
	wantValue(t, e, `SELECT count(*) FROM want`, fmt.Sprint(n))
	wantValue(t, e, `SELECT count(*) FROM got`, fmt.Sprint(n))

	want, err := e.Describe(t.Context(), `FROM want`)
	noError(t, err)
	got, err := e.Describe(t.Context(), `FROM got`)
	noError(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("columns:\n got %v\nwant %v", got, want)
	}
	var differing []string
	for _, c := range want {
		differing = append(differing, fmt.Sprintf(
			`min(CASE WHEN g.%[1]s IS DISTINCT FROM w.%[1]s OR g.%[1]s::TEXT IS DISTINCT FROM w.%[1]s::TEXT
			THEN concat('%[1]s: ', g.%[1]s::TEXT, ' for ', w.%[1]s::TEXT, '; ') END)`, e.Dialect().Quote(c.Name)))
	}
	wantValue(t, e, `SELECT concat(`+strings.Join(differing, ", ")+`) FROM got g POSITIONAL JOIN want w`, "")
}

func TestEveryTypeSurvivesArrow(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	const all = `SELECT * EXCLUDE (geometry, empty_struct) FROM test_all_types()`
	for name, query := range map[string]string{
		"extremes":  all,
		"no rows":   all + ` WHERE false`,
		"in lists":  `SELECT [COLUMNS(*), NULL, COLUMNS(*)] FROM (` + all + `)`,
		"in struct": `SELECT CASE WHEN bool THEN NULL ELSE {'v': COLUMNS(*)} END AS "\0" FROM (` + all + `)`,
		"odd ones": `SELECT NULL AS n, [] AS empty, map{} AS no_map, '{"a": [1, NaN]}'::JSON AS j, ['1'::JSON] AS js,
			'it''s'::ENUM('it''s', '"', '') AS e, '12:00:01.5-03:30'::TIMETZ AS z, -300::BIGNUM AS b, 0::BIGNUM AS zero,
			'NaN'::DOUBLE AS nan, 'infinity'::TIMESTAMP AS forever, 'a' || chr(0) || 'b' AS "with ""NUL"""`,
		"many chunks": `SELECT i, CASE WHEN i % 3 > 0 THEN repeat('é', i % 40) END AS s, (i / 100)::DECIMAL(12,2) AS d,
			CASE WHEN i % 5 > 0 THEN [CASE WHEN j % 4 > 0 THEN {'j': j, 'text': [repeat('x', j * 3), NULL], 'pair': [j, NULL]::INT[2]} END FOR j IN range(i % 9)] END AS deep,
			map{(['a', 'b'][1 + i % 2])::ENUM('a', 'b'): [md5(i::TEXT)::UUID]} AS m, [1, 2, 3] AS constant,
			(CASE i % 4 WHEN 0 THEN union_value(n := i)::UNION(n BIGINT, e ENUM('x'), l TEXT[]) WHEN 1 THEN union_value(l := ['v' || i])
				WHEN 2 THEN union_value(e := NULL::ENUM('x')) END) AS u,
			CASE WHEN i % 7 > 0 THEN ['a' || i, NULL]::TEXT[2] END AS fixed
			FROM range(9000) t(i) WHERE i % 11 > 0`,
		"pivot": `PIVOT (SELECT i % 2 AS k, i FROM range(9) t(i)) ON k USING sum(i)`,
	} {
		t.Run(name, func(t *testing.T) { wantSurvives(t, e, query) })
	}
}

func TestReadGivesOrdinaryArrow(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	for expr, want := range map[string]string{
		`'b'::ENUM('a', 'b')`:           `utf8 b`,
		`'0101'::BIT`:                   `utf8 0101`,
		`-12345678901234567890::BIGNUM`: `utf8 -12345678901234567890`,
		`'01:02:03+05:30'::TIMETZ`:      `utf8 01:02:03+05:30`,
		`-1.5::DECIMAL(4,1)`:            `decimal(4, 1) -1.5`,
		`sum(7)`:                        `decimal(38, 0) 7`,
		`DATE '2024-02-29'`:             `date32 2024-02-29`,
		`'f0000000-0000-4000-8000-000000000001'::UUID`: `extension<arrow.uuid> f0000000-0000-4000-8000-000000000001`,
	} {
		rows, err := e.Read(t.Context(), `SELECT `+expr)
		noError(t, err)
		if !rows.Next() {
			t.Fatal(rows.Err())
		}
		column := rows.RecordBatch().Column(0)
		if got := fmt.Sprint(column.DataType(), " ", column.ValueStr(0)); got != want {
			t.Errorf("%s: got %s, want %s", expr, got, want)
		}
		rows.Release()
	}
}

func TestUnreadableColumnsAreNamed(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	for _, expr := range []string{`1::VARIANT`, `['POINT(1 2)'::GEOMETRY]`, `to_hours(3000000)`} {
		rows, err := e.Read(t.Context(), `SELECT 1 AS fine, `+expr+` AS culprit`)
		if err == nil {
			rows.Next()
			err = rows.Err()
			rows.Release()
		}
		errorHas(t, err, `column "culprit"`)
	}
}

// loadJSON loads one column, from which the first value is sliced off.
func loadJSON(t *testing.T, e engine.Engine, field arrow.Field, values string) error {
	t.Helper()
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer mem.AssertSize(t, 0)
	whole, _, err := array.FromJSON(mem, field.Type, strings.NewReader(values))
	noError(t, err)
	defer whole.Release()
	column := array.NewSlice(whole, 1, int64(whole.Len()))
	defer column.Release()
	return loadColumn(t, e, field, column)
}

func loadColumn(t *testing.T, e engine.Engine, field arrow.Field, column arrow.Array) error {
	t.Helper()
	field.Name = "c"
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{column}, int64(column.Len()))
	defer batch.Release()
	rows, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	noError(t, err)
	defer rows.Release()
	execAll(t, e, `DROP TABLE IF EXISTS loaded`)
	_, err = e.Load(t.Context(), engine.Name{Table: "loaded"}, rows)
	return err
}

const loadedText = `SELECT any_value(typeof(c)) || ' ' || string_agg(coalesce(c::TEXT, '∅'), '|' ORDER BY rowid) FROM loaded`

func TestForeignArrowLoadsToNaturalTypes(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	text, i32 := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32
	members := []arrow.Field{{Name: "n", Type: i32, Nullable: true}, {Name: "s", Type: text, Nullable: true}}
	for _, c := range []struct {
		typ          arrow.DataType
		values, want string
	}{
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}, `["x", "b", null, "a", "b"]`, `VARCHAR b|∅|a|b`},
		{arrow.RunEndEncodedOf(i32, text), `["a", "a", "a", null, "b"]`, `VARCHAR a|a|∅|b`},
		{arrow.BinaryTypes.LargeString, `["x", "longer than twelve bytes", ""]`, `VARCHAR longer than twelve bytes|`},
		{arrow.BinaryTypes.StringView, `["x", "longer than twelve bytes"]`, `VARCHAR longer than twelve bytes`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 1}, `["AA==", "YQ=="]`, `BLOB a`},
		{arrow.FixedWidthTypes.Float16, `[0, 1.5]`, `FLOAT 1.5`},
		{arrow.FixedWidthTypes.Date64, `[null, "1969-12-31"]`, `DATE 1969-12-31`},
		{arrow.FixedWidthTypes.Time32ms, `[null, "01:02:03.004"]`, `TIME 01:02:03.004`},
		{arrow.FixedWidthTypes.Duration_s, `[0, 90]`, `INTERVAL 00:01:30`},
		{arrow.FixedWidthTypes.Timestamp_ns, `[0, 1500]`, `TIMESTAMP WITH TIME ZONE 1970-01-01 00:00:00.000001+00`},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "+09:00"}, `[0, 60]`, `TIMESTAMP WITH TIME ZONE 1970-01-01 00:01:00+00`},
		{&arrow.Decimal32Type{Precision: 4, Scale: 2}, `["0", "-1.25"]`, `DECIMAL(4,2) -1.25`},
		{&arrow.Decimal256Type{Precision: 30, Scale: 1}, `["0", "-1.5"]`, `DECIMAL(30,1) -1.5`},
		{extensions.NewBool8Type(), `[false, true]`, `BOOLEAN true`},
		{arrow.LargeListOf(i32), `[[9], [1, null], null, []]`, `INTEGER[] [1, NULL]|∅|[]`},
		{arrow.ListViewOf(i32), `[[9], [1], [], [2, 3]]`, `INTEGER[] [1]|[]|[2, 3]`},
		{arrow.DenseUnionOf(members, []arrow.UnionTypeCode{5, 2}), `[[5, 9], [2, "a"], [5, 1], [5, null]]`, `UNION(n INTEGER, s VARCHAR) a|1|∅`},
	} {
		noError(t, loadJSON(t, e, arrow.Field{Type: c.typ, Nullable: true}, c.values))
		wantValue(t, e, loadedText, c.want)
	}
}

func TestBadValuesAreNamed(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	text, i32 := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32
	for _, c := range []struct {
		typ          arrow.DataType
		values, want string
	}{
		{arrow.MapOf(text, i32), `[[], [{"key": "k", "value": 1}, {"key": "k", "value": 2}]]`, `key "k" twice`},
		{&arrow.Decimal256Type{Precision: 50}, `["1"]`, "up to 38 digits"},
		{arrow.StructOf(), `[null]`, "no fields"},
		{arrow.FixedWidthTypes.Time32s, `[0, 90000]`, "range"},
		{arrow.FixedWidthTypes.Timestamp_s, `[0, 100000000000000]`, "range"},
		{arrow.StructOf(arrow.Field{Name: "a", Type: i32}, arrow.Field{Name: "A", Type: i32}), `[null]`, "appears twice"},
	} {
		errorHas(t, loadJSON(t, e, arrow.Field{Type: c.typ}, c.values), `column "c"`, c.want)
	}

	texts := array.NewStringBuilder(memory.DefaultAllocator)
	texts.Append("\xff")
	errorHas(t, loadColumn(t, e, arrow.Field{Type: text}, texts.NewArray()), `column "c"`, "UTF-8")

	narrow := &arrow.Decimal32Type{Precision: 2}
	decimals := array.NewDecimal32Builder(memory.DefaultAllocator, narrow)
	decimals.Append(100)
	errorHas(t, loadColumn(t, e, arrow.Field{Type: narrow}, decimals.NewArray()), `column "c"`, "DECIMAL(2,0)")

	indices := array.NewInt32Builder(memory.DefaultAllocator)
	indices.Append(7)
	coded := &arrow.DictionaryType{IndexType: i32, ValueType: i32}
	outside := indices.NewArray()
	errorHas(t, loadColumn(t, e, arrow.Field{Type: coded}, array.NewDictionaryArray(coded, outside, outside)), `column "c"`, "malformed")
}

func TestStaleMetadataNeverMistypes(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	fieldOf := func(expr string) arrow.Field {
		rows, err := e.Read(t.Context(), `SELECT `+expr)
		noError(t, err)
		defer rows.Release()
		return rows.Schema().Field(0)
	}
	huge := fieldOf(`1::HUGEINT`)
	huge.Type = &arrow.Decimal128Type{Precision: 38, Scale: 2}
	noError(t, loadJSON(t, e, huge, `["0", "1.25"]`))
	wantValue(t, e, loadedText, `DECIMAL(38,2) 1.25`)

	enum := fieldOf(`'a'::ENUM('a')`)
	errorHas(t, loadJSON(t, e, enum, `["a", "A"]`), `column "c"`, "drop the metadata")
	enum.Type = arrow.PrimitiveTypes.Int64
	noError(t, loadJSON(t, e, enum, `[0, 5]`))
	wantValue(t, e, loadedText, `BIGINT 5`)

	errorHas(t, loadJSON(t, e, fieldOf(`1::BIGNUM`), `["1", "1.5"]`), `column "c"`)
	errorHas(t, loadJSON(t, e, fieldOf(`'1'::JSON`), `["1", "{"]`), `column "c"`)
	errorHas(t, loadJSON(t, e, fieldOf(`['1'::JSON]`), `[[], ["{"]]`), `column "c"`)
}
