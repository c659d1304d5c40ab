package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// New copies a model, fills in its defaults, and refuses what is wrong with it
// taken alone. The Def has its names even if there is an error.
func New(namespace string, m def.Model) (*Def, error) {
	m = clone(m)
	d := &Def{Model: m, Registered: m, Namespace: namespace}
	return d, d.prepare()
}

func (d *Def) prepare() error {
	if err := d.prepareName(); err != nil || d.Err != nil {
		return err
	}
	d.Dialect = cmp.Or(d.Dialect, sqltree.DuckDB)
	for _, step := range []func() error{d.prepareStrategy, d.checkBody, d.checkOptions, d.checkHooks, d.prepareEnvironments, d.prepareChanges} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (d *Def) prepareName() error {
	if d.Namespace != "" {
		d.Name = d.Namespace + "." + d.Registered.Name
	}
	parts := strings.Split(d.Registered.Name, ".")
	d.View = View(d.Namespace, parts)
	d.Key = KeyOf(d.View)
	for _, part := range parts {
		if why := nameFault(part); why != "" {
			return Invalid("the name %q, or a part of it between dots, cannot be used: %s", d.Registered.Name, why)
		}
	}
	if why := schemaFault(d.View.Schema); why != "" && d.Namespace == "" {
		return Invalid("the schema %q cannot be used: %s", d.View.Schema, why)
	}
	return nil
}

func (d *Def) prepareStrategy() error {
	if d.Materialize == nil {
		d.Materialize = materialize.Replace{}
	}
	return Safely(func() (err error) {
		if d.Settings, err = d.Materialize.Settings(); err != nil {
			return Invalid("%w", err)
		}
		if d.Settings.Kind == "" {
			return Invalid("the Settings of %T have no Kind", d.Materialize)
		}
		d.Traits = materialize.TraitsOf(d.Materialize)
		d.Traits.AcceptsPart = materialize.AcceptsPart(d.Materialize)
		return nil
	})
}

func (d *Def) checkBody() error {
	hasSQL := strings.TrimSpace(d.SQL) != ""
	switch {
	case hasSQL == (d.Func != nil):
		return Invalid("a model needs either SQL or a Func, and not both")
	case hasSQL && (d.Cursor != "" || d.Pure || len(d.Reads) > 0):
		return Invalid("Cursor, Pure and Reads are for Go models; a SQL model keeps a cursor through its strategy")
	case hasSQL:
		return nil
	case d.Version == "":
		return Invalid("a Go model needs a Version, because Go cannot hash a function: set any text, or use fingerprint.Source")
	case d.Traits.SQLOnly != "":
		return Invalid("a Go model cannot use %s: %s", d.Settings.Kind, d.Traits.SQLOnly)
	case !d.Is(materialize.OutputTable):
		return Invalid("a Go model cannot use %s: let it build a table, and write a SQL model over that", d.Settings.Kind)
	}
	for name, columns := range d.Reads {
		if !slices.ContainsFunc(d.DependsOn, func(dep string) bool { return Key("", dep) == Key("", name) }) {
			return Invalid("Reads names %q, which is not in DependsOn", name)
		}
		if len(columns) == 0 {
			return Invalid("Reads lists no column of %q: name one, or leave the input out to read all", name)
		}
	}
	return nil
}

func (d *Def) checkOptions() error {
	switch {
	case d.Timeout < 0 || d.Retries < 0 || d.RebuildEvery < 0:
		return Invalid("Timeout, Retries and RebuildEvery cannot be negative")
	case (d.TenantKey != "" || d.Shared) && d.Namespace != "":
		return Invalid("TenantKey and Shared are for root models: a namespace's models are its own already")
	case d.TenantKey != "" && d.Shared:
		return Invalid("a model is either split among tenants by its TenantKey, or Shared")
	case d.Namespace == "" && sqltree.Fold(d.View.Schema) == EachNamespace:
		return Invalid("the schema %s is reserved", EachNamespace)
	case d.Contract == def.ContractExact && len(d.Columns) == 0:
		return Invalid("an exact contract needs Columns (K006)")
	case len(d.Checks) > 0 && d.Is(materialize.OutputFile, materialize.OutputStatement):
		return Invalid("%s has no table to check: put the checks on a model upstream", d.Settings.Kind)
	}
	seen := map[string]bool{}
	for _, c := range d.Columns {
		if c.Name == "" || seen[sqltree.Fold(c.Name)] {
			return Invalid("the column name %q is empty or declared twice", c.Name)
		}
		seen[sqltree.Fold(c.Name)] = true
	}
	for _, c := range d.Checks {
		if err := c.Validate(); err != nil {
			return Invalid("%w", err)
		}
	}
	return CheckParams(d.Params)
}

// CheckParams refuses values that cannot be bound, and names that collide.
func CheckParams(params map[string]any) error {
	seen := make(map[string]bool, len(params))
	for name, v := range params {
		if _, err := sqltree.DuckDB.Literal(v); err != nil {
			return Invalid("param %s: %w", name, err)
		}
		if seen[sqltree.Fold(name)] || strings.HasPrefix(name, "__") {
			return Invalid("param %s: it starts with __, or differs from another only in case", name)
		}
		seen[sqltree.Fold(name)] = true
	}
	return nil
}

func (d *Def) checkHooks() error {
	for i, h := range d.Hooks {
		label := HookLabel(h, i)
		for _, name := range h.Environments {
			if _, err := Env(name); err != nil {
				return fmt.Errorf("hook %s: %w", label, err)
			}
		}
		switch {
		case (strings.TrimSpace(h.SQL) != "") == (h.Func != nil):
			return Invalid("hook %s needs either SQL or a Func, and not both", label)
		case h.Phase < def.AfterWrite || h.Phase > def.OnPublish:
			return Invalid("hook %s has no such phase as %d", label, h.Phase)
		case d.Is(materialize.OutputNone):
			return Invalid("an ephemeral model is never written, so hook %s would never run", label)
		case h.Phase == def.OnPublish && !d.HasView():
			return Invalid("%s publishes no view, so hook %s would never run", d.Settings.Kind, label)
		}
	}
	return nil
}

func (d *Def) prepareEnvironments() error {
	if len(d.Environments) == 0 {
		d.Environments = []string{Prod}
		return nil
	}
	envs := make([]string, len(d.Environments))
	for i, name := range d.Environments {
		var err error
		if envs[i], err = Env(name); err != nil {
			return err
		}
	}
	d.Environments = envs
	return nil
}
