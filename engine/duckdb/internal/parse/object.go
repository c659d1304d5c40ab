package parse

import (
	"maps"
	"slices"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// object is a node of DuckDB's JSON. Reading a field removes it, so that whatever the converter
// does not know is left over, and can be kept as opaque.
type object map[string]any

func take[T any](o object, key string) T {
	v, ok := o[key].(T)
	if ok {
		delete(o, key)
	}
	return v
}

func (o object) str(key string) string   { return take[string](o, key) }
func (o object) flag(key string) bool    { return take[bool](o, key) }
func (o object) child(key string) object { return take[map[string]any](o, key) }

func elements[T any](list []any) []T {
	var out []T
	for _, v := range list {
		t, _ := v.(T)
		out = append(out, t)
	}
	return out
}

func (o object) strings(key string) []string { return elements[string](take[[]any](o, key)) }

func (o object) list(key string) []map[string]any {
	return elements[map[string]any](take[[]any](o, key))
}

// name returns the node's dotted name. Some nodes only have it in separate fields.
func (o object) name(fields ...string) []string {
	if path := o.child("qualified_name").strings("path"); len(path) > 0 {
		return path
	}
	var parts []string
	for _, f := range fields {
		if p := o.str(f); p != "" {
			parts = append(parts, p)
		}
	}
	return parts
}

// unread reports whether a field that may carry meaning is left.
func (o object) unread() bool {
	for _, v := range o {
		switch v := v.(type) {
		case map[string]any:
			if len(v) > 0 {
				return true
			}
		case []any:
			return true
		case bool:
			if v {
				return true
			}
		}
	}
	return false
}

type converter struct {
	*source
	claimed map[int]bool         // tokens already given to a table that came without an offset
	nested  []*sqltree.TableFunc // calls of query('…')
	writes  bool
}

func (c *converter) span(o object) sqltree.Span {
	start, ok := o["query_location"].(float64)
	if !ok || start > 1<<40 {
		return sqltree.Span{}
	}
	length, _ := o["query_location_length"].(float64)
	return sqltree.Span{Start: c.origin(int(start)), End: c.origin(int(start + length))}
}

// opaque keeps the known nodes, and every node that is left in o.
func (c *converter) opaque(what string, o object, known ...sqltree.Node) *sqltree.Opaque {
	return &sqltree.Opaque{Span: c.span(o), What: what, Children: append(known, c.rest(o)...)}
}

func (c *converter) rest(o object) []sqltree.Node {
	var nodes []sqltree.Node
	for _, key := range slices.Sorted(maps.Keys(o)) {
		nodes = append(nodes, c.search(o[key])...)
	}
	return nodes
}

// search converts the outermost queries, sources and expressions in a value of unknown shape.
func (c *converter) search(v any) []sqltree.Node {
	var nodes []sqltree.Node
	switch v := v.(type) {
	case []any:
		for _, e := range v {
			nodes = append(nodes, c.search(e)...)
		}
	case map[string]any:
		switch {
		case v["class"] != nil:
			return []sqltree.Node{c.expr(v)}
		case v["cte_map"] != nil:
			return []sqltree.Node{c.query(v)}
		case v["type"] != nil && v["query_location"] != nil:
			if s := c.from(v); s != nil {
				return []sqltree.Node{s}
			}
		default:
			return c.rest(v)
		}
	}
	return nodes
}
