// Package node is the one tree into which YAML, TOML and MODEL blocks are
// parsed, so that each setting is read, checked and located in one way.
package node

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The limits on one tree.
const (
	MaxDepth = 64
	MaxNodes = 200_000
)

// Kind is the shape of a Node.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
	// Call is name(...): Text is the name, and its arguments are in Items if
	// positional and in Fields if named.
	Call
)

// Pos is a place in a file. Line is zero if it is not known.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns a fault at p.
func (p Pos) Errorf(format string, args ...any) *Error {
	return &Error{Pos: p, Err: fmt.Errorf(format, args...)}
}

// After returns the place that follows text, which starts at p.
func (p Pos) After(text string) Pos {
	p.Line += strings.Count(text, "\n")
	return p
}

// Error is a fault with its place.
type Error struct {
	Pos
	Err error
}

func (e *Error) Error() string { return e.String() + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Node is a value. A nil *Node is an absent one, and its methods work.
type Node struct {
	Pos
	Kind Kind
	// Key is the name that it has in its parent.
	Key string
	// Text is a scalar as it was written, without quotes.
	Text   string
	Items  []*Node
	Fields []*Node
}

// Get returns the first of the named fields that is present and not null.
func (n *Node) Get(keys ...string) *Node {
	if n == nil {
		return nil
	}
	for _, key := range keys {
		for _, f := range n.Fields {
			if f.Key == key && f.Kind != Null {
				return f
			}
		}
	}
	return nil
}

// Set adds a field, in place of any with its key.
func (n *Node) Set(field *Node) {
	if i := slices.IndexFunc(n.Fields, func(f *Node) bool { return f.Key == field.Key }); i >= 0 {
		n.Fields[i] = field
		return
	}
	n.Fields = append(n.Fields, field)
}

// Is reports whether n is present and of one of the kinds.
func (n *Node) Is(kinds ...Kind) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// Value returns n as nil, a bool, an int64, a float64, a string, a []any or a
// map[string]any. A number that those would alter, such as 007, stays text.
func (n *Node) Value() any {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == Bool:
		return strings.EqualFold(n.Text, "true")
	case n.Kind == Number:
		return number(n.Text)
	case n.Kind == List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case n.Kind == Map:
		fields := make(map[string]any, len(n.Fields))
		for _, f := range n.Fields {
			fields[f.Key] = f.Value()
		}
		return fields
	}
	return n.Text
}

func number(text string) any {
	digits := strings.TrimLeft(text, "+-")
	if len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		return text
	}
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		return i
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		return f
	}
	return text
}

// Rewrite returns a copy of n in which each string has passed through f.
func (n *Node) Rewrite(f func(*Node) string) *Node {
	if n == nil {
		return nil
	}
	out := *n
	if n.Kind == String {
		out.Text = f(n)
	}
	out.Items, out.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for _, children := range [][]*Node{out.Items, out.Fields} {
		for i, child := range children {
			children[i] = child.Rewrite(f)
		}
	}
	return &out
}

// Merge returns the map base with the fields of over laid on it. Maps within
// both are merged likewise.
func Merge(base, over *Node) *Node {
	if over == nil {
		return base
	}
	if !base.Is(Map) || !over.Is(Map) {
		return over
	}
	out := *over
	out.Fields = slices.Clone(base.Fields)
	for _, f := range over.Fields {
		out.Set(Merge(base.Get(f.Key), f))
	}
	return &out
}
