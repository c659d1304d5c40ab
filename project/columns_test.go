package project_test

import (
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

func TestAMaskIsAppliedOrRefused(t *testing.T) {
	model := func(text string) files { return files{"models/m.sql": "-- @column: id = " + text + selectOne} }
	for text, want := range map[string]string{
		"Key | redact | personal data":       "Key|redact,personal data",
		"Key | redact |":                     "Key|redact",
		"Key | pii, REDACT":                  "Key|pii,REDACT",
		"Key | redact -- by law":             "Key|redact",
		"Key -- old | redact":                "Key -- old|redact",
		"Key | données | redact | gdpr.art9": "Key|données,redact,gdpr.art9",
		"Key |\u00a0redact\u200b | pii":      "Key|redact,pii",
		"A | or b | redact | x y | hash_pii": "A | or b|redact,x y,hash_pii",
	} {
		m := modelOf(t, load(t, model(text), project.Options{}), "m")
		if got := m.Columns[0].Description + "|" + m.Meta["tags.id"]; got != want || !strings.Contains(m.SQL, `redact("id")`) {
			t.Errorf("%q gave %q and %s", text, got, m.SQL)
		}
	}
	for _, text := range []string{"| mask email", "| mask-email", "| pii redact", "| redact()", "| 'redact'", "| redact; pii", "| pii -- redact", "| redact # why",
		"Key, hash_pii", "Key; mask_phone", "Key (redact)"} {
		p, err := project.Load(model(text).fs(), project.Options{})
		if err != nil {
			t.Fatal(err)
		}
		wantError(t, p.Err(), "m.sql:1", "unclear")
	}
	equal(t, len(load(t, model("A hash of the key | masked | or not so"), project.Options{}).Warnings), 0)
}

func TestADeclaredColumnMustExist(t *testing.T) {
	s := newSite(t, files{})
	for _, header := range []string{
		"-- @column: gone = A note", "-- @column: gone = | redact", "-- @unique_key: gone\n-- @column: gone = | redact",
		"MODEL (columns (gone (description 'A note')));", "MODEL (columns (id (type BIGINT), gone ()));", "MODEL (columns (gone (type INT)));",
	} {
		s.files["models/m.sql"] = header + selectOne
		_, err := interlace.NewPlanner(s.wh, s.registry()).Plan(t.Context(), interlace.PlanOptions{})
		wantError(t, err, "gone")
	}
	s.files = files{
		"sqlbuild_project.toml": "[settings]\nsql_analysis = false",
		"models/m.sql":          "MODEL (columns (gone ()));" + selectOne,
		"models/added.sql":      "-- @kind: scd2\n-- @unique_key: id\n-- @column: is_current = From the strategy" + selectOne,
	}
	s.build()
}

func TestAnIgnoredColumnMayBeDeclared(t *testing.T) {
	const header = "MODEL (materialized incremental, incremental_strategy append, on_schema_change ignore"
	s := newSite(t, files{"models/m.sql": header + ");" + selectOne})
	s.build()
	s.files["models/m.sql"] = header + ", columns (note ()));" + selectOne + ", 2 AS note"
	s.build()
}
