package header

import (
	"errors"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/project/internal/node"
)

// FuzzSplit holds for every spelling: the body is the end of the file at its
// true line, and a fault has a line within the file.
func FuzzSplit(f *testing.F) {
	for _, header := range []string{
		"/* interlace:\n  key: [a, b]\n  base: &x {n: 1}\n  more: {<<: *x}\n*/",
		"/* notice */\n/**\n * interlace: {schedule: {cron: '*/5 * * * *'}}\n */",
		"MODEL (a 1, b 'x\\'y', c [d (e null), __ref(\"f\")], -- note\n g go('h', i: ${ENV:J}));",
		"-- @kind: merge\n# @unique_key: id\n// @fetch\n-- @license MIT",
		"MODEL (a [", "/* interlace: [ */", "-- @kind",
	} {
		f.Add(header + "\nSELECT '/* interlace: */' -- @tail\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Split(text, "m.sql")
		if err != nil {
			if fault, ok := errors.AsType[*node.Error](err); !ok || fault.File != "m.sql" || fault.Line < 1 {
				t.Fatalf("the fault has no place: %v", err)
			}
			return
		}
		before, ok := strings.CutSuffix(text, file.Body)
		if !ok || file.At.Line != 1+strings.Count(before, "\n") || !file.Options.Is(node.Map) {
			t.Fatalf("got %+v", file)
		}
	})
}

func TestAHeaderIsNeverTakenForAComment(t *testing.T) {
	const body = "\nSELECT 1"
	for _, text := range []string{
		"/*\u00a0interlace: {checks: [a]} */", "/*\n\u2003\u200binterlace:\n\u2003\u2003checks: [a]\n*/",
		"/* interlace\u200b: {\u200bchecks: [a]} */", "/* {version: 2, interlace: {checks: [a]}} */",
		"/*\n{version: 2,\n interlace: {checks: [a]}} */",
		"-- @ constraint: a", "-- \u200b@constraint\u2060:\u202fa", "\u200e--\u3000@constraint: a",
	} {
		if f, err := Split(text+body, "m.sql"); err != nil || f.Options.Get("checks", "constraint") == nil {
			t.Errorf("%q is not read: %v", text, err)
		}
	}
	for _, text := range []string{
		"-- interlace: checks: [a]", "# Interlace:\n#   checks: [a]", "/* Interlace: checks: [a] */",
		"/* interlace = {checks: [a]} */", "/* INTERLACE(checks = [a]) */", "/*+ interlace: {checks: [a]} */",
		"/* version: 2, interlace: {checks: [a]} */", "/* {checks: [a], interlace: {}} */", "/* {meta: {interlace: {}}} */",
		"SELECT 1 -- interlace: {checks: [a]}", "SELECT 1 /* Interlace: checks: [a] */",
		"MODEL (\n-- @constraint: not_null(a)\n);", "MODEL (\n-- @kind: merge\n);", "MODEL ();\nSELECT 1 -- @column: a = | redact",
		"/* interlace: {} */ SELECT 1 -- @audit: row_count(>, 0)",
	} {
		if _, err := Split(text+body, "m.sql"); err == nil {
			t.Errorf("%q is not refused", text)
		}
	}
	for _, text := range []string{
		"-- Interlace builds this", "-- interlace: builds this nightly", "/* Interlace: note: see the docs */",
		"/* Built by Interlace. Owner: Ann */", "/* Interlace\n   Owner: Ann */", "-- Moved to Interlace\n-- owner: Ann",
		"/* Add interlace: {key: id} to merge */", "/* {tool: interlace} */", "-- /* interlace: {key: id} */", "-- @ noon: refresh",
		"/*\n Interlace\n =========\n Description: orders\n*/",
		"MODEL (\n-- @warning: slow\n);\nSELECT 1 -- @description: one",
	} {
		if f, err := Split(text+body, "m.sql"); err != nil || len(f.Options.Fields) > 0 {
			t.Errorf("%q is not taken for prose: %v", text, err)
		}
	}
}
