package model

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/interlace-go/interlace/materialize"
)

const defaultBatchSize = 100

// Pushes reports whether the model's changes are pushed from env.
func (d *Def) Pushes(env string) bool {
	return d.Push != nil && slices.Contains(d.Push.Environments, env)
}

// Appends reports whether the strategy is a plain append, under a watermark or not.
func (d *Def) Appends() bool {
	_, ok := d.writer().(materialize.Append)
	return ok
}

// Watermark returns the strategy if it is one that varies the query and leaves the write to another.
func (d *Def) Watermark() (materialize.Watermark, bool) {
	w, ok := byValue(d.Materialize).(materialize.Watermark)
	return w, ok
}

func (d *Def) writer() materialize.Materializer {
	if w, ok := d.Watermark(); ok {
		return byValue(w.Strategy)
	}
	return byValue(d.Materialize)
}

// RowKey returns the key of a built-in strategy, and whether it is one row's
// alone, so that a change of the other columns is an update.
func (d *Def) RowKey() (key []string, unique bool) { return rowKey(d.Materialize) }

func rowKey(m materialize.Materializer) (key []string, unique bool) {
	switch m := byValue(m).(type) {
	case materialize.Merge:
		return m.Key, true
	case materialize.FullMerge:
		return m.Key, true
	case materialize.HashMerge:
		return m.Key, true
	case materialize.Windowed:
		return m.Key, len(m.Key) > 0
	case materialize.Watermark:
		return rowKey(m.Strategy)
	case materialize.Cursor:
		return rowKey(m.Strategy)
	}
	return materialize.TraitsOf(m).History.Key, false
}

// byValue lets a pointer to a built-in strategy be recognised as one.
func byValue(m materialize.Materializer) materialize.Materializer {
	if v := reflect.ValueOf(m); v.Kind() == reflect.Pointer && !v.IsNil() {
		if value, ok := v.Elem().Interface().(materialize.Materializer); ok {
			return value
		}
	}
	return m
}

// prepareChanges leaves Delta set only where it means something, and gives Push its defaults.
func (d *Def) prepareChanges() error {
	d.Delta = d.Delta && d.Func == nil && materialize.TraitsOf(d.writer()).AcceptsDelta && d.Is(materialize.OutputTable)
	if d.Push == nil {
		return nil
	}
	p := *d.Push
	_, versioned := d.writer().(materialize.SCD)
	switch {
	case p.Sink == nil:
		return Invalid("Push needs a Sink")
	case p.BatchSize < 0 || p.Concurrency < 0:
		return Invalid("the BatchSize and Concurrency of Push cannot be negative")
	case !d.Is(materialize.OutputTable):
		return Invalid("%s keeps no table whose changes could be pushed: push from a table over it", d.Settings.Kind)
	case versioned:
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
