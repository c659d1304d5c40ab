package seed

import (
	"cmp"
	"strings"
)

// source is a file's rows in the syntax that encoding/csv reads.
type source struct {
	text      string
	firstLine int
	comma     byte
	// restore, if set, undoes respell within a value.
	restore                   *strings.Replacer
	skipSpaces, noDoubleQuote bool
}

// longDelimiter stands for one of several bytes.
const longDelimiter = "\x1f"

func newSource(text string, set settings) (source, error) {
	if strings.Trim(set.lineTerminator, "\r\n") == "" {
		set.lineTerminator = "\n"
	} else {
		text = strings.TrimRight(text, "\n")
	}
	skip := 0
	if set.skipRows != nil {
		skip = *set.skipRows
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(text, `"`), "\n")
	if len(first) > 4 && strings.EqualFold(first[:4], "sep=") {
		set.delimiter = cmp.Or(set.delimiter, string([]rune(first)[4]))
		skip++
	}
	s := source{text: text, firstLine: 1, noDoubleQuote: set.noDoubleQuote}
	for ; s.firstLine <= skip && s.text != ""; s.firstLine++ {
		_, s.text, _ = strings.Cut(s.text, set.lineTerminator)
	}
	s.respell(set)
	var err error
	switch len(set.delimiter) {
	case 0:
		s.comma, err = s.detectDelimiter()
	case 1:
		s.comma = set.delimiter[0]
	default:
		s.comma = longDelimiter[0]
	}
	s.skipSpaces = set.skipInitialSpace || s.spaced()
	return s, err
}

// respell puts the standard quote, line end and a one-byte delimiter in place
// of a file's own. What they would clash with, and what an escape protects, is
// hidden behind a zero byte, which text never holds.
func (s *source) respell(set settings) {
	quote := cmp.Or(set.quote, `"`)
	var forward, back []string
	hide := func(written, meant string) {
		mark := "\x00" + string(rune(0xe000+len(back)))
		forward = append(forward, written, mark)
		back = append(back, mark, meant)
	}
	if set.escape != "" && set.escape != quote {
		for _, special := range []string{set.escape, quote, set.lineTerminator, cmp.Or(set.delimiter, ","), `"`, "\n", ",", ";", "\t", "|", " "} {
			hide(set.escape+special, special)
		}
		forward = append(forward, set.escape, "")
	}
	swaps := [][2]string{{quote, `"`}, {set.lineTerminator, "\n"}}
	if len(set.delimiter) > 1 {
		swaps = append(swaps, [2]string{set.delimiter, longDelimiter})
	}
	for _, swap := range swaps {
		if own, standard := swap[0], swap[1]; own != standard {
			forward = append(forward, own, standard)
			back = append(back, standard, own)
			hide(standard, standard)
		}
	}
	if forward != nil {
		s.text = strings.NewReplacer(forward...).Replace(s.text)
		s.restore = strings.NewReplacer(back...)
	}
}

// top returns the first rows, up to any fault: the real reading reports that.
func (s source) top() []record {
	const enough = 128 << 10
	if len(s.text) > enough {
		rest, _, _ := strings.Cut(s.text[enough:], "\n")
		s.text = s.text[:enough+len(rest)]
	}
	g, _ := split(s, sampleRows)
	return g.sample()
}

// spaced reports whether a space follows every delimiter in the first rows,
// which makes it layout and not data.
func (s source) spaced() bool {
	spaced := false
	for _, r := range s.top() {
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
