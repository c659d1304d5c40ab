package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/duration"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// kind says what an argument may be and how it enters SQL.
type kind int

const (
	kindColumn  kind = iota // one column of the table
	kindColumns             // one or more
	kindField               // a column of another table
	kindTable
	kindValue // a number, text, time or duration
	kindValues
	kindText
	kindTexts // a list, or one text with commas
	kindPath
	kindRegex
	kindNumber
	kindAmount   // a number that is not negative
	kindFraction // a number from 0 to 1
	kindDuration
	kindOperator
	kindFlag
	kindType
	kindCondition
	kindQuery
)

type param struct {
	name     string
	kind     kind
	optional bool
}

func (p param) list() bool {
	return p.kind == kindColumns || p.kind == kindValues || p.kind == kindTexts
}

// foreign reports whether the argument can make a query read another table.
func (p param) foreign() bool {
	return p.kind == kindTable || p.kind == kindCondition || p.kind == kindQuery
}

// argument is a value that has been validated and made safe to put in a query.
type argument struct {
	sql    string
	text   string   // for messages
	items  []string // a list's members, or a column's name
	values []string // the SQL of each member, or of a single value
	number float64
}

type arguments map[string]argument

func (a arguments) has(name string) bool  { _, ok := a[name]; return ok }
func (a arguments) flag(name string) bool { return a[name].text == "true" }

var (
	numeral = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

	operators = map[string]string{"=": "=", "==": "=", "!=": "<>", "<>": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
)

func (p param) bind(v any) (argument, error) {
	if p.list() || p.kind == kindColumn {
		return p.bindList(v)
	}
	text, err := asText(v)
	if err != nil {
		return argument{}, err
	}
	a := argument{text: text}
	switch p.kind {
	case kindValue:
		a.sql, err = valueSQL(v, text)
		a.values = []string{a.sql}
	case kindNumber, kindAmount, kindFraction:
		return bindNumber(p.kind, text)
	case kindDuration:
		a.sql, err = durationSQL(v, text)
	case kindOperator:
		if a.sql = operators[text]; a.sql == "" {
			err = fmt.Errorf("%q is not one of =, !=, <, <=, > and >=", text)
		}
	case kindFlag:
		if a.sql = text; text != "true" && text != "false" {
			err = fmt.Errorf("%q is neither true nor false", text)
		}
	case kindField:
		a.sql, err = nameSQL(text)
	case kindTable:
		a.sql, err = tableSQL(text)
	case kindType:
		a.sql, err = typeSQL(text)
	case kindCondition, kindQuery:
		a.sql, err = fragment(text)
	case kindRegex:
		if _, err = regexp.Compile(text); err == nil {
			a.sql, err = sqltree.DuckDB.Literal(text)
		}
	default:
		a.sql, err = sqltree.DuckDB.Literal(text)
	}
	return a, err
}

func (p param) bindList(v any) (argument, error) {
	var a argument
	for _, item := range p.members(v) {
		text, err := asText(item)
		if err != nil {
			return a, err
		}
		var sql string
		switch p.kind {
		case kindValues:
			sql, err = valueSQL(item, text)
		case kindTexts:
			sql, err = sqltree.DuckDB.Literal(text)
		default:
			sql, err = nameSQL(text)
			text, _ = unquote(text, `"`)
		}
		if err != nil {
			return a, err
		}
		a.items, a.values = append(a.items, text), append(a.values, sql)
	}
	switch {
	case len(a.values) == 0:
		return a, errors.New("the list is empty")
	case len(a.values) > 1 && p.kind == kindColumn:
		return a, errors.New("the rule takes one column: write a check for each")
	}
	a.sql, a.text = strings.Join(a.values, ", "), strings.Join(a.items, ", ")
	return a, nil
}

// members leaves out nil, since NOT IN (NULL) could never fail.
func (p param) members(v any) []any {
	var items []any
	list := reflect.ValueOf(v)
	switch {
	case list.Kind() == reflect.Slice:
		for i := range list.Len() {
			if item := list.Index(i).Interface(); item != nil {
				items = append(items, item)
			}
		}
	case list.Kind() == reflect.String && (p.kind == kindTexts || p.kind == kindColumns):
		parts := strings.Split(list.String(), ",")
		if outside, ok := splitOutside(list.String(), ','); ok && p.kind == kindColumns {
			parts = outside
		}
		for _, part := range parts {
			items = append(items, strings.TrimSpace(part))
		}
	default:
		items = []any{v}
	}
	return items
}

func asText(v any) (string, error) {
	switch v := v.(type) {
	case time.Time:
		return v.UTC().Format(timeLayout), nil
	case time.Duration:
		return v.String(), nil
	}
	switch r := reflect.ValueOf(v); {
	case r.Kind() == reflect.String:
		return r.String(), nil
	case r.Kind() == reflect.Bool:
		return strconv.FormatBool(r.Bool()), nil
	case r.CanInt():
		return strconv.FormatInt(r.Int(), 10), nil
	case r.CanUint():
		return strconv.FormatUint(r.Uint(), 10), nil
	case r.CanFloat():
		return formatFloat(r.Float(), r.Type().Bits()), nil
	}
	return "", fmt.Errorf("%v is not a single text, number, time or duration", v)
}

func formatFloat(f float64, bits int) string {
	if size := math.Abs(f); size >= 1e18 || (size < 1e-9 && f != 0) {
		return strconv.FormatFloat(f, 'e', -1, bits)
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

// valueSQL writes numbers as bare numerals, which take the type of the column:
// as a DOUBLE, 0.1 would differ from the 0.1 in a FLOAT column.
func valueSQL(v any, text string) (string, error) {
	_, bare := v.(word)
	_, spelt := v.(json.Number)
	switch {
	case numeral.MatchString(text) && (bare || spelt || reflect.ValueOf(v).Kind() != reflect.String):
		return text, nil
	case bare:
		if d, err := duration.Parse(text); err == nil {
			return sqltree.DuckDB.Literal(d)
		}
	}
	return sqltree.DuckDB.Literal(v)
}

func bindNumber(k kind, text string) (argument, error) {
	if k == kindAmount {
		text = strings.TrimSuffix(text, "%")
	}
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !numeral.MatchString(text):
		return argument{}, fmt.Errorf("%q is not a number", text)
	case k == kindAmount && n < 0:
		return argument{}, fmt.Errorf("%s is negative", text)
	case k == kindFraction && (n < 0 || n > 1):
		return argument{}, fmt.Errorf("%s is not between 0 and 1", text)
	}
	return argument{sql: text, text: text, number: n}, nil
}

func durationSQL(v any, text string) (string, error) {
	d, ok := v.(time.Duration)
	if !ok || d < 0 {
		var err error
		if d, err = duration.Parse(text); err != nil {
			return "", err
		}
	}
	return sqltree.DuckDB.Literal(d)
}
