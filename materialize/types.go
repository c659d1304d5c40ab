package materialize

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// family groups the types between which values can be widened.
type family int

const (
	familyOther family = iota
	familyNull
	familyBoolean
	familyInteger
	familyDecimal
	familyFloat
	familyText
	familyTime
)

const (
	unlimited = math.MaxInt32
	// maxDecimal is the most digits in a DECIMAL that every engine allows.
	maxDecimal = 38
)

// dataType is what a type's name, on any engine, says about its values.
type dataType struct {
	family family
	// size counts an integer's or a float's significant bits, a decimal's
	// digits before the point, or a text's characters.
	size int
	// scale counts digits after the point or the second. A date's is -1.
	scale    int
	unsigned bool
	zoned    bool
}

var knownTypes = func() map[string]dataType {
	known := map[string]dataType{}
	for names, t := range map[string]dataType{
		`"null",null,unknown`:                   {family: familyNull},
		"boolean,bool":                          {family: familyBoolean},
		"tinyint":                               {family: familyInteger, size: 7},
		"smallint,int2":                         {family: familyInteger, size: 15},
		"mediumint":                             {family: familyInteger, size: 23},
		"integer,int,int4":                      {family: familyInteger, size: 31},
		"bigint,int8":                           {family: familyInteger, size: 63},
		"hugeint":                               {family: familyInteger, size: 127},
		"decimal,numeric":                       {family: familyDecimal, size: unlimited, scale: unlimited},
		"float,real,float4":                     {family: familyFloat, size: 24},
		"double,double precision,float8":        {family: familyFloat, size: 53},
		"varchar,character varying,longtext":    {family: familyText, size: unlimited},
		"text,mediumtext":                       {family: familyText, size: unlimited},
		"date":                                  {family: familyTime, scale: -1},
		"timestamp_s,datetime":                  {family: familyTime},
		"timestamp_ms":                          {family: familyTime, scale: 3},
		"timestamp,timestamp without time zone": {family: familyTime, scale: 6},
		"timestamp_ns":                          {family: familyTime, scale: 9},
		"timestamptz,timestamp with time zone":  {family: familyTime, scale: 6, zoned: true},
	} {
		for name := range strings.SplitSeq(names, ",") {
			known[name] = t
			if t.family == familyInteger {
				unsigned := dataType{family: familyInteger, size: t.size + 1, unsigned: true}
				known["u"+name], known[name+" unsigned"] = unsigned, unsigned
			}
		}
	}
	return known
}()

var typeArguments = regexp.MustCompile(`\((\d+)(?:, ?(\d+))?\)`)

func parseType(name string) dataType {
	if name == "timestamp" {
		// Only MySQL spells it so, and means whole seconds.
		name = "datetime"
	}
	name, _, _ = strings.Cut(strings.ToLower(name), " collate ")
	if t, ok := knownTypes[name]; ok {
		return t
	}
	args := typeArguments.FindStringSubmatch(name)
	if args == nil {
		return dataType{}
	}
	first, err1 := strconv.Atoi(args[1])
	second, err2 := strconv.Atoi(cmp.Or(args[2], "0"))
	if err1 != nil || err2 != nil {
		return dataType{}
	}
	t := knownTypes[strings.Replace(name, args[0], "", 1)]
	switch t.family {
	case familyDecimal:
		t.size, t.scale = first-second, second
	case familyText:
		t.size = first
	case familyTime:
		t.scale = first
	}
	return t
}

func (t dataType) numeric() bool { return familyInteger <= t.family && t.family <= familyFloat }

// comparesExactly is true if values that are equal cannot be told apart.
func (t dataType) comparesExactly() bool {
	return t.family != familyOther && t.family != familyText && t.scale != unlimited
}

// digits counts those before the point of an integer or a decimal.
func (t dataType) digits() int {
	if t.family == familyInteger {
		return int(float64(t.size)*math.Log10(2)) + 1
	}
	return t.size
}

// holds is true if every value of type narrow is also one of type wide.
func holds(wide, narrow string) bool {
	w, n := parseType(wide), parseType(narrow)
	switch {
	case wide == narrow || n.family == familyNull:
		return true
	case w.family == familyOther || n.family == familyOther:
		return false
	}
	switch w.family {
	case familyInteger:
		return n.family == familyInteger && w.size >= n.size && (n.unsigned || !w.unsigned)
	case familyDecimal:
		return (n.family == familyInteger || n.family == familyDecimal) && w.size >= n.digits() && w.scale >= n.scale
	case familyFloat:
		return (n.family == familyInteger || n.family == familyFloat) && w.size >= n.size
	case familyText:
		return w.size == unlimited || n.family == familyText && w.size >= n.size
	case familyTime:
		return n.family == familyTime && w.scale >= n.scale && (w.zoned || !n.zoned)
	}
	return w == n
}

// widen returns the type that a column of the old type should have to take
// values of the fresh one. It may hold neither in full, so the data must be
// asked. spelled is false if the engine may spell the result differently.
func widen(d *engine.Dialect, old, fresh string) (typ string, spelled bool) {
	o, f := parseType(old), parseType(fresh)
	numbers := o.numeric() && f.numeric()
	switch {
	case holds(old, fresh):
		return old, true
	case holds(fresh, old) && (numbers || o.family == f.family || o.family == familyNull):
		return fresh, true
	case !numbers:
		return old, true
	case o.family == familyFloat || f.family == familyFloat:
		return d.Types.OrStandard().Double, true
	}
	scale := min(max(o.scale, f.scale), maxDecimal)
	digits := min(max(o.digits(), f.digits()), maxDecimal-scale)
	if o.family == familyDecimal && o.size == digits && o.scale == scale {
		return old, true
	}
	return fmt.Sprintf("DECIMAL(%d,%d)", digits+scale, scale), false
}

// needTime refuses columns whose values cannot be points in time. Text may be.
func needTime(columns []engine.Column, wanted ...string) error {
	picked, err := pick(columns, wanted...)
	for _, c := range picked {
		if t := parseType(c.Type); t.numeric() || t.family == familyBoolean {
			return fmt.Errorf("column %q is %s, but the strategy needs a time: cast it to a date or a timestamp", c.Name, c.Type)
		}
	}
	return err
}
