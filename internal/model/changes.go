package model

import (
	"cmp"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

const defaultBatchSize = 100

// Pushes reports whether the model's changes are pushed from env.
func (d *Def) Pushes(env string) bool {
	return d.Push != nil && slices.Contains(d.Push.Environments, env)
}

// Appends reports whether the strategy is a plain append, under a watermark or not.
func (d *Def) Appends() bool {
	t := d.Traits
	return t.Store == materialize.StoreAppend && t.Read != materialize.ReadWindows && d.Is(materialize.OutputTable)
}

// RowKey returns the strategy's key, and whether it is one row's alone, so that
// a change of the other columns is an update.
func (d *Def) RowKey() (key []string, unique bool) {
	if d.Traits.Store == materialize.StoreUpsert {
		return d.Traits.Key, true
	}
	return d.Traits.History.Key, false
}

// Dropped names the columns that the model's last definition gave, and this one does not.
func (d *Def) Dropped(before, after []engine.Column) []string {
	policy := d.Traits.OnSchemaChange
	if policy == materialize.SchemaIgnore || policy == materialize.SchemaFail || !d.Is(materialize.OutputTable) || after == nil {
		return nil
	}
	var names []string
	for _, c := range materialize.CompareColumns(before, after) {
		if c.To == "" {
			names = append(names, c.Column)
		}
	}
	return names
}

func (d *Def) checkIndependentBy() error {
	if len(d.IndependentBy) > 0 && (!d.Pure || d.Cursor != "") {
		return Invalid("IndependentBy is for a Go model that is Pure and has no Cursor")
	}
	seen := map[string]bool{}
	for _, name := range d.IndependentBy {
		if name == "" || seen[sqltree.Fold(name)] {
			return Invalid("IndependentBy has the column %q twice, or one with no name", name)
		}
		seen[sqltree.Fold(name)] = true
	}
	return nil
}

// prepareChanges leaves Delta set only where it means something, and gives Push its defaults.
func (d *Def) prepareChanges() error {
	if d.Cursor != "" && d.Traits.RemovesMissing {
		return Invalid("with a Cursor the function returns only new rows, and %s would take the others for deleted: "+
			"use Merge, Append or an SCD with KeepMissing, or fetch every row with no Cursor", d.Settings.Kind)
	}
	if err := d.checkIndependentBy(); err != nil {
		return err
	}
	d.Delta = d.Delta && d.Func == nil && d.Traits.AcceptsDelta && d.Is(materialize.OutputTable)
	if d.Push == nil {
		return nil
	}
	p := *d.Push
	switch {
	case p.Sink == nil:
		return Invalid("Push needs a Sink")
	case p.BatchSize < 0 || p.Concurrency < 0:
		return Invalid("the BatchSize and Concurrency of Push cannot be negative")
	case !d.Is(materialize.OutputTable):
		return Invalid("%s keeps no table whose changes could be pushed: push from a table over it", d.Settings.Kind)
	case d.Traits.Store == materialize.StoreVersions:
		return Invalid("an SCD table cannot be pushed: push from a model that selects its current rows")
	}
	p.BatchSize, p.Concurrency = cmp.Or(p.BatchSize, defaultBatchSize), cmp.Or(p.Concurrency, 1)
	if len(p.Key) == 0 {
		p.Key, _ = d.RowKey()
	}
	p.Key, p.Environments = slices.Clone(p.Key), slices.Clone(p.Environments)
	if len(p.Environments) == 0 {
		p.Environments = []string{Prod}
	}
	for i, name := range p.Environments {
		var err error
		if p.Environments[i], err = Env(name); err != nil {
			return err
		}
	}
	d.Push = &p
	return nil
}
