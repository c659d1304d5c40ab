package model

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

const (
	// Prod is the environment whose views have no prefix.
	Prod = "prod"
	// DefaultSchema holds the root models that name no schema.
	DefaultSchema = "main"
	// EachNamespace is the table function that reads a model of every namespace,
	// and the schema of the tables that gather those rows.
	EachNamespace = "each_namespace"
	// StateSchema holds Interlace's own records.
	StateSchema = "_interlace"
	// snapshotPrefix stands where an environment's name would.
	snapshotPrefix = "interlace"
	// separator joins names. Schemas and environments cannot hold it, so no
	// two joined names collide.
	separator = "__"
	maxName   = 1000
)

// View returns a model's view in prod, given the parts of its name.
func View(namespace string, parts []string) engine.Name {
	if len(parts) > 1 && sqltree.Fold(parts[0]) == DefaultSchema {
		return engine.Name{Schema: orDefault(namespace), Table: strings.Join(parts[1:], separator)}
	}
	if namespace != "" || len(parts) == 1 {
		return engine.Name{Schema: orDefault(namespace), Table: strings.Join(parts, separator)}
	}
	return engine.Name{Schema: parts[0], Table: strings.Join(parts[1:], separator)}
}

func orDefault(schema string) string {
	if schema == "" {
		return DefaultSchema
	}
	return schema
}

// Key identifies a model in a warehouse: it is its view in prod, folded. The
// key of a full name, such as acme.staging.orders, is Key("", name).
func Key(namespace, name string) string { return KeyOf(View(namespace, strings.Split(name, "."))) }

// KeyOf returns the key of the model that has this view in prod.
func KeyOf(view engine.Name) string { return sqltree.Fold(view.Schema + "." + view.Table) }

// Published returns the name that a view has in an environment.
func Published(d *engine.Dialect, env string, view engine.Name) engine.Name {
	if env != Prod {
		view.Schema = env + separator + view.Schema
	}
	if d.SQL != sqltree.DuckDB || d.OneSchema { // the servers mind the case of a quoted name
		view.Schema, view.Table = sqltree.Fold(view.Schema), sqltree.Fold(view.Table)
	}
	return engine.Name{Schema: d.Fit(view.Schema, ""), Table: d.Fit(view.Table, "")}
}

// SnapshotSchema returns the schema of the tables behind a view.
func SnapshotSchema(d *engine.Dialect, view engine.Name) string {
	return d.Fit(snapshotPrefix+separator+sqltree.Fold(view.Schema), "")
}

// IsSnapshotSchema reports whether a folded name is one that SnapshotSchema gives.
func IsSnapshotSchema(schema string) bool { return strings.HasPrefix(schema, snapshotPrefix+separator) }

// BaseSchema strips the prefix of an environment or of the snapshots.
func BaseSchema(schema string) string {
	if _, base, ok := strings.Cut(schema, separator); ok {
		return base
	}
	return schema
}

var envPattern = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

// Env returns an environment's name as it is stored.
func Env(name string) (string, error) {
	env := sqltree.Fold(name)
	switch {
	case env == "":
		return Prod, nil
	case !envPattern.MatchString(env) || len(env) > 60:
		return "", Invalid("environment %q: use up to 60 letters and digits, joined by single _ or -", name)
	case env == snapshotPrefix:
		return "", Invalid("environment %q: that name is reserved", name)
	}
	return env, nil
}

// systemSchemas belong to one engine or another.
var systemSchemas = []string{"information_schema", "pg_catalog", "pg_toast", "pg_temp", "performance_schema", "system", "temp"}

// CheckNamespace refuses a name that cannot be a namespace.
func CheckNamespace(name string) error {
	why := schemaFault(name)
	switch {
	case why != "":
	case strings.Contains(name, "."):
		why = "it holds a dot, which separates a namespace from a model"
	case sqltree.Fold(name) == EachNamespace:
		why = "it is reserved"
	case sqltree.Fold(name) == DefaultSchema:
		why = "it is the root's schema"
	default:
		return nil
	}
	return Invalid("namespace %q: %s", name, why)
}

func schemaFault(name string) string {
	switch {
	case nameFault(name) != "":
		return nameFault(name)
	case strings.Contains(name, separator):
		return "it holds __, which separates an environment from a schema"
	case strings.HasPrefix(name, "_"):
		return "names that start with _ are reserved"
	case slices.Contains(systemSchemas, sqltree.Fold(name)):
		return "the database keeps that name for itself"
	}
	return ""
}

func nameFault(name string) string {
	switch {
	case strings.TrimSpace(name) == "":
		return "it is empty"
	case len(name) > maxName:
		return "it is longer than 1,000 bytes"
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "it holds a control character or is not UTF-8"
	}
	return ""
}
