package script

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	starjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"

	"github.com/interlace-go/interlace/internal/typed"
)

func callJSON(name string, arg starlark.Value) (starlark.Value, error) {
	return starlark.Call(new(starlark.Thread), starjson.Module.Members[name], starlark.Tuple{arg}, nil)
}

// decodeJSON validates first, because Starlark's decoder puts no limit on nesting.
func decodeJSON(text []byte) (starlark.Value, error) {
	if !json.Valid(text) {
		return nil, json.Unmarshal(text, new(json.RawMessage))
	}
	return callJSON("decode", starlark.String(text))
}

func (c call) jsonDecode() (starlark.Value, error) {
	var text data
	var fallback starlark.Value
	if err := c.unpack("x", &text, "default?", &fallback); err != nil {
		return nil, err
	}
	v, err := decodeJSON([]byte(text))
	if err != nil && fallback != nil {
		return fallback, nil
	}
	return v, err
}

// value unpacks a call's one argument as Go data.
func (c call) value(name string) (any, error) {
	var v starlark.Value
	if err := c.unpack(name, &v); err != nil {
		return nil, err
	}
	converted, err := ToGo(v)
	if err != nil {
		return nil, fmt.Errorf("the %s %w", name, err)
	}
	return converted, nil
}

func (c call) yamlEncode() (starlark.Value, error) {
	v, err := c.value("value")
	if err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(v)
	return starlark.String(text), err
}

func (c call) yamlDecode() (starlark.Value, error) {
	var text data
	var v any
	err := c.unpack("text", &text)
	if err == nil {
		err = yaml.Unmarshal([]byte(text), &v)
	}
	return FromGo(v), err
}

// delimiter is an argument of one character.
type delimiter rune

func (d *delimiter) Unpack(v starlark.Value) error {
	runes := []rune(Text(v))
	if len(runes) != 1 {
		return errors.New("want one character")
	}
	*d = delimiter(runes[0])
	return nil
}

func (c call) csvDecode() (starlark.Value, error) {
	var text data
	comma, header := delimiter(','), true
	if err := c.unpack("text", &text, "delimiter?", &comma, "header?", &header); err != nil {
		return nil, err
	}
	r := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(text), "\ufeff")))
	if r.Comma = rune(comma); !header {
		r.FieldsPerRecord = -1
	}
	records, err := r.ReadAll()
	if err != nil || !header || len(records) == 0 {
		return List(records), err
	}
	rows := make([]*starlark.Dict, len(records)-1)
	for i, record := range records[1:] {
		row := NewDict()
		for j, name := range records[0] {
			row.Put(name, record[j])
		}
		rows[i] = row.Dict
	}
	return List(rows), nil
}

// csvEncode takes header as a switch, or as the columns.
func (c call) csvEncode() (starlark.Value, error) {
	var rows starlark.Sequence
	var header starlark.Value = starlark.True
	comma := delimiter(',')
	if err := c.unpack("rows", &rows, "delimiter?", &comma, "header?", &header); err != nil {
		return nil, err
	}
	var records [][]string
	columns := csvColumns(rows, header)
	if len(columns) > 0 && header.Truth() {
		records = append(records, columns)
	}
	for row := range starlark.Elements(rows) {
		switch row := row.(type) {
		case *starlark.Dict:
			cells := make(starlark.Tuple, len(columns))
			for i, name := range columns {
				cells[i] = Member(row, name)
			}
			records = append(records, texts(cells))
		case starlark.Sequence:
			records = append(records, texts(row))
		default:
			return nil, fmt.Errorf("a row is a %s, not a dict or a list", row.Type())
		}
	}
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma = rune(comma)
	err := w.WriteAll(records)
	return starlark.String(out.String()), err
}

func csvColumns(rows starlark.Sequence, header starlark.Value) (columns []string) {
	if names, ok := header.(starlark.Sequence); ok {
		return texts(names)
	}
	for row := range starlark.Elements(rows) {
		if d, ok := row.(*starlark.Dict); ok {
			for _, name := range texts(d) {
				if !slices.Contains(columns, name) {
					columns = append(columns, name)
				}
			}
		}
	}
	return columns
}

// texts spells None as nothing.
func texts(values starlark.Iterable) (out []string) {
	for v := range starlark.Elements(values) {
		if v == starlark.None {
			v = starlark.String("")
		}
		out = append(out, Text(v))
	}
	return out
}

// TypeValue returns a type as libs see it: a name, ["T"] for a list, or a dict for a struct.
func TypeValue(t *typed.Type) starlark.Value {
	switch t.Kind {
	case typed.List:
		return List([]any{TypeValue(t.Elem)})
	case typed.Struct:
		d := NewDict()
		for _, f := range t.Fields {
			d.Put(f.Name, TypeValue(f.Type))
		}
		return d.Dict
	}
	return starlark.String(t.SQL)
}

func (c call) toJSONSchema() (starlark.Value, error) {
	v, err := c.value("type")
	if err != nil {
		return nil, err
	}
	schema, err := jsonSchema(v)
	return FromGo(schema), err
}

var jsonSchemas = map[typed.Kind]map[string]any{
	typed.Bool: {"type": "boolean"}, typed.Integer: {"type": "integer"}, typed.Float: {"type": "number"}, typed.Decimal: {"type": "number"},
	typed.Text: {"type": "string"}, typed.JSON: {}, typed.Blob: {"type": "string", "contentEncoding": "base64"},
	typed.UUID: {"type": "string", "format": "uuid"}, typed.Date: {"type": "string", "format": "date"},
	typed.Time: {"type": "string", "format": "time"}, typed.Timestamp: {"type": "string", "format": "date-time"},
	typed.Interval: {"type": "string", "format": "duration"},
}

func jsonSchema(v any) (_ map[string]any, err error) {
	switch v := v.(type) {
	case string:
		return namedSchema(v)
	case []any:
		if len(v) == 1 {
			items, err := jsonSchema(v[0])
			return map[string]any{"type": "array", "items": items}, err
		}
	case map[string]any:
		for name, member := range v {
			if v[name], err = jsonSchema(member); err != nil {
				return nil, err
			}
		}
		return map[string]any{"type": "object", "properties": v}, nil
	}
	return nil, errors.New(`a type is a name, ["T"] for a list, or a dict for a struct`)
}

func namedSchema(name string) (map[string]any, error) {
	t, err := typed.Parse(name)
	if err != nil {
		return nil, err
	}
	switch t.Kind {
	case typed.Enum:
		return map[string]any{"type": "string", "enum": t.Labels}, nil
	case typed.Map:
		values, err := namedSchema(t.Elem.SQL)
		return map[string]any{"type": "object", "additionalProperties": values}, err
	case typed.List, typed.Struct:
		shape, err := ToGo(TypeValue(t))
		if err != nil {
			return nil, err
		}
		return jsonSchema(shape)
	}
	return jsonSchemas[t.Kind], nil
}
