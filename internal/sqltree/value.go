package sqltree

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// value is the meaning of an expression once its names are resolved, or of a set of rows.
//
// Every proof rests on one invariant: if two relations have rows with the same signature, their rows
// can be paired so that columns with the same signature hold the same values, of the same type.
type value struct {
	sig   [sha256.Size]byte
	parts []*value
	ref   *ColumnRef // for a column of an input
	// aggregated is set if the value holds an aggregate of its own SELECT.
	aggregated bool
	// list is set if the value is known to be a list.
	list bool
	// name is what a struct's field would be called after the value, or stands for that. It is empty
	// if that is not known, and is no part of sig.
	name string

	// The rest is for ProveCuts, and no part of sig.
	origin
}

// derive makes the value of an operation, which the label describes in full. A part may be nil.
func derive(label string, parts ...*value) *value {
	v := &value{parts: parts}
	buf := make([]byte, 0, 8+len(label)+len(parts)*sha256.Size)
	buf = append(binary.LittleEndian.AppendUint64(buf, uint64(len(label))), label...)
	for _, p := range parts {
		if p == nil {
			buf = append(buf, v.sig[:]...)
			continue
		}
		buf = append(buf, p.sig[:]...)
		v.aggregated = v.aggregated || p.aggregated
	}
	v.sig = sha256.Sum256(buf)
	return v
}

// tag makes a label of fields that cannot run into each other.
func tag(fields ...any) string { return fmt.Sprintf("%#v", fields) }

func distinct(values []*value) []*value {
	values = slices.Clone(values)
	slices.SortFunc(values, func(a, b *value) int { return bytes.Compare(a.sig[:], b.sig[:]) })
	return slices.CompactFunc(values, func(a, b *value) bool { return a.sig == b.sig })
}

// setOf is derive for parts whose order and repetition do not matter.
func setOf(label string, parts []*value) *value { return derive(label, distinct(parts)...) }

// oneOf is the value of a name that may mean any of the candidates, in their order of precedence.
func oneOf(candidates []*value) *value {
	switch len(distinct(candidates)) {
	case 0:
		return nil
	case 1:
		return candidates[0]
	}
	v := derive("one of", candidates...)
	for _, c := range candidates {
		if c.name == "" {
			v.name = ""
			break
		}
		v.name += c.name + "\x00"
	}
	return v
}

// sources lists the input columns below the values.
func sources(values ...*value) []ColumnRef {
	var refs []ColumnRef
	seen := map[*value]bool{nil: true}
	for stack := slices.Clone(values); len(stack) > 0; {
		v := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[v] {
			continue
		}
		if seen[v] = true; v.ref != nil {
			refs = append(refs, *v.ref)
		}
		stack = append(stack, v.parts...)
	}
	return sortRefs(refs)
}

func sortRefs(refs []ColumnRef) []ColumnRef {
	slices.SortFunc(refs, func(a, b ColumnRef) int {
		return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Column, b.Column))
	})
	return slices.Compact(refs)
}

// column is one column of a relation or, if get is set, a run of columns whose names are unknown.
type column struct {
	name string
	// val is the column's value. For a run it covers every name and value in it.
	val *value
	// get returns the value of the run's column of that name, should it have one; nil if it cannot.
	get func(name string) *value
	// unnamed says that the engine makes up the name; name then holds the expression's text.
	unnamed bool
	// aliased says that a select list gave the name.
	aliased bool
	table   string // the alias of its source, in a FROM clause
}

// unknownRun is a run of columns of which only their joint value is known.
func unknownRun(all *value) column {
	return column{val: all, get: func(name string) *value { return derive(tag("column", Fold(name)), all) }}
}

// mapped applies f to the column's values.
func (c column) mapped(f func(*value) *value) column {
	if c.val = f(c.val); c.get != nil {
		get := c.get
		c.get = func(name string) *value {
			if v := get(name); v != nil {
				return f(v)
			}
			return nil
		}
	}
	return c
}

// overridden returns a run in which a name has another value, or is missing if that is nil.
func (c column) overridden(name string, v *value) column {
	get := c.get
	c.val = derive(tag("override", name), c.val, v)
	c.get = func(n string) *value {
		if sameName(n, name) {
			return v
		}
		return get(n)
	}
	return c
}

type columns []column

func (cs columns) open() bool {
	return slices.ContainsFunc(cs, func(c column) bool { return c.get != nil })
}

func (cs columns) values() []*value {
	out := make([]*value, len(cs))
	for i, c := range cs {
		out[i] = c.val
	}
	return out
}

// whole is the value of all the columns, their names and their order.
func (cs columns) whole() *value {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = c.name
	}
	return derive(tag("columns", names), cs.values()...)
}

// nth is the value of a column by its position, from 0. It is nil if there is none.
func (cs columns) nth(i int) *value {
	switch {
	case i < 0:
		return nil
	case cs[:min(i+1, len(cs))].open():
		return derive(tag("position", i), cs.whole())
	case i < len(cs):
		return cs[i].val
	}
	return nil
}

var (
	plainName    = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
	numberedName = regexp.MustCompile(`^(.+?)(_\d+)+$`)
)

// stem returns a name without the numbers that DuckDB may have added to it.
func stem(name string) string { return numberedName.ReplaceAllString(name, "$1") }

// find returns what a name may mean among the columns, and how many of them surely have it.
func (cs columns) find(name string) (candidates []*value, sure int) {
	runs := 0
	for _, c := range cs {
		switch {
		case c.get != nil:
			if runs++; sure == 0 {
				if v := c.get(name); v != nil {
					candidates = append(candidates, v)
				}
			}
		case !c.unnamed && sameName(c.name, name):
			candidates = append(candidates, c.val)
			sure++
		case c.unnamed && (!plainName.MatchString(name) || reserved[Fold(name)]):
			candidates = append(candidates, derive(tag("named like", c.name, Fold(name)), c.val))
		}
	}
	if runs == 0 {
		return candidates, sure
	}
	// DuckDB numbers a repeated name, and a run may repeat any name.
	if m := numberedName.FindStringSubmatch(name); m != nil {
		if runs > 1 || slices.ContainsFunc(cs, func(c column) bool { return sameName(stem(c.name), m[1]) && !sameName(c.name, name) }) {
			candidates = append(candidates, derive(tag("renumbered", Fold(name)), cs.whole()))
		}
	}
	return candidates, sure
}

// numbered gives repeated names a number, as DuckDB does in a subquery or a table.
func (cs columns) numbered() columns {
	out := slices.Clone(cs)
	counts := make(map[string]int, len(cs))
	for i, c := range out {
		if c.get != nil {
			continue
		}
		key := Fold(c.name)
		for name := c.name; ; counts[key]++ {
			if n := counts[key]; n > 0 {
				name = fmt.Sprintf("%s_%d", c.name, n)
			}
			if counts[Fold(name)] == 0 {
				out[i].name, counts[Fold(name)] = name, 1
				break
			}
		}
	}
	return out
}

// renamed names the first columns anew.
func (cs columns) renamed(names []string) columns {
	var out columns
	for i, name := range names {
		if v := cs.nth(i); v != nil {
			out = append(out, column{name: name, val: v})
		}
	}
	if cs[:min(len(names), len(cs))].open() {
		return append(out, unknownRun(derive(tag("after", len(names)), cs.whole())))
	}
	return append(out, cs[len(out):]...).numbered()
}

// relation is the meaning of a query or a source.
type relation struct {
	rows *value
	cols columns
	// wide lists the inputs whose future columns would be among cols.
	wide []string
	step *step // how the rows are made; nil if that is not followed
}

// blurred returns a relation of which nothing is known but that it follows from the values.
func blurred(label string, parts ...*value) relation {
	all := derive(label, parts...)
	return relation{rows: all, cols: columns{unknownRun(all)}}
}

func isListType(typ string) bool { return strings.HasSuffix(typ, "]") }
