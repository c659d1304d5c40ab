package kit

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Draft is one definition while it is read. The faults in its Reader are its own.
type Draft struct {
	node.Reader
	Project *Project
	Model   interlace.Model
	// Label is the name by which typed references know it.
	Label string
	// Header is the file's own, and Options the same with defaults and variables applied.
	Header, Options *node.Node
	Body            sqltext.Source
	Disabled        bool
	// Build completes Model, once every draft has its name.
	Build func()
	// Secrets are the environment's values that it has used.
	Secrets []Secret
	Session Session
	// Diff says how to compare its rows.
	Diff interlace.DiffRules
}

// Pos is where the definition starts.
func (d *Draft) Pos() node.Pos { return node.Pos{File: d.Model.File, Line: d.Model.Line} }

// Failed reports whether it has a fault.
func (d *Draft) Failed() bool { return len(d.Errors) > 0 }

// Finish returns the model, or a placeholder that carries its faults.
func (d *Draft) Finish() interlace.Model {
	var secrets []string
	for _, s := range slices.Concat(d.Secrets, d.Project.Macros.secrets) {
		if s.Value != "" {
			secrets = append(secrets, s.Value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	m := d.Model
	m.Secrets = append(slices.Compact(secrets), m.Secrets...)
	if len(d.Errors) == 0 {
		return m
	}
	slices.SortStableFunc(d.Errors, func(a, b *node.Error) int { return a.Line - b.Line })
	first := d.Errors[0]
	errs := []error{first.Err}
	for _, e := range d.Errors[1:] {
		errs = append(errs, e)
	}
	hider := model.Def{Model: m}
	return interlace.Model{Name: m.Name, File: first.File, Line: first.Line, Err: Invalid(hider.Fail(errors.Join(errs...)).Err)}
}

// Source returns a setting's text as SQL.
func (d *Draft) Source(n *node.Node) sqltext.Source {
	if n == nil {
		return sqltext.Source{}
	}
	return sqltext.Source{Text: d.Text(n), At: n.Pos}
}

// Literal returns a value as SQL.
func (d *Draft) Literal(v any) string {
	if n, long := v.(json.Number); long && node.ScalarKind(n.String()) == node.Number {
		return "(" + n.String() + ")"
	}
	sql, err := sqltree.DuckDB.Literal(v)
	d.OK(d.Pos(), err)
	return sql
}

// TypeName reads the name of a type.
func (d *Draft) TypeName(n *node.Node) string {
	if n.Is(node.Call) {
		d.Fail(n.Pos, `quote a type that has brackets, as in "DECIMAL(9,2)"`)
		return ""
	}
	typ := d.Text(n)
	if n != nil && !d.OK(n.Pos, sqltext.CheckType(typ)) {
		return ""
	}
	return typ
}

// SchemaPolicy reads on_schema_change.
func (d *Draft) SchemaPolicy(absent materialize.SchemaPolicy) materialize.SchemaPolicy {
	policy, given := map[string]materialize.SchemaPolicy{
		"append_new_columns": materialize.SchemaAppend, "sync_all_columns": materialize.SchemaSync,
		"ignore": materialize.SchemaIgnore, "fail": materialize.SchemaFail,
	}[d.Choice(d.Options.Get("on_schema_change"), "", "append_new_columns", "sync_all_columns", "ignore", "fail")]
	if !given {
		return absent
	}
	return policy
}

// TenancyKeys are the options that ReadTenancy reads.
var TenancyKeys = []string{"tenant_key", "shared"}

// ReadTenancy reads which of the model's rows a namespace may see.
func (d *Draft) ReadTenancy() {
	d.Model.TenantKey = d.Text(d.Options.Get("tenant_key"))
	d.Model.Shared = d.Bool(d.Options.Get("shared"), false)
}

// CanWrap reports whether the query can go inside one of ours, and records why not.
func (d *Draft) CanWrap(at node.Pos, what string) bool {
	switch {
	case d.Model.Dialect != sqltree.DuckDB:
		d.Fail(at, "%s needs the default dialect: do it in the query", what)
	case len(sqltext.Split(d.Model.SQL, ";")) > 1:
		d.Fail(d.Body.At, "a model is exactly one statement")
	default:
		return true
	}
	return false
}

// TypedCalls are the functions by which a MODEL file names other things.
var TypedCalls = []string{"__udf", "__ref", "__seed", "__source"}

// RefuseForeignCalls explains calls that belong to another kind of model.
func (d *Draft) RefuseForeignCalls() {
	sqltext.Calls(d.Body, TypedCalls, func(call, _ string, at node.Pos) string {
		d.Fail(at, "%s needs a MODEL (...); header: add one, or write the plain name", call)
		return ""
	})
	if name, at := sqltext.TableCall(d.Body.Text, d.Project.Libs); at >= 0 {
		d.OK(d.Body.At, d.Body.Errorf(at, "%s is a lib, which only a @fetch model can call: read that model's table here", name))
	}
}
