package relation

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
)

// field is a struct field that stands for a column.
type field struct {
	goName string
	column string
	tagged bool   // the column's name came from a tag
	option string // what follows the name in the tag
	index  []int
	typ    reflect.Type
}

// Columns returns the names of the columns that a struct's fields stand for.
func Columns[T any]() ([]string, error) {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.column
	}
	return names, nil
}

// fieldsOf lists a struct's exported fields, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) ([]field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("a row must be a struct, not %v", t)
	}
	var fields []field
	for i := range t.NumField() {
		sf := t.Field(i)
		tag, ok := sf.Tag.Lookup("arrow")
		if !ok {
			tag = sf.Tag.Get("db")
		}
		name, option, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case sf.Anonymous && tag == "" && sf.Type.Kind() == reflect.Struct && !isValue(sf.Type):
			embedded, err := fieldsOf(sf.Type)
			if err != nil {
				return nil, err
			}
			for _, f := range embedded {
				f.index = append([]int{i}, f.index...)
				fields = append(fields, f)
			}
		case sf.IsExported():
			f := field{goName: sf.Name, column: name, tagged: name != "", option: option, index: []int{i}, typ: sf.Type}
			if !f.tagged {
				f.column = snakeCase(sf.Name)
			}
			fields = append(fields, f)
		}
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%v has no exported fields", t)
	}
	return fields, nil
}

// isValue reports whether a struct is one value, rather than a set of fields.
func isValue(t reflect.Type) bool {
	return t == timeType || t == bigIntType || t == bigRatType || isNullWrapper(t) || reflect.PointerTo(t).Implements(scannerType)
}

// isNullWrapper recognises sql.Null[T], sql.NullString and their kin: a value, then Valid.
func isNullWrapper(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

// find returns the index of the field's column: the one with its name, or
// else the one that differs only in case or, without a tag, in underscores.
func (f field) find(columns []arrow.Field) (int, error) {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	bare := func(s string) string { return strings.ReplaceAll(s, "_", "") }
	for _, same := range []func(string) bool{
		func(name string) bool { return name == f.column },
		func(name string) bool { return strings.EqualFold(name, f.column) },
		func(name string) bool { return !f.tagged && strings.EqualFold(bare(name), bare(f.column)) },
	} {
		found := -1
		for i, name := range names {
			if same(name) && found >= 0 {
				return 0, fmt.Errorf("field %s matches both %q and %q: rename one, or tag the field", f.goName, names[found], name)
			} else if same(name) {
				found = i
			}
		}
		if found >= 0 {
			return found, nil
		}
	}
	return 0, fmt.Errorf("no column %q for field %s among %s: name it with a tag, or skip it with `arrow:\"-\"`",
		f.column, f.goName, strings.Join(names, ", "))
}

// snakeCase gives order_id for OrderID, http_status for HTTPStatus and user_ids for UserIDs.
func snakeCase(name string) string {
	runes := []rune(name)
	lower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	var b strings.Builder
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			plural := lower(i+1) && runes[i+1] == 's' && !lower(i+2)
			if !unicode.IsUpper(runes[i-1]) || lower(i+1) && !plural {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
