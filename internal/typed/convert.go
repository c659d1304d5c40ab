package typed

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Mode says how far a value may be from its type.
type Mode int

const (
	// Loose takes any value that converts without loss, such as "12" for a number.
	Loose Mode = iota
	// Strict takes only the JSON type that belongs to the SQL type, and text
	// for numbers that are too long for JavaScript.
	Strict
)

// Error says that a field's value does not fit. It never holds the value.
type Error struct {
	// Field is a path, such as address.lines[2].
	Field  string
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("field %q %s", e.Field, e.Reason) }

// Within returns err, a failure of Convert, as that of the named field.
func Within(name string, err error) *Error {
	inner, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{Field: name, Reason: err.Error()}
	}
	if !strings.HasPrefix(inner.Field, "[") {
		name += "."
	}
	return &Error{Field: name + inner.Field, Reason: inner.Reason}
}

// Value is what Convert gives and a Builder takes. Nil is NULL.
type Value any

var errKind = errors.New("wrong kind of value")

// Convert fits v to the type. v is nil, a bool, json.Number, int64, float64,
// string, []byte or time.Time, or a []any or map[string]any of those.
func (t *Type) Convert(v any, mode Mode) (Value, error) {
	if v == nil {
		return nil, nil
	}
	out, err := t.convert(v, mode)
	if err == nil {
		return out, nil
	}
	if _, inner := errors.AsType[*Error](err); inner {
		return nil, err
	}
	if errors.Is(err, errKind) {
		return nil, fmt.Errorf("must be %s, but is %s", t.SQL, describe(v))
	}
	return nil, fmt.Errorf("must be %s, but %w", t.SQL, err)
}

func (t *Type) convert(v any, mode Mode) (Value, error) {
	switch t.Kind {
	case Bool:
		return boolean(v, mode)
	case Integer, Float, Decimal:
		return t.number(v, mode)
	case Text, Enum:
		return t.text(v, mode)
	case JSON:
		return jsonText(v, mode)
	case Blob:
		return blob(v)
	case Date, Timestamp:
		return t.instant(v)
	case List:
		return t.list(v, mode)
	case Struct, Map:
		return t.object(v, mode)
	}
	s, ok := v.(string)
	switch {
	case !ok:
		return nil, errKind
	case t.Kind == Time:
		return timeOfDay(s)
	case t.Kind == Interval:
		return interval(s)
	}
	id, err := uuid.Parse(s)
	if err != nil {
		return nil, errors.New("is other text")
	}
	return id, nil
}

func describe(v any) string {
	switch v.(type) {
	case bool:
		return "a boolean"
	case json.Number, int64, float64:
		return "a number"
	case string:
		return "text"
	case []byte:
		return "bytes"
	case time.Time:
		return "a time"
	case []any:
		return "a list"
	}
	return "an object"
}

func boolean(v any, mode Mode) (Value, error) {
	if b, ok := v.(bool); ok {
		return b, nil
	}
	if b, err := strconv.ParseBool(fmt.Sprint(v)); err == nil && mode == Loose {
		return b, nil
	}
	return nil, errKind
}

func (t *Type) text(v any, mode Mode) (Value, error) {
	s, ok := v.(string)
	if !ok {
		if mode == Strict {
			return nil, errKind
		}
		var err error
		if s, err = spell(v); err != nil {
			return nil, err
		}
	}
	switch {
	case !utf8.ValidString(s):
		return nil, errors.New("is not UTF-8")
	case mode == Strict && strings.ContainsRune(s, 0): // PostgreSQL could not store it
		return nil, errors.New("holds a NUL character")
	case t.Kind == Enum && !slices.Contains(t.Labels, s):
		return nil, errors.New("is none of those")
	}
	return s, nil
}

// spell returns any value as text.
func spell(v any) (string, error) {
	switch v := v.(type) {
	case []byte:
		return string(v), nil
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v), nil
		}
	}
	return encode(v)
}

func encode(v any) (string, error) {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if err := e.Encode(v); err != nil {
		return "", fmt.Errorf("has no JSON form: %w", err)
	}
	return strings.TrimSuffix(b.String(), "\n"), nil
}

// jsonText takes text that is an encoded object or list for that, unless strict.
func jsonText(v any, mode Mode) (Value, error) {
	s, _ := v.(string)
	if mode == Loose && (strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[")) && json.Valid([]byte(s)) {
		var err error
		if v, err = Decode([]byte(s)); err != nil {
			return nil, err
		}
	}
	text, err := encode(v)
	if mode == Strict && strings.Contains(strings.ReplaceAll(text, `\\`, ""), `\u0000`) {
		return nil, errors.New("holds a NUL character")
	}
	return text, err
}

// Decode reads one JSON value, and keeps the digits of its numbers.
func Decode(text []byte) (v any, err error) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text[d.InputOffset():])) > 0 {
		return nil, errors.New("more text follows the value")
	}
	return v, nil
}

func blob(v any) (Value, error) {
	switch v := v.(type) {
	case []byte:
		return v, nil
	case string:
		if b, err := base64.StdEncoding.DecodeString(v); err == nil {
			return b, nil
		}
		return nil, errors.New("is text that is not base64")
	}
	return nil, errKind
}

func (t *Type) list(v any, mode Mode) (Value, error) {
	items, ok := v.([]any)
	if !ok {
		return nil, errKind
	}
	if t.size > 0 && len(items) != t.size {
		return nil, fmt.Errorf("has %d items", len(items))
	}
	out := make([]Value, len(items))
	for i, item := range items {
		var err error
		if out[i], err = t.Elem.Convert(item, mode); err != nil {
			return nil, Within("["+strconv.Itoa(i)+"]", err)
		}
	}
	return out, nil
}

// object gives a struct's values in order, or a map's keys and values in turn.
func (t *Type) object(v any, mode Mode) (Value, error) {
	members, ok := v.(map[string]any)
	if !ok {
		return nil, errKind
	}
	if t.Kind == Struct {
		return Row(t.Fields, members, mode)
	}
	out := make([]Value, 0, 2*len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		key, err := t.key.Convert(name, mode)
		if err != nil {
			return nil, errors.New("has a key that cannot be stored")
		}
		value, err := t.Elem.Convert(members[name], mode)
		if err != nil {
			return nil, Within(name, err)
		}
		out = append(out, key, value)
	}
	return out, nil
}

// Row converts an object's members to the fields' values. Its error is an [*Error].
func Row(fields []Field, members map[string]any, mode Mode) ([]Value, error) {
	out := make([]Value, len(fields))
	for i, f := range fields {
		v, present := Member(members, f.Name)
		var err error
		switch {
		case f.NotNull && !present:
			err = errors.New("is required")
		case f.NotNull && v == nil:
			err = errors.New("must not be null")
		default:
			out[i], err = f.Type.Convert(v, mode)
		}
		if err != nil {
			return nil, Within(f.Name, err)
		}
	}
	return out, nil
}

// Member finds a name as it is spelt, or else ignoring case, as SQL would.
func Member(members map[string]any, name string) (v any, ok bool) {
	if v, ok := members[name]; ok {
		return v, true
	}
	found := ""
	for key, value := range members {
		if strings.EqualFold(key, name) && (!ok || key < found) {
			found, v, ok = key, value, true
		}
	}
	return v, ok
}
