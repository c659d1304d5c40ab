package project_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// The database says what each name means, so a new alias in it fails here.
func TestSeedTypesUnderEveryName(t *testing.T) {
	s := newSite(t, files{})
	types := append(s.rows("SELECT DISTINCT type_name FROM duckdb_types() WHERE type_name <> 'JSON' AND "+
		"regexp_matches(logical_type, '^(VARCHAR|BOOLEAN|U?[A-Z]*INT|U?INTEGER|BIGNUM|DECIMAL|FLOAT|DOUBLE|DATE|TIMESTAMP.*)$')"),
		"CHARACTER", "character  varying (9)", "NATIONAL CHAR VARYING", "NCHAR(9)", `"varchar"`, "main.int4", "DEC(9, 2)", "FLOAT(30)",
		"DOUBLE PRECISION", "TIMESTAMP(0)", "DATETIME(3)", "TIMESTAMP(9)", "TIMESTAMP(3) WITHOUT TIME ZONE")
	// The database's own cast would misread or refuse each of these.
	probes := []struct{ meaning, text, want, lossy string }{
		{"VARCHAR", "NA", "NA", ""},
		{"BOOLEAN", "Yes", "true", "maybe"},
		{"DATE", "13/02/2024", "2024-02-13", "13/02/24"},
		{"TIMESTAMP", "13/02/2024 10:00", "2024-02-13 10:00:00", "13/02/24 10:00:00"},
		{"DECIMAL", "1,5", "1.5", "1.2345"},
		{"FLOAT", "1,5", "1.5", ""},
		{"DOUBLE", "1,5", "1.5", ""},
		{"", "12,0", "12", "1.5"},
	}
	var names, texts, columns, checks []string
	for i, typ := range types {
		meaning := s.rows("SELECT typeof(CAST(NULL AS " + typ + "))")[0]
		for _, p := range probes {
			if !strings.HasPrefix(meaning, p.meaning) {
				continue
			}
			lossy := project.Seed{Name: "s", CSV: []byte("c\n" + p.lossy), Columns: []interlace.Column{{Name: "c", Type: typ}}}
			if p.lossy != "" && lossy.Model().Err == nil {
				t.Errorf("%s takes %s", typ, p.lossy)
			}
			name := fmt.Sprint("c", i)
			names, texts = append(names, name), append(texts, p.text)
			columns = append(columns, fmt.Sprintf("{name: %s, type: '%s'}", name, typ))
			checks = append(checks, fmt.Sprintf("CASE WHEN %s IS DISTINCT FROM CAST('%s' AS %s) THEN '%[3]s' END", name, p.want, typ))
			break
		}
	}
	s.files["seeds/s.csv"] = strings.Join(names, ";") + "\n" + strings.Join(texts, ";")
	s.files["seeds/s.yml"] = "seeds: [{name: s, columns: [" + strings.Join(columns, ", ") + "]}]"
	s.build()
	s.want("SELECT concat_ws(', ', "+strings.Join(checks, ", ")+") AS misread FROM s", "")
}

func TestSeedNAValuesKeepTheirSpelling(t *testing.T) {
	s := newSite(t, files{
		"seeds/s.csv": "a,b,c\n-9.90,True,NULL\nx,true,y\n",
		"seeds/s.yml": "seeds: [{name: s, csv_settings: {na_values: {a: [-9.90], B: True, c: [NULL]}}}]",
	})
	s.build()
	s.want("SELECT count(a), count(b), count(c), bool_and(b) FROM s", "1|1|1|true")
}

func TestSeedWarnsOfATSVWithoutTabs(t *testing.T) {
	p := load(t, files{"seeds/a.tsv": "Last, First\nDoe, J\n", "seeds/b.tsv": "id\tname\n1\tDoe, J\n"}, project.Options{})
	if got := fmt.Sprint(p.Warnings); len(p.Warnings) != 1 || !strings.Contains(got, "a.tsv") || !strings.Contains(got, "delimiter") {
		t.Errorf("got the warnings %s", got)
	}
}

func TestReadersOfAnUnbuiltSeedAreBound(t *testing.T) {
	s := newSite(t, files{"seeds/s.csv": "n\n1\n"})
	for _, declared := range []string{"", "seeds: [{name: s, columns: [{name: n, type: SMALLINT}]}]"} {
		for sql, want := range map[string]string{"SELECT nn FROM s": "nn", "SELECT upper(n) AS u FROM s": "upper"} {
			s.files["seeds/s.yml"] = declared
			s.files["models/m.sql"] = sql
			reg := interlace.NewRegistry()
			if err := load(t, s.files, project.Options{}).Register(reg.Scope); err != nil {
				t.Fatal(err)
			}
			if _, err := interlace.NewPlanner(s.wh, reg).Plan(t.Context(), interlace.PlanOptions{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s with %q: got %v", sql, declared, err)
			}
		}
	}
}
