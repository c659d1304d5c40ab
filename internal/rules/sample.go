package rules

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Limits on what a result shows.
const (
	sampleRows    = 5
	sampleColumns = 8
	maxValue      = 60
	maxArgument   = 120
	maxMessage    = 500
)

const timeLayout = "2006-01-02 15:04:05.999999999"

var wordPattern = regexp.MustCompile(`[\pL\pN_]+`)

func (t Target) sample(ctx context.Context, j *job) error {
	names, rows, err := t.fetch(ctx, j.rule.filter()+fmt.Sprintf("SELECT * FROM (%s) AS __found LIMIT %d", j.probe.offenders, sampleRows))
	if err != nil {
		return err
	}
	if j.probe.speaks && len(names) == 1 && len(rows) > 0 {
		_, isColumn := findColumn(t.Columns, names[0])
		if text, ok := rows[0][0].(string); ok && !isColumn {
			j.outcome.Message = shorten(text, maxMessage) + " (" + j.outcome.Message + ")"
		}
	}
	shown := j.rule.showing(names)
	for _, row := range rows {
		var cells []string
		for _, i := range shown {
			col, known := findColumn(t.Columns, names[i])
			name := names[i]
			if !known {
				name = strings.TrimPrefix(name, "__")
			}
			cells = append(cells, name+"="+cell(row[i], col.Type))
		}
		if len(shown) < len(names) {
			cells = append(cells, "…")
		}
		j.outcome.Sample = append(j.outcome.Sample, strings.Join(cells, ", "))
	}
	return nil
}

// showing picks the columns of a sample: those that the check mentions, then
// the first of the rest, where the key usually is.
func (r Rule) showing(names []string) []int {
	mentioned := map[string]bool{}
	for _, w := range append(r.named(), wordPattern.FindAllString(r.args["expression"].sql+" "+r.args["condition"].sql, -1)...) {
		mentioned[sqltree.Fold(w)] = true
	}
	var first, rest []int
	for i, name := range names {
		if mentioned[sqltree.Fold(name)] {
			first = append(first, i)
		} else {
			rest = append(rest, i)
		}
	}
	shown := append(first, rest...)[:min(len(names), sampleColumns)]
	slices.Sort(shown)
	return shown
}

// cell quotes text, so that blanks show and the word NULL is not taken for NULL.
func cell(v any, typ string) string {
	text := shorten(render(v, typ), maxValue)
	if _, ok := v.(string); ok {
		return strconv.Quote(text)
	}
	return text
}

// render returns a value from any driver as text. The type may be unknown.
func render(v any, typ string) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case float64:
		return formatFloat(v, 64)
	case time.Time:
		return strings.TrimSuffix(v.UTC().Format(timeLayout), " 00:00:00")
	case []byte:
		switch {
		case len(v) == 16 && strings.EqualFold(typ, "UUID"):
			return fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
		case utf8.Valid(v):
			return string(v)
		}
		return fmt.Sprintf("0x%x", v)
	}
	return fmt.Sprint(v)
}

func shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit]) + "…"
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
