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
