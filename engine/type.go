package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Kind is a family of types.
type Kind int

// The kinds.
const (
	// KindOther is a type that is not known here, or a name that cannot be read.
	KindOther Kind = iota
	// KindNull is the type of a bare NULL.
	KindNull
	KindBoolean
	KindInteger
	KindDecimal
	KindFloat
	KindText
	KindEnum
	KindJSON
	KindBlob
	KindUUID
	KindDate
	KindTime
	KindTimestamp
	KindInterval
	KindList
	KindStruct
	KindMap
	KindUnion
)

// Type is what a type's name says about its values.
type Type struct {
	Kind Kind
	// Name is in lower case, without arguments or attributes, such as
	// "character varying". It is empty for x[], and if the text is not a type's name.
	Name string
	// Args are the numbers in parentheses, as written.
	Args []int
	// Bits is the width of an integer or a float.
	Bits     int
	Unsigned bool
	// Precision counts a decimal's digits. Zero means that each value has its own precision and scale.
	Precision int
	// Scale counts the digits after a decimal's point, or after the second.
	Scale int
	// Length is the most characters or bytes, or the size of a fixed list. Zero means no limit.
	Length int
	// Zoned is true of a time or timestamp with a time zone.
	Zoned bool
	// Padded is true of text that is filled up with spaces to its Length.
	Padded bool
	// Collated is true of text that does not compare byte by byte, as far as its type tells.
	Collated bool
	// Collation is the name after COLLATE, in lower case.
	Collation string
	// Fields are a list's element, a map's key and value, or the members of a struct or union.
	Fields []Field
	// Labels are an enum's.
	Labels []string
}

// Field is a part of a nested type. Only a member has a name.
type Field struct {
	Name string
	Type Type
	// Spelling is the field's type as it was written.
	Spelling string
}

// Numeric reports whether t is an integer, a decimal or a float.
func (t Type) Numeric() bool { return KindInteger <= t.Kind && t.Kind <= KindFloat }

// Contains reports whether match holds for t, or for a type nested in it.
func (t Type) Contains(match func(Type) bool) bool {
	return match(t) || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Contains(match) })
}

// ParseType reads a type's name, in the words that SQL engines share. For a
// column of an engine, [Dialect.ParseType] also knows that engine's exceptions.
func ParseType(name string) Type {
	if t, ok := typeNames[sqltree.Fold(name)]; ok {
		return t
	}
	tokens, err := sqltree.Lex(sqltree.DuckDB, name)
	r := typeReader{text: name, tokens: tokens}
	if t := r.read(0); err == nil && !r.failed && len(r.tokens) == 0 {
		return t
	}
	return Type{}
}

// ParseType reads a type as Describe spells it.
func (d *Dialect) ParseType(name string) Type { return d.refine(ParseType(name)) }

func (d *Dialect) refine(t Type) Type {
	if d.Types.Refine == nil {
		return t
	}
	for i := range t.Fields {
		t.Fields[i].Type = d.refine(t.Fields[i].Type)
	}
	return d.Types.Refine(t)
}

var typeNames = func() map[string]Type {
	byName := map[string]Type{}
	for names, t := range map[string]Type{
		"null,unknown":                  {Kind: KindNull},
		"boolean,bool,logical":          {Kind: KindBoolean},
		"tinyint,int1":                  {Kind: KindInteger, Bits: 8},
		"smallint,int2,int16,short":     {Kind: KindInteger, Bits: 16},
		"mediumint":                     {Kind: KindInteger, Bits: 24},
		"integer,int,int4,int32,signed": {Kind: KindInteger, Bits: 32},
		"bigint,int8,int64,long":        {Kind: KindInteger, Bits: 64},
		"hugeint,int128":                {Kind: KindInteger, Bits: 128},
		"utinyint,uint8":                {Kind: KindInteger, Bits: 8, Unsigned: true},
		"usmallint,uint16":              {Kind: KindInteger, Bits: 16, Unsigned: true},
		"uinteger,uint32":               {Kind: KindInteger, Bits: 32, Unsigned: true},
		"ubigint,uint64":                {Kind: KindInteger, Bits: 64, Unsigned: true},
		"uhugeint,uint128":              {Kind: KindInteger, Bits: 128, Unsigned: true},
		"decimal,numeric,dec":           {Kind: KindDecimal},
		"real,float,float4":             {Kind: KindFloat, Bits: 32},

		"double,double precision,float8,float64":         {Kind: KindFloat, Bits: 64},
		"varchar,character varying,nvarchar,text,string": {Kind: KindText},
		"tinytext,mediumtext,longtext":                   {Kind: KindText},
		"char,character,bpchar":                          {Kind: KindText, Padded: true},
		"blob,bytea,bytes,binary,varbinary":              {Kind: KindBlob},
		"tinyblob,mediumblob,longblob":                   {Kind: KindBlob},

		"enum":       {Kind: KindEnum},
		"json,jsonb": {Kind: KindJSON},
		"uuid":       {Kind: KindUUID},
		"date":       {Kind: KindDate},
		"interval":   {Kind: KindInterval},

		"time,time without time zone":          {Kind: KindTime, Scale: 6},
		"timetz,time with time zone":           {Kind: KindTime, Scale: 6, Zoned: true},
		"timestamp_s":                          {Kind: KindTimestamp},
		"timestamp_ms":                         {Kind: KindTimestamp, Scale: 3},
		"timestamp_ns":                         {Kind: KindTimestamp, Scale: 9},
		"timestamptz,timestamp with time zone": {Kind: KindTimestamp, Scale: 6, Zoned: true},

		"timestamp,timestamp without time zone,timestamp_us,datetime": {Kind: KindTimestamp, Scale: 6},
	} {
		for name := range strings.SplitSeq(names, ",") {
			t.Name = name
			byName[name] = t
		}
	}
	return byName
}()

var nestedKinds = map[string]Kind{"array": KindList, "struct": KindStruct, "row": KindStruct, "map": KindMap, "union": KindUnion}

// maxTypeDepth keeps a type's name from exhausting the stack.
const maxTypeDepth = 200

// typeReader reads words, one list of arguments among them, attributes, and any brackets after that.
type typeReader struct {
	text   string
	tokens []sqltree.Token
	failed bool
}

func (r *typeReader) peek(i int) sqltree.Token {
	if i < len(r.tokens) {
		return r.tokens[i]
	}
	return sqltree.Token{}
}

func (r *typeReader) next() sqltree.Token {
	t := r.peek(0)
	r.tokens = r.tokens[min(1, len(r.tokens)):]
	return t
}

// offset returns where the next token starts.
func (r *typeReader) offset() int {
	if len(r.tokens) == 0 {
		return len(r.text)
	}
	return r.tokens[0].Start
}

func (r *typeReader) since(start int) string { return strings.TrimSpace(r.text[start:r.offset()]) }

func (r *typeReader) take(text string) bool {
	found := r.peek(0).Is(text)
	if found {
		r.next()
	}
	return found
}

func (r *typeReader) expect(ok bool) { r.failed = r.failed || !ok }

func (r *typeReader) atName(i int) bool {
	return r.peek(i).Kind == sqltree.TokenWord || r.peek(i).Kind == sqltree.TokenQuoted
}

func (r *typeReader) number() int {
	n, err := strconv.Atoi(r.next().Text)
	r.expect(err == nil)
	return n
}

// qualified reads a name of one or more parts.
func (r *typeReader) qualified() string {
	name := r.next().Value()
	for r.take(".") {
		name += "." + r.next().Value()
	}
	return sqltree.Fold(name)
}

func (r *typeReader) read(depth int) Type {
	var written Type
	var words []string
	start := r.offset()
	r.expect(r.atName(0) && depth < maxTypeDepth)
	for hasArguments := false; !r.failed; {
		switch {
		case !hasArguments && r.take("("):
			hasArguments = true
			r.arguments(&written, nestedKinds[strings.Join(words, " ")], depth)
		case r.take("unsigned"), r.take("zerofill"):
			written.Unsigned = true
		case r.take("collate"):
			written.Collation = r.qualified()
		case r.peek(0).Is("character") && r.peek(1).Is("set"):
			r.tokens = r.tokens[2:]
			r.next()
		case r.atName(0):
			words = append(words, r.qualified())
		default:
			written.Name = strings.Join(words, " ")
			return r.lists(classify(written), start, depth)
		}
	}
	return Type{}
}

func (r *typeReader) arguments(t *Type, nested Kind, depth int) {
	for more := true; more && !r.failed; more = r.take(",") {
		switch r.peek(0).Kind {
		case sqltree.TokenNumber:
			t.Args = append(t.Args, r.number())
		case sqltree.TokenString:
			t.Labels = append(t.Labels, r.next().Value())
		default:
			var f Field
			if (nested == KindStruct || nested == KindUnion) && r.atMember() {
				f.Name = r.next().Value()
			}
			start := r.offset()
			f.Type = r.read(depth + 1)
			f.Spelling = r.since(start)
			t.Fields = append(t.Fields, f)
		}
	}
	r.expect(r.take(")"))
}

// atMember tells a member's name from the first word of a type that has no name before it.
func (r *typeReader) atMember() bool {
	second := r.peek(1)
	return r.atName(0) && r.atName(1) && !second.Is("with") && !second.Is("without") && !second.Is("precision")
}

func (r *typeReader) lists(t Type, start, depth int) Type {
	for ; !r.failed && r.peek(0).Is("["); depth++ {
		t = Type{Kind: KindList, Fields: []Field{{Type: t, Spelling: r.since(start)}}}
		r.next()
		if !r.take("]") {
			t.Length = r.number()
			r.expect(t.Length > 0 && r.take("]"))
		}
		r.expect(depth < maxTypeDepth)
	}
	return t
}

// classify completes what was written with what its name means.
func classify(written Type) Type {
	t := typeNames[written.Name]
	t.Name = written.Name
	t.Args = written.Args
	t.Fields = written.Fields
	t.Labels = written.Labels
	t.Unsigned = t.Unsigned || written.Unsigned
	t.Collation = written.Collation
	t.Collated = t.Collation != ""

	kind, parts := nestedKinds[t.Name], len(t.Fields)
	switch {
	case kind == KindList && parts == 1, kind == KindMap && parts == 2, (kind == KindStruct || kind == KindUnion) && parts > 0:
		t.Kind = kind
	case parts > 0, len(t.Args) > 2, len(t.Labels) > 0 && t.Kind != KindEnum:
		t.Kind = KindOther
	case len(t.Args) == 0:
	case t.Kind == KindDecimal:
		t.Precision = t.Args[0]
		if len(t.Args) == 2 {
			t.Scale = t.Args[1]
		}
	case t.Kind == KindText, t.Kind == KindBlob:
		t.Length = t.Args[0]
	case t.Kind == KindTime, t.Kind == KindTimestamp:
		t.Scale = t.Args[0]
	}
	return t
}
