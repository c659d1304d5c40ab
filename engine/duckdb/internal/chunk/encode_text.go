package chunk

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	capi "github.com/duckdb/duckdb-go-bindings"
)

var blobEncoder = scalar("BLOB", capi.TypeBlob, func(v *vector, s span, arr arrow.Array) error {
	values := arr.(interface{ Value(int) []byte })
	for i := range s.n {
		b := values.Value(s.from + i)
		v.buffer.setText(at[text](v.data, s.to+i), unsafe.String(unsafe.SliceData(b), len(b)))
	}
	return nil
})

// spellings holds what the types that travel as text look like. DuckDB's cast
// would also take other text, and change it: '1.5' would be the BIGNUM 2.
var spellings = map[mark]*regexp.Regexp{
	markBit:    regexp.MustCompile(`^[01]+$`),
	markBigNum: regexp.MustCompile(`^-?(0|[1-9]\d*)$`),
	markTimeTZ: regexp.MustCompile(`^\d\d:\d\d:\d\d(\.\d{1,6})?[-+]\d\d(:\d\d){0,2}$`),
}

func encodeString(f arrow.Field) (encoder, error) {
	switch m := markOf(f); m {
	case markEnum:
		return encodeEnum(f)
	case markBit, markBigNum, markTimeTZ:
		e := castFromText(m, string(m), spellings[m].MatchString)
		e.unchecked = m == markTimeTZ
		return e, nil
	case markJSON:
		e := texts(string(m), utf8.ValidString, notText)
		e.unchecked = true
		return e, nil
	}
	e := texts("VARCHAR", utf8.ValidString, notText)
	oneByOne := e.write
	e.write = func(v *vector, s span, arr arrow.Array) error {
		if strs, ok := arr.(*array.String); ok && writeValidText(v, s, strs) {
			return nil
		}
		return oneByOne(v, s, arr)
	}
	return e, nil
}

// writeValidText checks neighbouring strings in one pass. It reports false if any is not UTF-8.
func writeValidText(v *vector, s span, strs *array.String) bool {
	offsets, data := strs.ValueOffsets()[s.from:s.from+s.n+1], strs.ValueBytes()
	all, base := unsafe.String(unsafe.SliceData(data), len(data)), strs.ValueOffset(0)
	if !utf8.ValidString(all[int(offsets[0])-base : int(offsets[s.n])-base]) {
		return false
	}
	for i := range s.n {
		value := all[int(offsets[i])-base : int(offsets[i+1])-base]
		if value != "" && !utf8.RuneStart(value[0]) {
			return false
		}
		v.buffer.setText(at[text](v.data, s.to+i), value)
	}
	return true
}

func notText(value string) error {
	return fmt.Errorf("%.40q is not UTF-8: make it a binary column", value)
}

func encodeEnum(f arrow.Field) (encoder, error) {
	var labels []string
	list, _ := f.Metadata.GetValue(labelsKey)
	if err := json.Unmarshal([]byte(list), &labels); err != nil {
		return encoder{}, fmt.Errorf("its %s metadata is not a JSON list of labels: %w", labelsKey, err)
	}
	known := make(map[string]bool, len(labels))
	for i, label := range labels {
		known[label] = true
		// A type takes bare strings only, which Dialect.Literal does not promise.
		labels[i] = "'" + strings.ReplaceAll(label, "'", "''") + "'"
	}
	return castFromText(markEnum, "ENUM("+strings.Join(labels, ", ")+")", func(s string) bool { return known[s] }), nil
}

func castFromText(m mark, sql string, valid func(string) bool) encoder {
	return texts(sql, valid, func(value string) error {
		return fmt.Errorf("%.40q is not a value of the %s that the field's metadata names: drop the metadata to store text", value, m)
	})
}

func texts(sql string, valid func(string) bool, refuse func(string) error) encoder {
	return scalar(sql, capi.TypeVarchar, func(v *vector, s span, arr arrow.Array) error {
		values := arr.(interface{ Value(int) string })
		for i := range s.n {
			value := values.Value(s.from + i)
			if !valid(value) {
				return refuse(value)
			}
			v.buffer.setText(at[text](v.data, s.to+i), value)
		}
		return nil
	})
}
