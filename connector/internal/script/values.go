package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"time"

	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"
)

// maxDepth stops a value that holds itself.
const maxDepth = 200

var errDeep = errors.New("is nested too deeply, or holds itself")

// ToGo returns a value in the form that package typed converts.
func ToGo(v starlark.Value) (any, error) { return toGo(v, 0) }

func toGo(v starlark.Value, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errDeep
	}
	switch v := v.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return n, nil
		}
		return json.Number(v.String()), nil
	case starlark.Float:
		return float64(v), nil
	case starlark.String:
		return string(v), nil
	case starlark.Bytes:
		return []byte(v), nil
	case startime.Time:
		return time.Time(v), nil
	case startime.Duration:
		return v.String(), nil
	case *starlark.Dict:
		return dictToGo(v, depth)
	case starlark.Sequence:
		items := make([]any, 0, v.Len())
		for item := range starlark.Elements(v) {
			converted, err := toGo(item, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, converted)
		}
		return items, nil
	}
	return nil, fmt.Errorf("is a %s, which is not data", v.Type())
}

func dictToGo(d *starlark.Dict, depth int) (_ any, err error) {
	members := make(map[string]any, d.Len())
	for key, value := range d.Entries() {
		if members[Text(key)], err = toGo(value, depth+1); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// Text returns a value as str does, but true and false as the web spells them.
func Text(v starlark.Value) string {
	switch v := v.(type) {
	case starlark.String:
		return string(v)
	case starlark.Bytes:
		return string(v)
	case starlark.Bool:
		return strconv.FormatBool(bool(v))
	case startime.Time:
		return time.Time(v).Format(time.RFC3339Nano)
	}
	return v.String()
}

// FromGo is the reverse of ToGo. Times, and whatever Starlark lacks, become text.
func FromGo(v any) starlark.Value {
	switch v := v.(type) {
	case nil:
		return starlark.None
	case starlark.Value:
		return v
	case bool:
		return starlark.Bool(v)
	case int:
		return starlark.MakeInt(v)
	case int64:
		return starlark.MakeInt64(v)
	case uint64:
		return starlark.MakeUint64(v)
	case float64:
		return starlark.Float(v)
	case json.Number:
		return number(v)
	case []byte:
		return starlark.Bytes(v)
	case time.Time:
		return starlark.String(v.Format(time.RFC3339Nano))
	case []string:
		return List(v)
	case []any:
		return List(v)
	case map[string]any:
		d := NewDict()
		for _, key := range slices.Sorted(maps.Keys(v)) {
			d.Put(key, v[key])
		}
		return d.Dict
	case map[any]any:
		members := make(map[string]any, len(v))
		for key, value := range v {
			members[fmt.Sprint(key)] = value
		}
		return FromGo(members)
	}
	return starlark.String(fmt.Sprint(v))
}

func number(text json.Number) starlark.Value {
	if n, ok := new(big.Int).SetString(string(text), 10); ok {
		return starlark.MakeBigInt(n)
	}
	if f, err := text.Float64(); err == nil {
		return starlark.Float(f)
	}
	return starlark.String(text)
}

// List returns a list of items, each as FromGo gives it.
func List[T any](items []T) *starlark.List {
	values := make([]starlark.Value, len(items))
	for i, item := range items {
		values[i] = FromGo(item)
	}
	return starlark.NewList(values)
}

// Dict builds a dict whose keys are text.
type Dict struct{ *starlark.Dict }

// NewDict returns an empty Dict.
func NewDict() Dict { return Dict{new(starlark.Dict)} }

// Put sets a key to a value as FromGo gives it.
func (d Dict) Put(key string, value any) {
	if err := d.SetKey(starlark.String(key), FromGo(value)); err != nil {
		panic(err) // text is hashable, and nothing else has the dict yet
	}
}

// Member returns a dict's value for a key, or None.
func Member(d *starlark.Dict, key string) starlark.Value {
	if v, found, err := d.Get(starlark.String(key)); found && err == nil {
		return v
	}
	return starlark.None
}

// data is an argument that is text or bytes.
type data string

func (d *data) Unpack(v starlark.Value) error {
	switch v.(type) {
	case starlark.String, starlark.Bytes:
		*d = data(Text(v))
		return nil
	}
	return fmt.Errorf("got %s, want string or bytes", v.Type())
}

// seconds is an argument that is a span of time.
type seconds time.Duration

func (s *seconds) Unpack(v starlark.Value) error {
	if d, ok := v.(startime.Duration); ok && d >= 0 {
		*s = seconds(d)
		return nil
	}
	f, ok := starlark.AsFloat(v)
	if !ok || !(f >= 0 && f < 1e9) {
		return fmt.Errorf("got %s, want a number of seconds", v)
	}
	*s = seconds(f * float64(time.Second))
	return nil
}
