package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.starlark.net/starlark"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector/internal/script"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/typed"
	"github.com/interlace-go/interlace/relation"
)

// typeOf takes a type that cannot be fetched for text, as which its values come.
func typeOf(name string) *typed.Type {
	if t, err := typed.Parse(name); err == nil {
		return t
	}
	return &typed.Type{Kind: typed.Text}
}

// toLib returns a table's value as libs see it, in a form that fetch would take back.
func toLib(t *typed.Type, v any) starlark.Value {
	switch v := v.(type) {
	case string:
		return textToLib(t, v)
	case time.Time:
		if t.Kind == typed.Date {
			return starlark.String(v.Format(time.DateOnly))
		}
		return script.FromGo(v.UTC())
	case time.Duration:
		return starlark.String(time.Time{}.Add(v).Format("15:04:05.999999999"))
	case arrow.MonthDayNanoInterval:
		return starlark.String(fmt.Sprintf("P%dM%dDT%sS", v.Months, v.Days, seconds(v.Nanoseconds)))
	case []any:
		items := make([]starlark.Value, len(v))
		for i, item := range v {
			items[i] = toLib(inner(t, ""), item)
		}
		return starlark.NewList(items)
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, value := range v {
			members[name] = toLib(inner(t, name), value)
		}
		return script.FromGo(members)
	}
	return script.FromGo(v)
}

func seconds(nanos int64) string {
	sign := ""
	if nanos < 0 {
		sign, nanos = "-", -nanos
	}
	return sign + strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", nanos/1e9, nanos%1e9), "0"), ".")
}

func textToLib(t *typed.Type, s string) starlark.Value {
	switch t.Kind {
	case typed.Integer:
		return script.FromGo(json.Number(s))
	case typed.JSON:
		if v, err := typed.Decode([]byte(s)); err == nil {
			return script.FromGo(v)
		}
	}
	return starlark.String(s)
}

// inner returns the type of an item or member.
func inner(t *typed.Type, name string) *typed.Type {
	if i := slices.IndexFunc(t.Fields, func(f typed.Field) bool { return f.Name == name }); i >= 0 {
		return t.Fields[i].Type
	}
	if t.Elem != nil {
		return t.Elem
	}
	return t
}

// lookup returns the function behind lookup(), for an environment.
func (c *Connector) lookup(env string) func(ctx context.Context, table, key, value string, keys []string) ([][2]any, error) {
	return func(ctx context.Context, table, key, value string, keys []string) ([][2]any, error) {
		wh := c.warehouse.Load()
		if wh == nil {
			return nil, errors.New("the host has given no warehouse: call Connector.SetWarehouse")
		}
		from, err := findTable(ctx, wh, env, table)
		if from == "" || len(keys) == 0 {
			return nil, err
		}
		home := model.EnginesOf(wh).Home
		d := home.Dialect()
		literals := make([]string, len(keys))
		for i, k := range keys {
			if literals[i], err = d.SQL.Literal(k); err != nil {
				return nil, err
			}
		}
		// Untyped literals take the key's type.
		return readPairs(ctx, home, fmt.Sprintf("SELECT %[1]s AS k, %[2]s AS v FROM %[3]s WHERE %[1]s IN (%[4]s)", d.Quote(key), d.Quote(value), from, strings.Join(literals, ", ")))
	}
}

// findTable returns the quoted name of a model's view or of another table, or "" if there is none.
func findTable(ctx context.Context, wh *interlace.Warehouse, env, table string) (string, error) {
	view, err := wh.Name(ctx, env, table)
	if !errors.Is(err, interlace.ErrNotFound) || env != interlace.Prod { // elsewhere the plain name may be prod's model
		if errors.Is(err, interlace.ErrNotFound) {
			return "", nil
		}
		return view, err
	}
	name := model.View("", strings.Split(table, "."))
	home := model.EnginesOf(wh).Home
	found, err := home.Relations(ctx, "", name.Schema, name.Table)
	if len(found) == 0 {
		return "", err
	}
	return home.Dialect().Table(found[0].Name), nil
}

func readPairs(ctx context.Context, db engine.Engine, query string) ([][2]any, error) {
	columns, err := db.Describe(ctx, query)
	if err != nil {
		return nil, err
	}
	rows := relation.New("lookup", func(ctx context.Context) (array.RecordReader, error) { return db.Read(ctx, query) })
	found, err := relation.Collect[struct{ K, V any }](ctx, rows)
	keyType, valueType := typeOf(columns[0].Type), typeOf(columns[1].Type)
	pairs := make([][2]any, len(found))
	for i, row := range found {
		pairs[i] = [2]any{toLib(keyType, row.K), toLib(valueType, row.V)}
	}
	return pairs, errors.Join(err, rows.Close())
}
