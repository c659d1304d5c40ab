package clickhouse

import (
	"bufio"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// rows reads TabSeparatedWithNamesAndTypes, the one format that gives every type, and any bytes, as text.
type rows struct {
	io.Closer
	lines        *bufio.Reader
	names, spelt []string
	types        []engine.Type
}

var unescape = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r", `\0`, "\x00", `\b`, "\b", `\f`, "\f", `\'`, "'").Replace

func newRows(body io.ReadCloser) (r *rows, err error) {
	r = &rows{Closer: body, lines: bufio.NewReaderSize(body, 64<<10)}
	if r.names, err = r.line(); err == nil {
		r.spelt, err = r.line()
	}
	if err != nil || len(r.spelt) != len(r.names) {
		return nil, errors.Join(errors.New("the statement has no columns"), err)
	}
	for i := range r.names {
		r.names[i] = unescape(r.names[i])
		r.spelt[i] = unescape(r.spelt[i])
		r.types = append(r.types, dialect.ParseType(r.spelt[i]))
	}
	return r, nil
}

func (r *rows) line() ([]string, error) {
	text, err := r.lines.ReadString('\n')
	if errors.Is(err, io.EOF) && text != "" {
		err = io.ErrUnexpectedEOF
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\t"), err
}

func (r *rows) Columns() []string                       { return r.names }
func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.spelt[i] }

func (r *rows) Next(dest []sqldriver.Value) error {
	cells, err := r.line()
	if err != nil {
		return err
	}
	if len(cells) != len(dest) {
		return fmt.Errorf("a row has %d values for %d columns: leave out WITH TOTALS and FORMAT", len(cells), len(dest))
	}
	for i, text := range cells {
		if dest[i], err = parseValue(r.types[i], text); err != nil {
			return fmt.Errorf("column %q: %w", r.names[i], err)
		}
	}
	return nil
}

func parseValue(t engine.Type, text string) (sqldriver.Value, error) {
	if text == `\N` {
		return nil, nil
	}
	switch t.Kind {
	case engine.KindBoolean:
		return strconv.ParseBool(text)
	case engine.KindFloat:
		return strconv.ParseFloat(strings.Replace(text, "-nan", "nan", 1), t.Bits)
	case engine.KindDate:
		return time.Parse(time.DateOnly, text)
	case engine.KindTimestamp:
		return time.Parse(time.RFC3339, text)
	case engine.KindText, engine.KindEnum:
		return unescape(text), nil
	case engine.KindInteger:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
	}
	return text, nil
}
