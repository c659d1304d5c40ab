package compile

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Query is SQL that belongs to a model, with its names resolved.
type Query struct {
	*Analysis
	Owner   *Node
	Dialect sqltree.Dialect
	// Refs has a model for each of Summary.Tables, or nil for an external
	// table. In a check, the owner stands for the table under test.
	Refs []*Node
	// Literals holds the params in use, by folded name.
	Literals map[string]string
}

// nowParam is the param through which a check reads the run's clock.
const nowParam = "__now"

// External returns the references that are neither a model nor a file.
func (q *Query) External() []sqltree.TableRef {
	var refs []sqltree.TableRef
	for i, n := range q.Refs {
		if n == nil && q.Summary.Tables[i].Path == "" {
			refs = append(refs, q.Summary.Tables[i])
		}
	}
	return refs
}

// Untracked says what the query reads, apart from models and files, that can
// change without our knowing. It is empty if there is nothing.
func (q *Query) Untracked() string {
	switch {
	case q.Summary == nil || q.Dialect != sqltree.DuckDB && !q.Dialect.Syntax().Backticks: // DuckDB's parser stood in
		return "its SQL is not analysed"
	case q.Summary.Volatile != "":
		return "it uses " + q.Summary.Volatile
	case len(q.Summary.Writes) > 0:
		return "it is a statement"
	case len(q.External()) > 0:
		return "it reads the external table " + strings.Join(q.External()[0].Name, ".")
	}
	for _, f := range q.Summary.Functions {
		// One that someone has defined in the database may read anything.
		if !q.Dialect.IsBuiltin(f) && !q.Owner.Unit.macros.stable[f] {
			return "it calls " + f + ", which is not known to be stable"
		}
	}
	return ""
}

// FailAt returns err as the owner's error, at a byte of the expanded text.
func (q *Query) FailAt(offset int, err error) *def.ModelError {
	if offset < 0 || q != q.Owner.Query {
		return q.Owner.Fail(err)
	}
	return q.Owner.FailAt(q.Text.Origin(offset), err)
}

var placeholderPattern = regexp.MustCompile(`@@@(\w+)`)

// fillPlaceholders replaces each @@@name outside quotes and comments by the first value that it has.
func fillPlaceholders(d sqltree.Dialect, sql string, values ...map[string]string) string {
	s, _ := sqltree.NewStream(d, sql) // the parser reports an unclosed quote
	var out strings.Builder
	done := 0
	for _, at := range placeholderPattern.FindAllStringSubmatchIndex(sql, -1) {
		if t := s.At(s.Index(at[0]+1) - 1); t.End <= at[0] || t.Kind == sqltree.TokenString || t.Kind == sqltree.TokenQuoted {
			continue
		}
		for _, known := range values {
			if value, ok := known[sql[at[2]:at[3]]]; ok {
				out.WriteString(sql[done:at[0]] + value)
				done = at[1]
				break
			}
		}
	}
	return out.String() + sql[done:]
}

// Body returns a model's query, with placeholders in place of their defaults.
func (c *Compiler) Body(ctx context.Context, n *Node, placeholders map[string]string) (*Query, error) {
	sql := n.SQL
	if len(n.Traits.Placeholders) > 0 {
		sql = fillPlaceholders(n.Dialect, sql, placeholders, n.Traits.Placeholders)
	}
	q, err := c.query(ctx, n, source{sql: sql, dialect: n.Dialect, transient: len(placeholders) > 0})
	if err == nil && q.Literals[nowParam] != "" {
		return nil, model.Invalid("$%s is for checks only: use now()", nowParam)
	}
	return q, err
}

// Select returns a check's or a probe's query, which is in the default dialect.
func (c *Compiler) Select(ctx context.Context, n *Node, sql string) (*Query, error) {
	q, err := c.query(ctx, n, source{sql: sql, dialect: sqltree.DuckDB})
	if err != nil {
		return nil, err
	}
	for i, ref := range q.Summary.Tables {
		if slices.Equal(ref.Name, []string{checks.This}) || q.Refs[i] == nil && slices.Contains(n.Unit.Candidates(ref.Name), n.Key) {
			q.Refs[i] = n
		}
	}
	return q, checkKind(q, false)
}

func (c *Compiler) query(ctx context.Context, n *Node, src source) (*Query, error) {
	if in := n.interpreter(src.dialect); in != nil {
		return interpret(in, n, src.sql)
	}
	src.macros, src.transient = n.Unit.macros, src.transient || len(n.Secrets) > 0
	src.engine = n.DB.Dialect()
	expanded, gathered, err := expandEach(src.dialect, src.sql)
	if err != nil {
		return nil, err
	}
	if src.sql = expanded; len(gathered) > 0 && n.Namespace != "" {
		return nil, model.Invalid("only a root model may use %s", model.EachNamespace)
	}
	a, err := c.analyse(ctx, src)
	if err != nil {
		return nil, err
	}
	q := &Query{Analysis: a, Owner: n, Dialect: src.dialect}
	if a.Summary == nil {
		return q, q.readUnparsed()
	}
	q.Refs = make([]*Node, len(a.Summary.Tables))
	for i, ref := range a.Summary.Tables {
		if q.Refs[i] = n.Lookup(ref.Name); q.Refs[i] == nil && ref.Path != "" {
			q.addFile(ref.Path)
		}
	}
	return q, q.bindParams(a.Summary.Params)
}

// addFile works on a copy, since the text may mean a model in another namespace.
func (q *Query) addFile(path string) {
	analysis, summary := *q.Analysis, *q.Summary
	summary.Files = slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(summary.Files), path))))
	analysis.Summary, q.Analysis = &summary, &analysis
}

func (q *Query) bindParams(names []string) (err error) {
	if len(names) > 0 {
		q.Literals = make(map[string]string, len(names))
	}
	for _, name := range names {
		v, ok := lookupParam(q.Owner.Bound, name)
		if !ok && name != nowParam {
			return model.Invalid("$%s has no value: set it in the Params of the model or its namespace", name)
		}
		if q.Literals[name], err = q.Dialect.Literal(v); err != nil {
			return model.Invalid("$%s: %w", name, err)
		}
	}
	return nil
}

func lookupParam(params map[string]any, folded string) (any, bool) {
	for name, v := range params {
		if sqltree.Fold(name) == folded {
			return v, true
		}
	}
	return nil, false
}

func checkKind(q *Query, statement bool) error {
	switch kind := q.Summary.Kind; {
	case !statement && kind != sqltree.KindSelect:
		return model.Invalid("the SQL must be one SELECT that only reads; to write elsewhere, use a delivery or a statement model")
	case statement && (kind == sqltree.KindOther || len(q.Summary.Writes) == 0):
		return model.Invalid("a statement model must be one INSERT, UPDATE, DELETE or MERGE")
	}
	for _, target := range q.Summary.Writes {
		if owned := q.Owner.Lookup(target.Name); owned != nil && owned.HasView() {
			return q.FailAt(target.Offset, model.Invalid("it writes to the model %s, whose rows only its own definition may change", owned.Name))
		}
	}
	return nil
}

// Reads returns the models whose rows the query reads.
func (q *Query) Reads() []*Node {
	if q.Summary == nil {
		return slices.DeleteFunc(slices.Clone(q.Owner.Parents), func(p *Node) bool { return !p.Readable() })
	}
	return distinct(slices.Clone(q.Refs))
}

// ReadsItself reports whether a model's SQL names its own published view.
func (n *Node) ReadsItself() bool {
	return n.Query != nil && slices.ContainsFunc(n.Query.External(), func(ref sqltree.TableRef) bool {
		return slices.Contains(n.Unit.Candidates(ref.Name), n.Key)
	})
}
