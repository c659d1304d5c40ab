package compile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// A model in a language that is not SQL is read by its engine. What that finds
// becomes a Summary, so the model has dependencies and guards like any other.

// interpreter returns the model's engine if that reads the dialect itself, or nil.
func (n *Node) interpreter(d sqltree.Dialect) engine.Interpreter {
	if in, ok := n.DB.(engine.Interpreter); ok && in.Language() == d {
		return in
	}
	return nil
}

func interpret(in engine.Interpreter, n *Node, text string) (*Query, error) {
	uses, err := in.Uses(text)
	if _, located := errors.AsType[*sqltree.Error](err); located {
		return nil, err
	}
	if err != nil {
		return nil, model.Invalid("%w", err)
	}
	canonical, err := sqltree.Canonical(in.Language(), text)
	if err != nil {
		return nil, err
	}
	q := &Query{Owner: n, Dialect: in.Language(), Analysis: &Analysis{
		Text:       sqltree.Text{SQL: text},
		Summary:    &sqltree.Summary{Kind: sqltree.KindSelect, Params: uses.Params, Volatile: uses.Volatile, Limit: -1},
		Code:       fingerprint.Strings(canonical, fmt.Sprintf("%q", n.shapingColumns())),
		ReadsOrder: true,
	}}
	for _, name := range uses.Tables {
		up := n.LookupName(name)
		if err := checkInterpretedInput(n, up, name); err != nil {
			return nil, err
		}
		q.Summary.Tables = append(q.Summary.Tables, sqltree.TableRef{Name: strings.Split(name, "."), Offset: strings.Index(text, `"`+name+`"`)})
		q.Refs = append(q.Refs, up)
	}
	return q, q.bindParams(uses.Params)
}

func checkInterpretedInput(n, up *Node, name string) error {
	if up == nil {
		return nil
	}
	spellings := []string{up.Name, up.Registered.Name, up.View.String(), sqltree.Fold(up.View.Flat())}
	if !slices.Contains(spellings, name) {
		return model.Invalid("%q may mean the model %s, or a table of the database's own: spell it as the model does, or rename the model", name, up.Name)
	}
	if _, filtered := n.TenantFilter(up); filtered {
		return model.Invalid("a %s model cannot pick a tenant's rows of %s: read it through a SQL model of the namespace", n.Dialect, up.Name)
	}
	if up.Engine == n.Engine && up.Is(materialize.OutputNone) {
		return model.Invalid("a %s model cannot inline %s: make that a view", n.Dialect, up.Name)
	}
	return nil
}

// shapingColumns returns the declared columns, which give types to a result that has none of its own.
func (n *Node) shapingColumns() []engine.Column {
	if n.Contract == def.ContractNone {
		return nil
	}
	return n.DeclaredColumns()
}

func renderInterpreted(in engine.Interpreter, q *Query, sources map[*Node]Source) (Rendered, error) {
	p := engine.Program{Text: q.Text.SQL, Tables: map[string]string{}, Params: map[string]any{}, Columns: q.Owner.shapingColumns()}
	for i, up := range q.Refs {
		if up != nil {
			p.Tables[strings.Join(q.Summary.Tables[i].Name, ".")] = sources[up].SQL
		}
	}
	for _, name := range q.Summary.Params {
		p.Params[name], _ = lookupParam(q.Owner.Bound, name)
	}
	sql, err := in.Select(p)
	if err != nil {
		return Rendered{}, q.Owner.Fail(model.Invalid("%w", err))
	}
	return Rendered{SQL: sql, query: q}, nil
}
