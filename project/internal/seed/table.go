package seed

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/charset"
	"github.com/interlace-go/interlace/internal/sqltree"
)

const maxColumns = 10_000

// lineError is a fault at a line of the file.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

func errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

func clip(text string) string { return fmt.Sprintf("%.60s", text) }
func fold(name string) string { return sqltree.Fold(name) }

// table is a file's content. It does not change once it is parsed.
type table struct {
	body     *grid
	columns  []*column
	warnings []Warning
}

func parse(data []byte, declared []interlace.Column, set settings) (*table, error) {
	text, err := charset.Decode(data, set.encoding)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(text, "```") {
		return nil, errorAt(1, "the file starts with a Markdown fence: remove the ``` lines")
	}
	src, err := newSource(text, set)
	if err != nil {
		return nil, err
	}
	g, err := split(src, math.MaxInt)
	if err != nil {
		return nil, err
	}
	t, err := layOut(g, declared, set)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(t.refuseTotal(), t.refuseUnits()); err != nil {
		return nil, err
	}
	return t, t.giveTypes(set)
}

func layOut(g *grid, declared []interlace.Column, set settings) (*table, error) {
	t := &table{body: g}
	names, err := t.readHeader(declared, set)
	if err != nil {
		return nil, err
	}
	if strings.Join(names, "") == "" {
		return nil, errorAt(1, "the file is empty: it needs at least a header")
	}
	body := t.body
	for row := range body.len() {
		if n := body.width(row); n < len(names) || n > len(names) && body.used(row) > len(names) {
			return nil, errorAt(body.line(row), "the row has %d values for %d columns: quote values that hold the delimiter, or set csv_settings.delimiter or skip_rows", n, len(names))
		}
	}
	byName := map[string]*column{}
	for i, name := range names {
		if name != "" {
			c := &column{name: name, body: body, index: i, na: slices.Concat(set.na[""], set.na[fold(name)]), defaultNA: set.defaultNA}
			t.columns = append(t.columns, c)
			byName[fold(name)] = c
		}
	}
	for _, d := range declared {
		c := byName[fold(d.Name)]
		if c == nil {
			return nil, errorAt(1, "the declared column %q is not among the file's: %s", d.Name, strings.Join(names, ", "))
		}
		c.name = d.Name
		// Quotes hold an enum's members or a struct's names, whose case counts.
		if c.typ = strings.TrimSpace(d.Type); !strings.ContainsAny(c.typ, `'"`) {
			c.typ = strings.ToUpper(c.typ)
		}
		c.declared = declare(c.typ)
	}
	for _, name := range slices.Sorted(maps.Keys(set.na)) {
		if name != "" && byName[name] == nil {
			return nil, errorAt(1, "the column %q in csv_settings.na_values is not among the file's: %s", name, strings.Join(names, ", "))
		}
	}
	return t, nil
}

// giveTypes surveys all the columns first, since one may settle how another is written.
func (t *table) giveTypes(set settings) error {
	number := notation{read: readNumber, conventions: [2]string{".", ","}, setting: "decimal"}.choose(set.decimal)
	date := notation{read: readTime, conventions: [2]string{"dmy", "mdy"}, setting: "date_order"}.choose(set.dateOrder)
	var surveys sync.WaitGroup
	for _, c := range t.columns {
		surveys.Go(func() { c.surveyAll(number, date) })
	}
	surveys.Wait()
	number.likely = agreed(t.columns, func(c *column) string { return c.numbers.shown(number) })
	date.likely = agreed(t.columns, func(c *column) string { return c.times.shown(date) })
	commaProven := slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.numbers.shown(number) == "," && c.some(sureDecimalComma.MatchString)
	})
	for _, c := range t.columns {
		if err := c.refuseLookalike(number, commaProven); err != nil {
			return err
		}
		if err := t.giveType(c, t.numberNotation(c, number), date); err != nil {
			return err
		}
		if err := c.finishNA(set); err != nil {
			return err
		}
	}
	return nil
}

// numberNotation reads 1.250 between commas with a decimal point, unless
// another column has decimal commas. Then only a "1.234,5" settles it.
func (t *table) numberNotation(c *column, number notation) notation {
	if t.body.comma != ',' || c.numbers.differs == none || c.some(hasComma) {
		return number
	}
	bothMarks := func(text string) bool { return hasComma(text) && strings.Contains(text, ".") }
	if number.likely != "," {
		number.likely = "."
	} else if !slices.ContainsFunc(t.columns, func(c *column) bool { return c.numbers.shown(number) == "," && c.some(bothMarks) }) {
		number.likely = ""
	}
	return number
}

func (t *table) giveType(c *column, number, date notation) error {
	if c.typ != "" {
		return c.convert(number, date)
	}
	if err := c.infer(number, date); err != nil || c.parse != nil {
		return err
	}
	return t.explainText(c)
}
