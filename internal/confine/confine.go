// Package confine decides whether SQL from someone who is not trusted can reach
// anything but the tables that it names. Which tables those may be is for the caller to say.
package confine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Rules is what SQL may use beyond the built-in functions that work on their arguments alone.
type Rules struct {
	// Functions are further names, folded.
	Functions []string
	// OnServer is true if the SQL will run on another engine than the one that parsed it.
	OnServer bool
}

// Summarize returns what a statement reads and writes, or why it is not allowed.
func (r Rules) Summarize(stmt *sqltree.Statement) (*sqltree.Summary, error) {
	var refusal error
	tables := map[*sqltree.Call]bool{}
	sqltree.Walk(stmt.Query, func(n sqltree.Node) bool {
		if refusal == nil {
			refusal = r.refuseNode(n, tables)
		}
		return refusal == nil
	})
	if refusal == nil && r.OnServer {
		refusal = refuseOnServer(stmt)
	}
	if refusal != nil {
		return nil, refusal
	}
	sum, err := sqltree.Summarize(stmt)
	writes := 1
	if stmt.Kind == sqltree.KindSelect {
		writes = 0
	}
	switch {
	case err != nil:
		return nil, err
	case sum.Kind != stmt.Kind || len(sum.Writes) != writes:
		return nil, errors.New("a write inside another statement is not allowed")
	case len(sum.Files) > 0:
		return nil, fmt.Errorf("reading the file %s is not allowed", sum.Files[0])
	case slices.ContainsFunc(sum.Params, func(name string) bool { return name != "__now" }):
		return nil, errors.New("parameters are not allowed")
	}
	return sum, nil
}

// tableFunctions make rows from their arguments alone.
var tableFunctions = []string{"range", "generate_series", "unnest", "json_each", "json_tree"}

// refuseNode notes in tables the calls that stand in a FROM clause.
func (r Rules) refuseNode(n sqltree.Node, tables map[*sqltree.Call]bool) error {
	switch n := n.(type) {
	case *sqltree.Opaque:
		return fmt.Errorf("%s cannot be classified, so it is not allowed", n.What)
	case *sqltree.Write:
		if n.Target == nil {
			return fmt.Errorf("writing a file is not allowed")
		}
	case *sqltree.Pivot:
		if slices.ContainsFunc(n.On, func(c sqltree.PivotColumn) bool { return c.Enum != "" }) {
			return fmt.Errorf("a PIVOT over a named type is not allowed: list the values")
		}
	case *sqltree.Cast:
		return refuseType(n.Type)
	case *sqltree.TableFunc:
		if tables[n.Call] = true; !slices.Contains(tableFunctions, n.Call.Name) {
			return fmt.Errorf("the table function %s() is not allowed", n.Call.Name)
		}
	case *sqltree.Call:
		if len(n.Qualifier) > 0 { // it may name a macro in some schema
			return fmt.Errorf("%s.%s() is not allowed: call functions by their bare names", strings.Join(n.Qualifier, "."), n.Name)
		}
		if !tables[n] && !harmless(n) && !slices.Contains(r.Functions, n.Name) {
			return fmt.Errorf("the function %s() is not allowed", n.Name)
		}
		if slices.Contains(takeTypes, n.Name) {
			return refuseStructure(n)
		}
	}
	return nil
}

// refuseType keeps out the types of other schemas, since an enum's labels are data.
func refuseType(name string) error {
	if strings.Contains(name, ".") {
		return fmt.Errorf("the type %s belongs to a schema, so it is not allowed", name)
	}
	return nil
}

// takeTypes are the functions whose second argument is JSON text that names types.
var takeTypes = []string{"from_json", "from_json_strict", "json_transform", "json_transform_strict"}

func refuseStructure(call *sqltree.Call) error {
	if len(call.Args) == 2 && call.Args[0].Name+call.Args[1].Name == "" {
		if text, ok := call.Args[1].Expr.(*sqltree.Const); ok && text.Kind == sqltree.StringConst {
			return refuseTypesIn(json.RawMessage(text.Value))
		}
	}
	return fmt.Errorf("the structure of %s() must be its second argument, written out as text", call.Name)
}

// refuseTypesIn looks at every string in a structure but the keys of its objects.
func refuseTypesIn(structure json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(structure))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the structure %s is not JSON", structure)
		}
		isKey := bytes.HasPrefix(bytes.TrimSpace(structure[decoder.InputOffset():]), []byte(":"))
		if name, ok := token.(string); ok && !isKey && refuseType(name) != nil {
			return refuseType(name)
		}
	}
}

// clockAndChance are the volatile functions that neither show nor change any state.
var clockAndChance = strings.Fields(`age ago current_date current_localtime current_localtimestamp current_time current_timestamp
	gen_random_uuid get_current_time get_current_timestamp localtime localtimestamp now random today transaction_timestamp uuid uuidv4 uuidv7`)

// introspective are the stable built-in functions that look at the catalog, or bind SQL given as text.
var introspective = strings.Fields(`col_description duckdb_format_sql index_key json_deserialize_sql json_serialize_plan
	json_serialize_sql make_type obj_description shobj_description to_aggregate_state`)

// harmless reports whether a call is of a built-in function that works on its arguments alone.
func harmless(call *sqltree.Call) bool {
	if slices.Contains(clockAndChance, call.Name) {
		return true
	}
	if !sqltree.DuckDB.IsBuiltin(call.Name) || slices.Contains(introspective, call.Name) {
		return false
	}
	// A summary names only the first volatile construct, so ask about this call alone.
	alone := &sqltree.Select{Items: []sqltree.Item{{Expr: &sqltree.Call{Name: call.Name}}}}
	sum, err := sqltree.Summarize(&sqltree.Statement{SQL: "SELECT 1", Dialect: sqltree.DuckDB, Kind: sqltree.KindSelect, Query: &sqltree.Query{Body: alone}})
	return err == nil && sum.Volatile == ""
}
