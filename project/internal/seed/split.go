package seed

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// grid is text that has been split. It keeps only where each cell starts, and
// leaves out the rows that hold nothing, not even "".
type grid struct {
	source
	// starts has the offset of each cell, and after a row's cells that of the next line.
	starts []uint32
	// rows has the index in starts of each row, and one for the end.
	rows []uint32
	// gaps says of each row whether the one above is blank.
	gaps []bool
}

type cell struct {
	text   string
	quoted bool
}

func (c cell) blank() bool { return strings.TrimSpace(c.text) == "" }

var (
	errPadded  = errors.New("a quoted value has spaces around it")
	quotedText = regexp.MustCompile(`^"(?:[^"]|"")*"($|[^"])`)
)

// split reads up to limit rows. After an error, the grid has those before it.
func split(src source, limit int) (*grid, error) {
	g := &grid{source: src}
	err := g.read(limit)
	if errors.Is(err, errPadded) { // which encoding/csv takes for part of the value
		padded := regexp.MustCompile(`(?m)(^|` + regexp.QuoteMeta(string(src.comma)) + `) *("(?:[^"]|"")*") *`)
		src.text = padded.ReplaceAllString(src.text, "$1$2")
		g = &grid{source: src}
		err = g.read(limit)
	}
	return g, err
}

// read lets a quote stand inside an unquoted value, as in 5" nail. The reader
// then also lets a broken quoted value pass, so each is compared with the text.
func (g *grid) read(limit int) error {
	r := csv.NewReader(strings.NewReader(g.text))
	r.Comma = rune(g.comma)
	r.FieldsPerRecord = -1
	r.LazyQuotes = true
	r.ReuseRecord = true
	lines := strings.Count(g.text, "\n") + 2
	g.starts = make([]uint32, 0, strings.Count(g.text, string(g.comma))+2*lines)
	g.rows = make([]uint32, 1, lines)
	g.gaps = make([]bool, 0, lines)
	gap := false
	for g.len() < limit {
		at := int(r.InputOffset())
		fields, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("csv_settings: %w", err)
		}
		for ; g.text[at] == '\n'; at++ {
			gap = true
		}
		if len(fields) > maxColumns {
			return errorAt(g.lineAt(at), "the row has more than the limit of %d columns", maxColumns)
		}
		quoted, err := g.locate(fields, at)
		if err != nil {
			return err
		}
		blank := !slices.ContainsFunc(fields, func(f string) bool { return strings.TrimSpace(f) != "" })
		if blank && !quoted {
			g.starts = g.starts[:g.rows[g.len()]]
		} else {
			g.rows = append(g.rows, uint32(len(g.starts)))
			g.gaps = append(g.gaps, gap)
		}
		gap = blank
	}
	return nil
}

// locate records where a row's fields start, and reports whether any is quoted.
func (g *grid) locate(fields []string, at int) (quoted bool, err error) {
	for _, field := range fields {
		g.starts = append(g.starts, uint32(at))
		rest := strings.TrimLeft(g.text[at:], " ")
		if !strings.HasPrefix(rest, `"`) || g.comma == ' ' && g.text[at] == ' ' {
			at += len(field) + 1
			continue
		}
		quoted = true
		inner := strings.ReplaceAll(field, `"`, `""`)
		after, same := strings.CutPrefix(rest[1:], inner)
		if g.text[at] != '"' || !same || !strings.HasPrefix(after, `"`) || g.noDoubleQuote && inner != field {
			return quoted, g.brokenQuote(at, rest)
		}
		at += len(inner) + len(`"",`)
	}
	g.starts = append(g.starts, uint32(at))
	return quoted, nil
}

func (g *grid) brokenQuote(at int, rest string) error {
	m := quotedText.FindStringSubmatch(rest)
	if m == nil {
		return errorAt(g.lineAt(at), "a quote is never closed")
	}
	err := errorAt(g.lineAt(at), "text follows the closing quote in %s: double the quotes inside a value, or set csv_settings.escapechar", clip(m[0]))
	if g.comma != ' ' && (g.text[at] == ' ' || m[1] == " ") {
		return errors.Join(err, errPadded)
	}
	return err
}

func (g *grid) len() int          { return len(g.rows) - 1 }
func (g *grid) width(row int) int { return int(g.rows[row+1]-g.rows[row]) - 1 }
func (g *grid) line(row int) int  { return g.lineAt(int(g.starts[g.rows[row]])) }
func (g *grid) lineAt(at int) int { return g.firstLine + strings.Count(g.text[:at], "\n") }

// raw returns a cell as it is written.
func (g *grid) raw(row, column int) string {
	i := int(g.rows[row]) + column
	return g.text[g.starts[i] : g.starts[i+1]-1]
}

func (g *grid) cell(row, column int) cell {
	c := cell{text: g.raw(row, column)}
	if strings.HasPrefix(c.text, `"`) {
		c = cell{text: strings.ReplaceAll(c.text[1:len(c.text)-1], `""`, `"`), quoted: true}
	} else if g.skipSpaces {
		c.text = strings.TrimLeft(c.text, " ")
	}
	if g.restore != nil {
		c.text = g.restore.Replace(c.text)
	}
	return c
}

// used returns the number of a row's cells up to the last that holds something.
func (g *grid) used(row int) int {
	n := g.width(row)
	for n > 0 && g.cell(row, n-1).blank() {
		n--
	}
	return n
}

// below returns the grid without its first n rows.
func (g *grid) below(n int) *grid {
	return &grid{source: g.source, starts: g.starts, rows: g.rows[n:], gaps: g.gaps[n:]}
}

// record is a row at the top of a file, where its layout is worked out.
type record struct {
	cells []cell
	used  int
	// gap means that the row above is blank.
	gap bool
}

const sampleRows = 200

func (g *grid) sample() []record {
	records := make([]record, min(g.len(), sampleRows))
	for row := range records {
		records[row] = record{cells: make([]cell, g.width(row)), used: g.used(row), gap: g.gaps[row]}
		for i := range records[row].cells {
			records[row].cells[i] = g.cell(row, i)
		}
	}
	return records
}
