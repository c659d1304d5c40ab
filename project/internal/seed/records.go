package seed

import (
	"cmp"
	"slices"
	"strings"
)

type cell struct {
	text   string
	quoted bool
}

func (c cell) blank() bool { return strings.TrimSpace(c.text) == "" }

type record struct {
	line  int
	cells []cell
	// gap means that the row above is blank.
	gap bool
}

// used returns the number of cells up to the last that holds something.
func (r record) used() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].blank() {
		n--
	}
	return n
}

// scanner splits text into records. encoding/csv cannot tell "" from nothing,
// nor use another quote or an escape.
type scanner struct {
	Settings
	rest string
	line int
}

func (s *scanner) take(prefix string) bool {
	if prefix == "" || !strings.HasPrefix(s.rest, prefix) {
		return false
	}
	s.line += strings.Count(prefix, "\n")
	s.rest = s.rest[len(prefix):]
	return true
}

func (s *scanner) atEnd() bool {
	return s.rest == "" || strings.HasPrefix(s.rest, s.Delimiter) || strings.HasPrefix(s.rest, s.LineTerminator)
}

func (s *scanner) skipSpaces() {
	for !s.atEnd() && s.rest[0] == ' ' {
		s.rest = s.rest[1:]
	}
}

// copyByte moves one byte to b, or the one after an escape.
func (s *scanner) copyByte(b *strings.Builder) {
	if len(s.rest) > len(s.Escape) && s.Escape != s.Quote {
		s.take(s.Escape)
	}
	b.WriteByte(s.rest[0])
	s.take(s.rest[:1])
}

func (s *scanner) cell() (cell, error) {
	var b strings.Builder
	start, line := s.rest, s.line
	if s.skipSpaces(); !s.take(s.Quote) {
		if !s.SkipInitialSpace {
			s.rest = start
		}
		for !s.atEnd() {
			s.copyByte(&b)
		}
		return cell{text: b.String()}, nil
	}
	for s.rest != "" {
		switch {
		case !s.NoDoubleQuote && s.take(s.Quote+s.Quote):
			b.WriteString(s.Quote)
		case s.take(s.Quote):
			if s.skipSpaces(); !s.atEnd() {
				return cell{}, errorAt(s.line, "text follows the closing quote of %q: double the quotes inside a value, or set csv_settings.escapechar", clip(b.String()))
			}
			return cell{b.String(), true}, nil
		default:
			s.copyByte(&b)
		}
	}
	return cell{}, errorAt(line, "a quote is never closed")
}

// records returns up to limit records, leaving out those that hold nothing, not even "".
func (s scanner) records(limit int) ([]record, error) {
	var all []record
	gap := false
	for s.rest != "" && len(all) < limit {
		r := record{line: s.line, gap: gap}
		for more := true; more; more = s.take(s.Delimiter) {
			c, err := s.cell()
			if err != nil {
				return all, err
			}
			if r.cells = append(r.cells, c); len(r.cells) > maxColumns {
				return all, errorAt(r.line, "the row has more than the limit of %d columns", maxColumns)
			}
		}
		s.take(s.LineTerminator)
		gap = r.used() == 0
		if slices.ContainsFunc(r.cells, func(c cell) bool { return c.quoted || !c.blank() }) {
			all = append(all, r)
		}
	}
	return all, nil
}

func newScanner(text string, set Settings) (scanner, error) {
	s := scanner{Settings: set, rest: text, line: 1}
	s.Quote = cmp.Or(s.Quote, `"`)
	if strings.Trim(s.LineTerminator, "\r\n") == "" {
		s.LineTerminator = "\n"
	} else {
		s.rest = strings.TrimRight(s.rest, "\n")
	}
	first, _, _ := strings.Cut(text, "\n")
	if hint := strings.TrimPrefix(first, `"`); len(hint) > 4 && strings.EqualFold(hint[:4], "sep=") {
		s.Delimiter = cmp.Or(s.Delimiter, string([]rune(hint)[4]))
		s.skipLine()
	}
	for i := 0; set.SkipRows != nil && i < *set.SkipRows && s.rest != ""; i++ {
		s.skipLine()
	}
	if s.Delimiter == "" {
		if err := s.detectDelimiter(); err != nil {
			return s, err
		}
	}
	s.SkipInitialSpace = s.SkipInitialSpace || s.spaced()
	return s, nil
}

// spaced reports whether a space follows every delimiter in the first rows,
// which makes it layout and not data.
func (s *scanner) spaced() bool {
	// A fault only ends the trial: the real reading reports it.
	sample, _ := s.records(sampleRows)
	spaced := false
	for _, r := range sample {
		for _, c := range r.cells[1:] {
			if c.quoted || c.text == "" {
				continue
			}
			if spaced = c.text[0] == ' '; !spaced {
				return false
			}
		}
	}
	return spaced
}

func (s *scanner) skipLine() {
	_, s.rest, _ = strings.Cut(s.rest, s.LineTerminator)
	s.line++
}
