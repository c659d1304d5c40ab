package node

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// ParseTOML reads a TOML file.
func ParseTOML(text, file string) (*Node, error) {
	at := Pos{File: file}
	var doc map[string]any
	if err := toml.Unmarshal([]byte(text), &doc); err != nil {
		var placed *toml.DecodeError
		if errors.As(err, &placed) {
			at.Line, _ = placed.Position()
		}
		return nil, at.Errorf("malformed TOML: %s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	return keyLines(text).convert(doc, at, nil)
}

// tomlTree maps the path of each key to its line, which decoding forgets.
type tomlTree map[string]int

func keyLines(text string) tomlTree {
	lines := tomlTree{}
	var p unstable.Parser
	p.Reset([]byte(text))
	var table []string
	line, offset := 1, 0
	for p.NextExpression() {
		e := p.Expression()
		var path []string
		if e.Kind == unstable.KeyValue {
			path = slices.Clone(table)
		}
		for keys := e.Key(); keys.Next(); {
			key := keys.Node()
			if next := int(key.Raw.Offset); next > offset {
				line, offset = line+strings.Count(text[offset:next], "\n"), next
			}
			path = append(path, string(key.Data))
			if id := strings.Join(path, "\x00"); lines[id] == 0 {
				lines[id] = line
			}
		}
		if e.Kind != unstable.KeyValue {
			table = path
		}
	}
	return lines
}

func (t tomlTree) convert(v any, at Pos, path []string) (*Node, error) {
	if line := t[strings.Join(path, "\x00")]; line > 0 {
		at.Line = line
	}
	if len(path) > MaxDepth {
		return nil, at.Errorf("the TOML nests deeper than %d levels", MaxDepth)
	}
	n := &Node{Pos: at, Kind: String}
	switch v := v.(type) {
	case map[string]any:
		n.Kind = Map
		for _, key := range slices.Sorted(maps.Keys(v)) {
			field, err := t.convert(v[key], at, append(path, key))
			if err != nil {
				return nil, err
			}
			field.Key = key
			n.Fields = append(n.Fields, field)
		}
	case []any:
		n.Kind = List
		for _, value := range v {
			item, err := t.convert(value, at, append(path, ""))
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case bool:
		n.Kind, n.Text = Bool, fmt.Sprint(v)
	case int64, float64:
		n.Kind, n.Text = Number, fmt.Sprint(v)
		if _, float := v.(float64); float && !strings.ContainsAny(n.Text, ".eIN") {
			n.Text += ".0"
		}
	case time.Time:
		n.Text = v.Format(time.RFC3339Nano)
	default:
		n.Text = fmt.Sprint(v)
	}
	return n, nil
}
