package translate

import "github.com/interlace-go/interlace/engine"

// kind is a family of types whose members translate alike. The numbers, and
// the points in time, are each in the order in which DuckDB widens them.
type kind int

const (
	unknownKind kind = iota // the columns would tell
	untypedKind             // a parameter: nothing will tell
	nullKind
	boolKind
	intKind
	decimalKind
	floatKind
	dateKind
	timestampKind
	instantKind // TIMESTAMP WITH TIME ZONE
	timeKind
	intervalKind
	textKind
	blobKind
	uuidKind
	otherKind // can be passed along and compared, and no more
)

func (k kind) String() string {
	return [...]string{
		"a value of unknown type", "a parameter", "NULL", "BOOLEAN", "an integer", "DECIMAL", "DOUBLE", "DATE", "TIMESTAMP",
		"TIMESTAMPTZ", "TIME", "INTERVAL", "VARCHAR", "BLOB", "UUID", "a value of this type",
	}[k]
}

func (k kind) known() bool    { return k > untypedKind }
func (k kind) numeric() bool  { return intKind <= k && k <= floatKind }
func (k kind) temporal() bool { return dateKind <= k && k <= instantKind }

// anyScale is the scale of a decimal whose values each have their own.
const anyScale = -1

// typ is as much of a type as translation needs.
type typ struct {
	kind kind
	// narrow marks an integer or a float of at most 32 bits.
	narrow           bool
	precision, scale int
	// collated marks text that does not compare byte by byte, and padded text that is filled with spaces.
	collated, padded bool
	// json and nested tell apart the types of otherKind.
	json, nested bool
}

var (
	boolType      = typ{kind: boolKind}
	intType       = typ{kind: intKind, narrow: true}
	bigintType    = typ{kind: intKind}
	realType      = typ{kind: floatKind, narrow: true}
	doubleType    = typ{kind: floatKind}
	textType      = typ{kind: textKind}
	dateType      = typ{kind: dateKind}
	timestampType = typ{kind: timestampKind}
	instantType   = typ{kind: instantKind}
)

var kinds = map[engine.Kind]kind{
	engine.KindBoolean: boolKind, engine.KindInteger: intKind, engine.KindDecimal: decimalKind, engine.KindFloat: floatKind,
	engine.KindDate: dateKind, engine.KindTimestamp: timestampKind, engine.KindTime: timeKind, engine.KindInterval: intervalKind,
	engine.KindText: textKind, engine.KindBlob: blobKind, engine.KindUUID: uuidKind,
}

// reduce keeps what translation needs of a type.
func reduce(t engine.Type) typ {
	k, ok := kinds[t.Kind]
	switch {
	case t.Kind == engine.KindEnum && t.Collated:
		return typ{kind: textKind, collated: true}
	case !ok, k == timeKind && t.Zoned, k == timestampKind && t.Scale > 6, t.Bits == 128 && t.Unsigned:
		return typ{kind: otherKind, json: t.Kind == engine.KindJSON, nested: len(t.Fields) > 0}
	case t.Zoned:
		return instantType
	case t.Bits == 128:
		return typ{kind: decimalKind, precision: 38}
	case k == intKind:
		return typ{kind: k, narrow: t.Bits < 32 || t.Bits == 32 && !t.Unsigned}
	case k == decimalKind && t.Precision == 0:
		return typ{kind: k, precision: 38, scale: anyScale}
	case k == decimalKind:
		return typ{kind: k, precision: t.Precision, scale: t.Scale}
	}
	return typ{kind: k, narrow: t.Bits == 32, collated: t.Collated, padded: t.Padded}
}

// columnType reads the type of a column on the target. original is the type that it was copied from, or "".
func (p *printer) columnType(name, original string) typ {
	if name == "" {
		return typ{}
	}
	t := p.dialect.ParseType(name)
	if p.Column != nil {
		t = p.Column(t)
	}
	t.Zoned = t.Zoned || t.Kind == engine.KindTimestamp && engine.ParseType(original).Zoned
	return reduce(t)
}

// writtenType reads a type in DuckDB's SQL.
func writtenType(name string) typ { return reduce(portable(engine.ParseType(name))) }

// portable returns the plain type that holds the values of one of DuckDB's.
func portable(t engine.Type) engine.Type {
	switch {
	case t.Kind == engine.KindList && t.Length == 0:
		return engine.Type{Kind: t.Kind, Fields: []engine.Field{{Type: portable(t.Fields[0].Type)}}}
	case t.Kind == engine.KindDecimal && len(t.Args) == 0:
		return engine.Type{Kind: t.Kind, Precision: 18, Scale: 3}
	case t.Kind == engine.KindText:
		return engine.Type{Kind: t.Kind}
	case t.Bits == 128 && !t.Unsigned:
		return engine.Type{Kind: engine.KindDecimal, Precision: 38}
	case t.Bits == 64 && t.Unsigned:
		return engine.Type{Kind: engine.KindDecimal, Precision: 20}
	case t.Bits < 64 && t.Unsigned:
		return engine.Type{Kind: t.Kind, Bits: max(32, 2*t.Bits)}
	case t.Kind == engine.KindTimestamp && t.Scale == 6, t.Kind == engine.KindDecimal, t.Kind == engine.KindInteger && !t.Unsigned:
		return t
	case t.Kind == engine.KindTimestamp, len(t.Args) > 0, len(t.Fields) > 0, t.Zoned, t.Unsigned:
		return engine.Type{} // such as TIMESTAMP(3), which rounds
	}
	return t
}

// spell returns the type's name in a CAST, or "" if the target lacks it.
func (p *printer) spell(t typ) string {
	full := engine.Type{Precision: t.precision, Scale: t.scale}
	if t.kind == instantKind {
		t.kind = timestampKind
		full.Zoned = true
	}
	for from, k := range kinds {
		if k == t.kind {
			full.Kind = from
		}
	}
	if t.kind == intKind || t.kind == floatKind {
		full.Bits = 64
	}
	if t.narrow {
		full.Bits = 32
	}
	return p.typeName(full)
}

func (p *printer) typeName(t engine.Type) string {
	if p.TypeName != nil {
		return p.TypeName(t)
	}
	return engine.StandardTypeName(t)
}

// hasIntervals reports whether the target can hold an interval as a value.
func (p *printer) hasIntervals() bool { return p.spell(typ{kind: intervalKind}) != "" }

// wider returns the type in which DuckDB compares or combines a and b.
func wider(a, b typ) typ {
	if a.kind > b.kind {
		a, b = b, a
	}
	switch {
	case !a.kind.known() && (b.kind.numeric() && b.kind != floatKind || b.kind.temporal() || b.kind <= nullKind):
		return a
	case a.kind == decimalKind && b.kind == decimalKind:
		b.scale = combineScales(a.scale, b.scale, max(a.scale, b.scale))
		b.precision = 38
	case b.kind == decimalKind:
		b.precision = 38
	case a.kind == b.kind:
		b.narrow = a.narrow && b.narrow
		b.padded = a.padded || b.padded
	case b.kind == textKind && a.kind > nullKind:
		return a
	}
	return b
}

func combineScales(a, b, combined int) int {
	if a == anyScale || b == anyScale {
		return anyScale
	}
	return combined
}
