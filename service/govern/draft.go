package govern

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// DraftSilver writes a model that tidies a table or model, for the user to review
// and [Governor.Create]. It works from the names and types of the columns, and
// reads no row. Names become snake case, text is trimmed with blanks made NULL,
// and an id column gets warning checks.
func (g *Governor) DraftSilver(ctx context.Context, user, table string) (Definition, error) {
	a, err := g.accessFor(ctx, user, "")
	if err != nil {
		return Definition{}, err
	}
	ref := strings.Split(table, ".")
	columns, err := a.columns(ctx, ref)
	if err != nil {
		return Definition{}, err
	}
	layers, err := g.Layers(ctx)
	if err != nil {
		return Definition{}, err
	}
	d := draft(ref, columns)
	if i := slices.Index(folded(layers), "silver"); i >= 0 {
		d.Layer = layers[i]
	}
	return d, nil
}

// columns describes the model or table that a reference may read.
func (a *access) columns(ctx context.Context, ref []string) ([]engine.Column, error) {
	model, err := a.read(ctx, ref)
	if err != nil {
		return nil, err
	}
	if model == "" {
		name, _ := qualify(a.local(ref)) // read has accepted it
		return a.db.Describe(ctx, "SELECT * FROM "+a.db.Dialect().Table(name))
	}
	published, err := a.published(ctx, model)
	if err != nil {
		return nil, err
	}
	return published[0].Columns, nil
}

var (
	wordStart = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})`)
	nonWord   = regexp.MustCompile(`[^\p{L}\d]+`)
	nonASCII  = regexp.MustCompile(`[^a-z0-9]+`)
)

func snake(name string) string {
	name = wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}")
	return strings.Trim(nonWord.ReplaceAllString(strings.ToLower(name), "_"), "_")
}

func draft(ref []string, columns []engine.Column) Definition {
	base := nonASCII.ReplaceAllString(snake(ref[len(ref)-1]), "_")
	base = strings.Trim(base[:min(len(base), 50)], "_")
	d := Definition{Name: ref[len(ref)-1] + " (silver)", Description: "Tidied from " + strings.Join(ref, ".") + ".", Mode: ModeTable, Table: "silver_" + cmp.Or(base, "table")}
	var items, names []string
	for _, c := range columns {
		stem := cmp.Or(snake(c.Name), "column")
		name := stem
		for n := 2; slices.Contains(names, name); n++ {
			name = fmt.Sprint(stem, "_", n)
		}
		item := sqltree.DuckDB.Quote(c.Name)
		if engine.ParseType(c.Type).Kind == engine.KindText {
			item = "nullif(trim(" + item + "), '')"
		}
		if item != sqltree.DuckDB.Quote(name) {
			item += " AS " + sqltree.DuckDB.Quote(name)
		}
		items, names = append(items, item), append(names, name)
	}
	d.SQL = "SELECT\n  " + strings.Join(items, ",\n  ") + "\nFROM " + sqltree.DuckDB.Quote(ref...)
	for _, id := range []string{"id", strings.TrimSuffix(base, "s") + "_id"} {
		if slices.Contains(names, id) && d.Checks == nil {
			d.Checks = []Check{{Kind: CheckNotNull, Columns: []string{id}, Severity: new(check.Warn)}, {Kind: CheckUnique, Columns: []string{id}, Severity: new(check.Warn)}}
		}
	}
	return d
}
