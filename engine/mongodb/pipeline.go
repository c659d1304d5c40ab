package mongodb

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/sqlast"
)

// Pipeline is the language of aggregate commands, for Model.Dialect.
const Pipeline sqlast.Dialect = "mongodb"

// With Backticks, the lexer takes JSON's strings for strings.
var language = engine.DefineSQL(string(Pipeline), engine.Syntax{Backticks: true})

// command is an aggregation, and the columns that are declared for its result.
type command struct {
	Aggregate string          `bson:"aggregate"`
	Pipeline  []bson.D        `bson:"pipeline"`
	Columns   []engine.Column `bson:"columns,omitempty"`
}

const (
	// commandPrefix starts a table's name that holds a command. No collection's name can.
	commandPrefix = "$"
	// standIn is read in place of a model that is yet to be built. It never exists.
	standIn = "_interlace.unbuilt"
	shape   = `{"aggregate": "collection", "pipeline": […]}`
)

// Language implements [engine.Interpreter].
func (*Engine) Language() sqlast.Dialect { return language }

// Uses implements [engine.Interpreter].
func (*Engine) Uses(text string) (uses engine.Uses, err error) {
	c, err := parse(text, func(name string) (string, error) {
		uses.Params = append(uses.Params, name)
		return "null", nil
	})
	if err != nil {
		return uses, err
	}
	w := c.walk(func(name string) string {
		uses.Tables = append(uses.Tables, name)
		return name
	})
	uses.Volatile = w.volatile
	return uses, w.err
}

// Select implements [engine.Interpreter]. The query reads a table whose name holds the whole command.
func (*Engine) Select(p engine.Program) (string, error) {
	c, err := parse(p.Text, func(name string) (string, error) { return paramJSON(p.Params[name]) })
	if err != nil {
		return "", err
	}
	c.Columns = p.Columns
	for _, column := range c.Columns {
		if _, ok := typeNamed(column.Type); !ok && column.Type != "" {
			return "", fmt.Errorf("column %s: a field cannot be read as %s; declare a plain type, or JSON", column.Name, column.Type)
		}
	}
	w := c.walk(func(name string) string {
		quoted, isModel := p.Tables[name]
		if !isModel {
			return name
		}
		if table, ok := selected("SELECT * FROM " + quoted); ok {
			return table
		}
		return standIn
	})
	text, err := bson.MarshalExtJSON(c, true, false)
	return "SELECT * FROM " + dialect.Quote(commandPrefix+string(text)), cmp.Or(w.err, err)
}

// parse reads a model's text, in which param gives the JSON for each $name.
func parse(text string, param func(name string) (string, error)) (*command, error) {
	s, err := sqltree.NewStream(language, text)
	if err != nil {
		return nil, err
	}
	var plain []byte
	var starts []int // of each token, in plain
	for i, t := range s.Tokens {
		if t.Start > s.At(i-1).End {
			plain = append(plain, ' ')
		}
		if t.Kind == sqltree.TokenParam && !s.Is(i+1, ":") {
			if t.Text, err = param(sqltree.Fold(t.Value())); err != nil {
				return nil, fmt.Errorf("%s: %w", s.At(i).Text, err)
			}
		}
		starts = append(starts, len(plain))
		plain = append(plain, t.Text...)
	}
	var fields map[string]json.RawMessage
	err = json.Unmarshal(plain, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		after, _ := slices.BinarySearch(starts, int(syntax.Offset))
		return nil, &sqltree.Error{Offset: s.At(after - 1).Start, Message: fmt.Sprintf("%v: write JSON, with keys in double quotes, as in %s", err, shape)}
	}
	if err != nil || len(fields) != 2 || fields["aggregate"] == nil || fields["pipeline"] == nil {
		return nil, errors.New("a model on MongoDB must be " + shape + ", with no other key")
	}
	c := new(command)
	if err := bson.UnmarshalExtJSON(plain, false, c); err != nil {
		return nil, fmt.Errorf("%w: write %s", err, shape)
	}
	if c.Pipeline == nil {
		return nil, errors.New("the pipeline must be an array of stages")
	}
	return c, nil
}

func paramJSON(v any) (string, error) {
	if err := checkParam(reflect.ValueOf(v)); err != nil {
		return "", err
	}
	if list := reflect.ValueOf(v); list.Kind() == reflect.Slice && list.IsNil() {
		v = reflect.MakeSlice(list.Type(), 0, 0).Interface()
	}
	return extendedJSON(v, true)
}

// checkParam refuses the values that a pipeline would take for something else.
func checkParam(v reflect.Value) error {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return checkParam(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			if err := checkParam(v.Index(i)); err != nil {
				return err
			}
		}
	case reflect.String:
		if strings.HasPrefix(v.String(), "$") {
			return errors.New("text that starts with $ would be read as the name of a field")
		}
	case reflect.Int64:
		if v.Type() == reflect.TypeFor[time.Duration]() {
			return errors.New("a pipeline has no durations: pass a number of milliseconds")
		}
	case reflect.Struct:
		t, ok := reflect.TypeAssert[time.Time](v)
		if !ok {
			return fmt.Errorf("a pipeline cannot take a %s", v.Type())
		}
		return wholeMilliseconds(t)
	}
	return nil
}

// extendedJSON prints one value, where the driver prints only documents.
func extendedJSON(v any, canonical bool) (string, error) {
	text, err := bson.MarshalExtJSON(bson.D{{Key: "v", Value: v}}, canonical, false)
	return strings.TrimSuffix(strings.TrimPrefix(string(text), `{"v":`), "}"), err
}
