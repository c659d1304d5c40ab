package cli

import (
	"database/sql"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// rowPrinter writes a result in one format.
type rowPrinter struct {
	row func([]sql.NullString)
	end func()
}

func (a *app) newRowPrinter(q query) rowPrinter {
	header := make([]sql.NullString, len(q.columns))
	for i, c := range q.columns {
		header[i] = sql.NullString{String: c.Name(), Valid: true}
	}
	if q.format == formatJSON {
		return a.jsonPrinter(header)
	}
	if q.format == formatCSV {
		return a.csvPrinter(q, header)
	}
	p := a.tablePrinter()
	p.row(header)
	return p
}

var (
	// formula matches what a spreadsheet takes for the start of one.
	formula = regexp.MustCompile(`^([\t\r]|\s*[-=+@＝＋－＠])`)
	// signedType matches the types whose text may start with a minus sign and is never a formula.
	signedType = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)?INT(EGER|\d)?|BIGNUM|FLOAT\d?|DOUBLE|(DECIMAL|NUMERIC)(\(.*\))?|INTERVAL|DATE|TIMESTAMP\w*)$`)
)

// csvPrinter puts an apostrophe before text that a spreadsheet would run, unless q is raw.
func (a *app) csvPrinter(q query, header []sql.NullString) rowPrinter {
	isText := slices.Repeat([]bool{true}, len(header))
	row := func(cells []sql.NullString) {
		for i, c := range cells {
			if !q.raw && isText[i] && formula.MatchString(c.String) {
				cells[i].String = "'" + c.String
			}
		}
		a.printCSV(cells)
	}
	row(header)
	for i, c := range q.columns {
		isText[i] = !signedType.MatchString(c.DatabaseTypeName())
	}
	return rowPrinter{row: row, end: func() {}}
}

// printCSV writes NULL as nothing and empty text as "", which encoding/csv cannot. It
// also quotes the separators at which a spreadsheet may split a line.
func (a *app) printCSV(cells []sql.NullString) {
	fields := make([]string, len(cells))
	for i, c := range cells {
		if fields[i] = c.String; c.Valid && (c.String == "" || strings.ContainsAny(c.String, ",;\t\"\r\n")) {
			fields[i] = `"` + strings.ReplaceAll(c.String, `"`, `""`) + `"`
		}
	}
	a.printf("%s\n", strings.Join(fields, ","))
}

func (a *app) tablePrinter() rowPrinter {
	var t table
	return rowPrinter{end: func() { a.printTable("", t) }, row: func(cells []sql.NullString) {
		row := make([]string, len(cells))
		for i, c := range cells {
			if row[i] = c.String; !c.Valid {
				row[i] = "NULL"
			}
		}
		t = append(t, row)
	}}
}

// jsonPrinter writes an array of objects, with the keys in the columns' order.
func (a *app) jsonPrinter(header []sql.NullString) rowPrinter {
	a.printf("[")
	separator := "\n"
	return rowPrinter{end: func() { a.printf("\n]\n") }, row: func(cells []sql.NullString) {
		fields := make([]string, len(cells))
		for i, c := range cells {
			if !c.Valid {
				c.String = "null"
			} else if !json.Valid([]byte(c.String)) { // NaN and the infinities
				c.String = jsonString(c.String)
			}
			fields[i] = jsonString(header[i].String) + ": " + c.String
		}
		a.printf("%s  {%s}", separator, strings.Join(fields, ", "))
		separator = ",\n"
	}}
}

func jsonString(s string) string {
	text, _ := json.Marshal(s) // a string always marshals
	return string(text)
}
