package source

import (
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/typed"
)

func checkType(name string) error {
	if _, err := typed.Parse(name); err != nil {
		return err
	}
	switch engine.ParseType(name).Kind {
	case engine.KindBoolean, engine.KindInteger, engine.KindDecimal, engine.KindFloat, engine.KindText,
		engine.KindBlob, engine.KindUUID, engine.KindDate, engine.KindTime, engine.KindTimestamp:
		return nil
	default:
		return fmt.Errorf("a source cannot give the type %s: give it as VARCHAR, and cast it in a model", name)
	}
}

// encode returns a value as the buffer keeps it. Its errors never show the value.
func encode(v any, t engine.Type, inKey bool, op operation) (any, error) {
	_, same := v.(unchanged)
	switch {
	case same && (inKey || op != opUpdate):
		return nil, errors.New("only an Update can leave a value unchanged, and only outside the key")
	case same:
		return true, nil
	case v == nil && inKey:
		return nil, errors.New("a key cannot be NULL")
	case v == nil:
		return nil, nil
	}
	text, err := asText(v, t)
	switch {
	case err != nil:
		return nil, err
	case t.Kind == engine.KindBlob:
		return hex.EncodeToString([]byte(text)), nil
	case !utf8.ValidString(text):
		return nil, errors.New("a value is not UTF-8")
	case (t.Kind == engine.KindInteger || t.Kind == engine.KindDecimal) && !fitsExactly(text, t):
		return nil, errors.New("a value does not fit the type without loss: have the source give the column another type")
	case inKey:
		return canonical(text, t)
	}
	return text, nil
}

func asText(v any, t engine.Type) (string, error) {
	if text, ok := v.(string); ok {
		return text, nil
	}
	switch r := reflect.ValueOf(v); {
	case r.Type() == reflect.TypeFor[time.Time]():
		return timeText(v.(time.Time), t)
	case r.Kind() == reflect.String:
		return r.String(), nil
	case r.Kind() == reflect.Slice && r.Type().Elem().Kind() == reflect.Uint8:
		return string(r.Bytes()), nil
	case r.Kind() == reflect.Bool:
		return strconv.FormatBool(r.Bool()), nil
	case r.CanInt():
		return strconv.FormatInt(r.Int(), 10), nil
	case r.CanUint():
		return strconv.FormatUint(r.Uint(), 10), nil
	case r.CanFloat():
		return strconv.FormatFloat(r.Float(), 'f', -1, r.Type().Bits()), nil
	}
	return "", fmt.Errorf("a %T is not a value that a source can give", v)
}

func timeText(v time.Time, t engine.Type) (string, error) {
	switch {
	case t.Kind == engine.KindDate && v.Hour()+v.Minute()+v.Second()+v.Nanosecond() == 0:
		return v.Format(time.DateOnly), nil
	case t.Kind == engine.KindTimestamp && !t.Zoned:
		return v.UTC().Format("2006-01-02 15:04:05.999999999"), nil
	case t.Kind == engine.KindTimestamp, t.Kind == engine.KindText:
		return v.UTC().Format(time.RFC3339Nano), nil
	}
	return "", errors.New("a time.Time needs a timestamp column, or a date one if it is a midnight")
}

// fitsExactly reports whether text is a plain number that an integer or decimal type holds.
func fitsExactly(text string, t engine.Type) bool {
	if t.Kind == engine.KindInteger && t.Bits <= 64 {
		var err error
		if t.Unsigned {
			_, err = strconv.ParseUint(text, 10, t.Bits)
		} else {
			_, err = strconv.ParseInt(text, 10, t.Bits)
		}
		return err == nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	digits := whole + fraction
	return digits != "" && strings.Trim(digits, "0123456789") == "" && len(strings.TrimRight(fraction, "0")) <= t.Scale &&
		(t.Precision == 0 || len(strings.TrimLeft(whole, "0")) <= t.Precision-t.Scale)
}
