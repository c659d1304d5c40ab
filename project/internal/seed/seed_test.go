package seed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
)

// declaring returns a file that declares one column, unless name is empty.
func declaring(csv, name, typ string) File {
	f := File{CSV: []byte(csv)}
	if name != "" {
		f.Columns = []interlace.Column{{Name: name, Type: typ}}
	}
	return f
}

// show reads a file through Arrow, as "name TYPE value value; …".
func show(t testing.TB, f File) string {
	model, _ := f.Model()
	if model.Err != nil {
		return fmt.Sprintf("line %d: %v", model.Line, model.Err)
	}
	var cols []string
	for _, c := range model.Columns {
		cols = append(cols, c.Name+" "+c.Type)
	}
	r, err := model.Func(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Release()
	for r.Next() {
		for i, values := range r.RecordBatch().Columns() {
			for row := range values.Len() {
				cols[i] += " " + values.ValueStr(row)
			}
		}
	}
	if err := r.Err(); err != nil {
		t.Fatalf("a type does not hold its values: %v", err)
	}
	return strings.Join(cols, "; ")
}

type m = map[string]any

var files = []struct {
	csv      string
	settings m
	typ      string // declared for column a
	want     string // all of a table, or the start of an error
}{
	{csv: "\ufeffzip;note;flag;rate\r\n01234;\"\";true;1,5\r\n00099;;;2,25\r\n", want: "zip VARCHAR 01234 00099; note VARCHAR  (null); flag BOOLEAN true (null); rate DOUBLE 1.5 2.25"},
	{csv: "sep=|\nReport|\n\n a | b \n1|\"x\ny\"\n|\n", want: "a BIGINT 1; b VARCHAR x\ny"},
	{csv: "a\tb\n1.234,5\t1.000\n", want: "a DOUBLE 1234.5; b BIGINT 1000"},
	{csv: "a,b\n1.234,NA\nNA,DE\n", want: "a DOUBLE 1.234 (null); b VARCHAR NA DE"},
	{csv: "a,b\n12345678901234567890123,0.12345678901234567891\n", want: "a VARCHAR 12345678901234567890123; b DECIMAL(38,20) 0.12345678901234567891"},
	{csv: "a,b\n01/02/2024,2024-01-02T03:04:05+01:00\n13/02/2024,\n", want: "a DATE 2024-02-01 2024-02-13; b TIMESTAMPTZ 2024-01-02 02:04:05+00 (null)"},
	{csv: "a\n1/2/2024 3:04 pm\n", settings: m{"date_order": "mdy"}, want: "a TIMESTAMP 2024-01-02T15:04:00"},
	{csv: "x\n'p\\'q';-\n", settings: m{"skip_rows": 1, "header": false, "quotechar": "'", "escapechar": `\`, "na_values": []any{"-"}}, want: "column0 VARCHAR p'q; column1 VARCHAR (null)"},
	{csv: "a\n007\n", typ: "integer", want: "a INTEGER 7"},
	{csv: "a\n01/02/2024\n", want: `line 2: "01/02/2024" in column a could be 2024-02-01 or 2024-01-02: set csv_settings.date_order`},
	{csv: "a;b\n1;1.234\n", want: `line 2: "1.234" in column b could be 1.234 or 1234: set csv_settings.decimal`},
	{csv: "a\n1,5\n2,25\n", want: "line 2: either this row or line 1 could be the header"},
	{csv: "a\nDoe, J\nRoe, R\n", want: "line 2: either this row or line 1 could be the header"},
	{csv: "a,b\n1,2\n3\n", want: "line 3: the row has 1 values for 2 columns"},
	{csv: "a,b\n1,\"x\n", want: "line 2: a quote is never closed"},
	{csv: "1,2\n3,4\n", want: "line 1: the row looks like data"},
	{csv: "a, b\n(1.50), x\n2.5-, y\n", want: "a DOUBLE -1.5 -2.5; b VARCHAR x y"},
	{csv: "a,b\n1,2\nTotal,2\n", want: `line 3: "Total" in column a starts a row of totals`},
	{csv: "id,a,b\n,$,-\n1,1.5,3\n", want: `line 2: "$" in column a is in a row of units`},
	{csv: "n,a\n(text),kg\nx,1.5\n", want: `line 2: "kg" in column a is in a row of units`},
	{csv: "n,a\nx,tbd\ny,1\n", want: "n VARCHAR x y; a VARCHAR tbd 1"},
	{csv: "a\n1\n#DIV/0!\n", want: `line 3: "#DIV/0!" in column a is a spreadsheet's error`},
	{csv: "a\n1\n#DIV/0!\n", settings: m{"na_values": "#DIV/0!"}, want: "a BIGINT 1 (null)"},
	{csv: "a\n2.25e+00\n", want: "a DOUBLE 2.25"},
	{csv: "n,a,b\nx,10.200.100.255,1.250\n", want: "n VARCHAR x; a VARCHAR 10.200.100.255; b DOUBLE 1.25"},
	{csv: "n;a\nx;10.200.100.255\n", want: "n VARCHAR x; a VARCHAR 10.200.100.255"},
	{csv: "n;a\nx;10.200.100.255\ny;1.500\n", want: "n VARCHAR x y; a BIGINT 10200100255 1500"},
	{csv: "n,a\nx,555.123.456\n", want: `line 2: "555.123.456" in column a could be a number or text`},
	{csv: "n,a\nx,5\ny,\"2,12\"\n", want: `line 3: "2,12" in column a could be a number or text, such as a list: set csv_settings.decimal`},
	{csv: "n,a\nx,\"2,12\"\n", settings: m{"decimal": ","}, want: "n VARCHAR x; a DOUBLE 2.12"},
	{csv: "n,a\nx,\"2,12\"\n", typ: "DECIMAL(4,2)", want: "n VARCHAR x; a DECIMAL(4,2) 2.12"},
	{csv: "n,a\nx,\"200,301,404\"\ny,500\n", want: `line 2: "200,301,404" in column a could be a number or a list`},
	{csv: "n,a\nx,\"1,301,404\"\n", want: "n VARCHAR x; a BIGINT 1301404"},
	{csv: "a\n3.1\n3.9\n3.10\n", want: `line 4: "3.10" in column a could be a number or a version other than 3.1`},
	{csv: "a\n3.1\n3.05\n3.10\n", want: "a DOUBLE 3.1 3.05 3.1"},
	{csv: "a\n1.5e-999\n", want: "a VARCHAR 1.5e-999"},
	{csv: "7,Oslo\n8,Bern\n", want: "line 1: the row looks like data"},
	{csv: "Oslo,2024-05-06,NA\nBern,2024-05-07,3\n", want: "line 1: the row looks like data"},
	{csv: "Oslo,true\nBern,false\n", want: "line 1: the row looks like data"},
	{csv: "Oslo,1999\nBern,12\n", want: "line 1: the row looks like data"},
	{csv: "town,2023,2024\nOslo,1,2\n", want: "town VARCHAR Oslo; 2023 BIGINT 1; 2024 BIGINT 2"},
	{csv: "town,2024-05-06\nOslo,1\n", want: "town VARCHAR Oslo; 2024-05-06 BIGINT 1"},
	{csv: "id,1,2\n5,6,7\n", want: "id BIGINT 5; 1 BIGINT 6; 2 BIGINT 7"},
	{csv: "a,b\nx,y\na,b\nz,w\n", want: "line 3: the row repeats the header"},
	{csv: "a,b\n5\" nail, \"x, \"\" y\" \n", want: `a VARCHAR 5" nail; b VARCHAR x, " y`},
	{csv: "a,b\n\"x\"y,1\n\"z\",2\n", want: "line 2: text follows the closing quote"},
	{csv: "a,b\n\"x\"\"y\",1\n", settings: m{"doublequote": false}, want: "line 2: text follows the closing quote"},
	{csv: "a||b~'x||~''\"'||y\nz~", settings: m{"delimiter": "||", "lineterminator": "~", "quotechar": "'"}, want: "a VARCHAR x||~'\"; b VARCHAR y\nz"},
	{csv: "a,b\nx\\,y\\\\,\"\\\"\"\n", settings: m{"escapechar": `\`}, want: `a VARCHAR x,y\; b VARCHAR "`},
	{csv: "a\n\xca\xe8\xe5\xe2\n", want: "line 0: line 2 is not text in the encoding UTF-8"},
	{csv: "a\n\xca\xe8\xe5\xe2\n", settings: m{"encoding": "windows-1251"}, want: "a VARCHAR Киев"},
	{csv: "```csv\na\nx\n```\n", want: "line 1: the file starts with a Markdown fence"},
	{csv: "a,A\n", want: "line 1: two columns"},
	{csv: "a\n1.5\n", typ: "INT", want: `line 2: "1.5" in column a does not fit INT`},
	{csv: "a\n1.255\n", typ: "DECIMAL(9,2)", want: `line 2: "1.255" in column a does not fit`},
	{csv: "a\n1\nx\n", typ: "INT", want: `line 3: "x" in column a is not a valid INT`},
	{csv: "a\nNA\nNULL\n", typ: "ENUM('NA', 'EU')", want: "a ENUM('NA', 'EU') NA (null)"},
	{csv: "a\nNA\n", typ: "VARCHAR[]", want: "a VARCHAR[] (null)"},
	{csv: "a\n2024-01-02 03:04:05.5\n", typ: "TIMESTAMP(0)", want: `line 2: "2024-01-02 03:04:05.5" in column a does not fit`},
	{csv: "a\n2024-01-02 03:04:05.1234567\n", typ: "TIMESTAMP", want: `line 2: "2024-01-02 03:04:05.1234567" in column a does not fit`},
	{csv: "a\n13/1/2024 03:04:05.123456789\n", typ: "TIMESTAMP_NS", want: "a TIMESTAMP_NS 2024-01-13 03:04:05.123456789"},
	{csv: "a;b;c\n-999,0;-999;-999.0\n1,5;2;x\n", settings: m{"na_values": []any{-999.0}}, want: "a DOUBLE (null) 1.5; b BIGINT (null) 2; c VARCHAR -999.0 x"},
	{csv: "a;b\n1.000;x\n1;y\n", settings: m{"na_values": []any{"1.000"}}, want: "a BIGINT (null) 1; b VARCHAR x y"},
	{csv: "a\nNULL\nNull\n", settings: m{"na_values": []any{nil}}, want: `line 3: "Null" in column a may be what the unquoted null`},
	{csv: "a\nNULL\nx\n", settings: m{"na_values": nil}, want: `line 2: "NULL" in column a may be what the unquoted null`},
	{csv: "a\n1\n", settings: m{"na_values": m{"aa": "-"}}, want: `line 1: the column "aa" in csv_settings.na_values is not among the file's: a`},
	{csv: "a,b\n\"1,2\",1.250\n", typ: "DOUBLE", want: `line 2: "1.250" in column b could be 1.25 or 1250: set csv_settings.decimal`},
	{csv: "a,b\n\"1,2\",1.250\n", typ: "TEXT", want: "a TEXT 1,2; b DOUBLE 1.25"},
	{csv: "a,b\n\"1,2\",1.250\n", settings: m{"decimal": "."}, want: "a VARCHAR 1,2; b DOUBLE 1.25"},
	{csv: "a,b\n\"1.234,5\",1.250\n", want: "a DOUBLE 1234.5; b BIGINT 1250"},
	{csv: "a,b,c\n\"1,05\",\"1,250\",7\n", want: "a DOUBLE 1.05; b DOUBLE 1.25; c BIGINT 7"},
	{csv: "a,b,c\n\"\",\"\",\n,,\nx,y,1\n", want: "a VARCHAR  x; b VARCHAR  y; c BIGINT (null) 1"},
	{csv: "\"\",\"\"\n\"Report\",\"\"\n\"\",\"\"\n\"a\",\"b\"\n\"x\",\"y\"\n", want: "a VARCHAR x; b VARCHAR y"},
	{csv: "a,b\n1,2\nTotal,2\n\"\",\"\"\n", want: `line 3: "Total" in column a starts a row of totals`},
	{csv: "a,\nx,note\n", settings: m{"skip_rows": 0}, want: "a VARCHAR x; column1 VARCHAR note"},
	{csv: "Ort, Land;Preis, EUR\nUlm, DE;1,50\n", want: "Ort, Land VARCHAR Ulm, DE; Preis, EUR DOUBLE 1.5"},
	{csv: "a\tb,c,d\n1\tx,y,z\n", want: "a BIGINT 1; b,c,d VARCHAR x,y,z"},
	{csv: "a,\tb\n1,\t2\n", want: "a BIGINT 1; b BIGINT 2"},
	{csv: "a,b; c; d\n1,x; y; z\n", want: "a BIGINT 1; b; c; d VARCHAR x; y; z"},
	{csv: "a, b\n1, x;y;z\n2, p;q;r\n", want: "a BIGINT 1 2; b VARCHAR x;y;z p;q;r"},
	{csv: "a,b,c;d\nx,y,z;w\n", want: `line 1: both "," and ";" could separate the columns: set csv_settings.delimiter`},
	{csv: "Preise, netto\n\nOrt, Land;Preis\nUlm, DE;15\n", want: `line 1: both "," and ";" could separate`},
}

func TestFiles(t *testing.T) {
	for _, f := range files {
		file := File{CSV: []byte(f.csv), Settings: f.settings}
		if f.typ != "" {
			file.Columns = []interlace.Column{{Name: "a", Type: f.typ}}
		}
		got := show(t, file)
		if refused := strings.HasPrefix(f.want, "line ") && strings.HasPrefix(got, f.want); got != f.want && !refused {
			t.Errorf("%q:\n got %s\nwant %s", f.csv, got, f.want)
		}
	}
}

func TestWarnsOfNumbersLeftAsText(t *testing.T) {
	for csv, want := range map[string]string{
		"a\n$1.5\n$2\n":                           `{2 "$1.5"`,
		"a\n1\n2\nabout 3\n":                      `{4 "about 3"`,
		"a\n2024-01-02\n2024-02-30\n2024-03-01\n": `{3 "2024-02-30"`,
		"a\n007\n8\n":                             "",
		"a\nx\ny\n3\n":                            "",
		"a\n12345678901234567890123\n":            "",
	} {
		model, warnings := declaring(csv, "", "").Model()
		if got := fmt.Sprint(warnings); model.Err != nil || (len(warnings) == 0) != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %q", csv, got, want)
		}
	}
}

func TestVersionFollowsContentOnly(t *testing.T) {
	version := func(csv string) string {
		model, _ := declaring(csv, "", "").Model()
		if model.Err != nil {
			t.Fatal(model.Err)
		}
		return model.Version
	}
	plain := version("a,b,c\n1.5,é,\n")
	if plain != version("\ufeffa;b;c\r\n1,50;\"é\";\r\n") {
		t.Error("saving the file another way changed the version")
	}
	if plain == version("a,b,c\n1.5,é,\"\"\n") {
		t.Error("empty text hashes like NULL")
	}
}

// These values are in warehouses of format 1: changing one rebuilds their seeds.
func TestFingerprintedValuesStay(t *testing.T) {
	model, _ := declaring(pinned, "n", "integer").Model()
	settings, err := model.Materialize.Settings()
	if got := model.Version + " " + settings.Values["header"]; err != nil || got != "e466c55eef82e7e716a88aa4b98b5d76218f8b362218a5ebfdda2854d8a08a09 bb849f6b2ae79558a2762a13f6e5dca9" {
		t.Errorf("got %s, %v", got, err)
	}
}

const pinned = "n,x,s,d,ts,ok\n1,2.0,\"é\"\"\",13/1/2024,2024-01-02T03:04:05.5Z,TRUE\n,-0.50,,NA,,\n"

func TestUnchangedFileIsNotParsed(t *testing.T) {
	f := File{Path: "seeds/s.csv", CSV: []byte("a,b\n" + strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", minCached/1000)), CacheDir: t.TempDir()}
	want := show(t, f)
	entries, err := filepath.Glob(filepath.Join(f.CacheDir, "*"))
	if err != nil || len(entries) != 1 {
		t.Fatal(entries, err)
	}
	if got := show(t, f); got != want {
		t.Error("the rows differ when the summary is cached")
	}
	// A mark in the entry shows whether it is used.
	mark := func() {
		entry := f.cacheEntry()
		if err := entry.store(summary{Version: "marked"}); err != nil {
			t.Fatal(err)
		}
		if model, _ := f.Model(); model.Version != "marked" {
			t.Fatal("an unchanged file was parsed")
		}
	}
	for what, change := range map[string]func(){
		"content":  func() { f.CSV[4]++ },
		"settings": func() { f.Settings = m{"na_values": []any{"1"}} },
		"columns":  func() { f.Columns = []interlace.Column{{Name: "a", Type: "TEXT"}} },
		"encoding": func() { f.Encoding = "latin1" },
		"entry": func() {
			if err := os.Truncate(entries[0], 30); err != nil {
				t.Fatal(err)
			}
		},
	} {
		mark()
		change()
		if model, _ := f.Model(); model.Err != nil || model.Version == "marked" {
			t.Errorf("after a change of %s: %q, %v", what, model.Version, model.Err)
		}
	}
}

func FuzzModel(f *testing.F) {
	for _, file := range files {
		f.Add(file.csv)
	}
	f.Fuzz(func(t *testing.T, csv string) { show(t, declaring(csv, "", "")) })
}

func TestFindsTheHeader(t *testing.T) {
	const refused, doubted = "refused", "doubted "
	for _, c := range []struct{ csv, declared, want string }{
		{csv: "Report\n\na,b\nx,y\n", want: "a b: 1"},
		{csv: "Report\n\na,b\nx,\ny,\n", want: "a b: 2"},
		{csv: "Report\na,b\nx,1\n", want: "a b: 1"},
		{csv: "Report,\n,\na,b\nx,y\n", want: "a b: 1"},
		{csv: "Report,\nMarch,\na,b\nx,1\n", want: "a b: 1"},
		{csv: "# by Ann, Bob, Cy\na,b\nx,y\n", want: "a b: 1"},
		{csv: "Prices, in euros\n\na,b\nx,1\n", want: "a b: 1"},
		{csv: "Exported,2024-01-05,\n,,\na,b,c\n1,x,3\n", want: "a b c: 1"},
		{csv: "Prices,March\n\na,b\nx,y\n", declared: "b", want: "a b: 1"},
		{csv: "a,b\n\nx,1\ny,2\n", want: "a b: 2"},
		{csv: "a,b\n\nx,13/02/2024\ny,14/02/2024\n", want: "a b: 2"},
		{csv: "a,b\n\nx,NA\ny,2\n", declared: "a", want: "a b: 2"},
		{csv: "a,b\n\nx,y\n\nz,w\n\nu,v\n", want: "a b: 3"},
		{csv: "a,b\nx,y\n\nz,w\nu,v\n", want: "a b: 3"},
		{csv: "a,,\nx,,\ny,,note\nz,,\n", want: "a column2: 3"},
		{csv: "a,\nx,\ny,note\nz,\n", declared: "a", want: "a column1: 3"},
		{csv: "a,b,\nx,y,\nz,w,note\n", want: "a b column2: 2"},

		{csv: "Prices, in euros\n\na,b\nx,y\n", want: "a b: 1"},
		{csv: "Report,,\na,b,c\nx,y,z\n", want: "a b c: 1"},
		{csv: "Prices, March\n\na,b\n\nx,1\n", want: "a b: 1"},
		{csv: "a,b\n\nx,y\nz,w\n", want: doubted + "a b: 2"},

		{csv: "name,\nAnn,x\nBob,y\n", want: refused},
		{csv: "a,\nx,\ny,note\nz,\n", want: refused},
		{csv: "a,\nx,\ny,note\n5,\n", want: refused},
		{csv: "a,\nx,\ny,note\n", want: refused},
		{csv: "a,,\nx,,\n\ny,,note\nz,,\n", want: refused},
		{csv: "a,b,\n\nx,y,note\nz,w,\n", want: refused},
		{csv: "Prices,March\n\na,b\nx,1\n", want: refused},
		{csv: "Prices, in euros\nAcme, Inc\n\na,b\nx,y\n", want: refused},
		{csv: "a,b\n1,2\n\nc,d,e\n1,2,3\n", want: refused},
		{csv: strings.Repeat("Report,\n", maxTitleRows+1) + "a,b\nx,y\n", want: refused},
	} {
		f := declaring(c.csv, c.declared, "")
		table, err := parse(f.CSV, f.Columns, settings{})
		got := refused
		if err == nil {
			var names []string
			for _, column := range table.columns {
				names = append(names, column.name)
			}
			got = fmt.Sprintf("%s: %d", strings.Join(names, " "), table.body.len())
			if len(table.warnings) > 0 {
				got = doubted + got
			}
		}
		if got != c.want || err != nil && !strings.Contains(err.Error(), "skip_rows") {
			t.Errorf("%q: got %s (%v), want %s", c.csv, got, err, c.want)
		}
	}
}
