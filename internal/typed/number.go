package typed

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// numeral bounds the exponent, so that no value is costly to read.
var numeral = regexp.MustCompile(`^[-+]?(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][-+]?\d{1,3})?$`)

var (
	errRange    = errors.New("is out of its range")
	errNoNumber = errors.New("is not a number that it can hold")
)

// floatDigits is how many decimal digits a float is sure to have kept.
const floatDigits = 15

func (t *Type) number(v any, mode Mode) (Value, error) {
	var text string
	switch v := v.(type) {
	case json.Number:
		text = string(v)
	case int64:
		text = strconv.FormatInt(v, 10)
	case float64:
		if t.Kind == Float && (math.IsNaN(v) || math.IsInf(v, 0)) {
			return v, nil
		}
		if t.Kind != Float && rounded(v) {
			return nil, errors.New("is a float that may have lost digits: round it, or give it as text")
		}
		text = strconv.FormatFloat(v, 'g', -1, 64)
	case string:
		if mode == Strict && t.Kind != Decimal && (t.Kind == Float || t.bits < 64) {
			return nil, errKind
		}
		text = strings.TrimSpace(v)
	default:
		return nil, errKind
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && t.Kind == Integer && t.bits <= 64 && !t.unsigned {
		if shift := 64 - t.bits; n<<shift>>shift != n {
			return nil, errRange
		}
		return n, nil
	}
	switch {
	case !numeral.MatchString(text):
		return nil, errNoNumber
	case t.Kind == Float:
		return t.float(text)
	}
	return t.exact(text)
}

// rounded reports whether f may stand for a longer number than it prints as.
func rounded(f float64) bool {
	if f == math.Trunc(f) {
		return math.Abs(f) >= 1<<53
	}
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(f), 'e', -1, 64), "e")
	return len(mantissa)-len(".") > floatDigits
}

// float rounds a fraction, as any reader must, but not a whole number: that may be an identifier.
func (t *Type) float(text string) (Value, error) {
	f, err := strconv.ParseFloat(text, t.bits)
	if err != nil {
		return nil, errRange
	}
	if math.Abs(f) >= 1<<24 {
		if n, whole := new(big.Int).SetString(text, 10); whole && n.String() != strconv.FormatFloat(f, 'f', 0, 64) && n.String() != strconv.FormatFloat(f, 'f', -1, t.bits) {
			return nil, errors.New("is a whole number with more digits than that keeps")
		}
	}
	return f, nil
}

func (t *Type) exact(text string) (Value, error) {
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, errNoNumber
	}
	d, wide := t.arrow.(*arrow.Decimal128Type)
	if wide {
		r.Mul(r, new(big.Rat).SetInt(power(d.Scale)))
	}
	n := r.Num()
	switch {
	case !r.IsInt():
		return nil, errors.New("has more decimal places than that keeps")
	case wide && n.CmpAbs(power(d.Precision)) < 0:
		return decimal128.FromBigInt(n), nil
	case wide:
	case t.unsigned && n.Sign() >= 0 && n.BitLen() <= t.bits:
		return n.Uint64(), nil
	case !t.unsigned && n.IsInt64():
		return t.number(n.Int64(), Loose)
	}
	return nil, errRange
}

func power(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
