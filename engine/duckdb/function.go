package duckdb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Define makes a Go function callable from SQL on every connection. DuckDB
// may call it from several threads at once. A panic fails the statement.
func (e *Engine) Define(ctx context.Context, f engine.Function) error {
	if err := e.define(ctx, f); err != nil {
		return fmt.Errorf("define function %q: %w", f.Name, err)
	}
	return nil
}

func (e *Engine) define(ctx context.Context, def engine.Function) error {
	f, err := newFunction(def)
	if err != nil {
		return err
	}
	in, key := e.shared, sqltree.Fold(def.Name)
	in.mu.Lock()
	defer in.mu.Unlock()
	if old := in.functions[key]; old != nil {
		if !slices.Equal(old.params, f.params) || old.result != f.result || old.config.Volatile != def.Volatile {
			return errors.New("it is already defined with other types or volatility, which DuckDB cannot change: use a new name")
		}
		old.fn.Store(f.fn.Load())
		return nil
	}
	return e.with(ctx, func(c *conn) error {
		return c.use(ctx, func() error {
			// DuckDB would add an overload, and so change what existing SQL means.
			taken, err := rawTexts(c.raw, `SELECT function_name FROM system.main.duckdb_functions()
				WHERE lower(function_name) = lower(`+quoteString(def.Name)+`) LIMIT 1`, 1)
			if err != nil {
				return err
			}
			if len(taken) > 0 {
				return errors.New("DuckDB already has a function of that name: choose another")
			}
			if err := duck.RegisterScalarUDF(c.sql, def.Name, f); err != nil {
				return err
			}
			in.functions[key] = f
			return nil
		})
	})
}

// function adapts a Go function to the driver.
type function struct {
	name   string
	params []goType
	result goType
	config duck.ScalarFuncConfig
	fn     atomic.Pointer[reflect.Value]
}

// goType is a SQL type, and the Go type in which the driver passes it.
type goType struct {
	sql    duck.Type
	driver reflect.Type
}

var goTypes = map[reflect.Kind]goType{
	reflect.Bool:    {duck.TYPE_BOOLEAN, reflect.TypeFor[bool]()},
	reflect.Int8:    {duck.TYPE_TINYINT, reflect.TypeFor[int8]()},
	reflect.Int16:   {duck.TYPE_SMALLINT, reflect.TypeFor[int16]()},
	reflect.Int32:   {duck.TYPE_INTEGER, reflect.TypeFor[int32]()},
	reflect.Int64:   {duck.TYPE_BIGINT, reflect.TypeFor[int64]()},
	reflect.Int:     {duck.TYPE_BIGINT, reflect.TypeFor[int64]()},
	reflect.Uint8:   {duck.TYPE_UTINYINT, reflect.TypeFor[uint8]()},
	reflect.Uint16:  {duck.TYPE_USMALLINT, reflect.TypeFor[uint16]()},
	reflect.Uint32:  {duck.TYPE_UINTEGER, reflect.TypeFor[uint32]()},
	reflect.Uint64:  {duck.TYPE_UBIGINT, reflect.TypeFor[uint64]()},
	reflect.Uint:    {duck.TYPE_UBIGINT, reflect.TypeFor[uint64]()},
	reflect.Float32: {duck.TYPE_FLOAT, reflect.TypeFor[float32]()},
	reflect.Float64: {duck.TYPE_DOUBLE, reflect.TypeFor[float64]()},
	reflect.String:  {duck.TYPE_VARCHAR, reflect.TypeFor[string]()},
	reflect.Slice:   {duck.TYPE_BLOB, reflect.TypeFor[[]byte]()},
	// DATE and TIMESTAMP are cast to this one unasked, but not the reverse.
	reflect.Struct: {duck.TYPE_TIMESTAMP_TZ, reflect.TypeFor[time.Time]()},
}

func goTypeOf(t reflect.Type) (goType, duck.TypeInfo, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	g, ok := goTypes[t.Kind()]
	if !ok || !t.ConvertibleTo(g.driver) {
		return g, nil, fmt.Errorf("SQL cannot pass %v: use bool, a number, string, []byte or time.Time", t)
	}
	info, err := duck.NewTypeInfo(g.sql)
	return g, info, err
}

func newFunction(def engine.Function) (f *function, err error) {
	fn := reflect.ValueOf(def.Func)
	if def.Name == "" || hasNUL(def.Name) || fn.Kind() != reflect.Func || fn.IsNil() {
		return nil, errors.New("it needs a Name, and a Go function as Func")
	}
	t := fn.Type()
	if t.IsVariadic() || t.NumOut() == 0 || t.NumOut() > 2 || t.NumOut() == 2 && t.Out(1) != reflect.TypeFor[error]() {
		return nil, fmt.Errorf("%v must have fixed parameters, and return a value, or a value and an error", t)
	}
	f = &function{name: def.Name, config: duck.ScalarFuncConfig{Volatile: def.Volatile, SpecialNullHandling: true}}
	f.fn.Store(&fn)
	for i := range t.NumIn() {
		param, info, err := goTypeOf(t.In(i))
		if err != nil {
			return nil, err
		}
		f.params, f.config.InputTypeInfos = append(f.params, param), append(f.config.InputTypeInfos, info)
	}
	f.result, f.config.ResultTypeInfo, err = goTypeOf(t.Out(0))
	return f, err
}

func (f *function) Config() duck.ScalarFuncConfig { return f.config }

func (f *function) Executor() duck.ScalarFuncExecutor {
	return duck.ScalarFuncExecutor{RowExecutor: f.call}
}

func (f *function) call(values []driver.Value) (_ any, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("function %s panicked: %v", f.name, p)
		}
	}()
	fn := *f.fn.Load()
	args := make([]reflect.Value, len(values))
	for i, value := range values {
		switch t := fn.Type().In(i); {
		case t.Kind() != reflect.Pointer && value == nil:
			return nil, nil
		case t.Kind() != reflect.Pointer:
			args[i] = reflect.ValueOf(value).Convert(t)
		case value == nil:
			args[i] = reflect.Zero(t)
		default:
			args[i] = reflect.New(t.Elem())
			args[i].Elem().Set(reflect.ValueOf(value).Convert(t.Elem()))
		}
	}
	out := fn.Call(args)
	if len(out) == 2 && !out[1].IsNil() {
		return nil, fmt.Errorf("function %s: %w", f.name, out[1].Interface().(error))
	}
	result := reflect.Indirect(out[0])
	if !result.IsValid() {
		return nil, nil
	}
	if result.Kind() == reflect.String && !utf8.ValidString(result.String()) {
		return nil, fmt.Errorf("function %s returned a string that is not UTF-8: return []byte instead", f.name)
	}
	return result.Convert(f.result.driver).Interface(), nil
}
