package model

import (
	"maps"
	"path"
	"reflect"
	"slices"

	"github.com/interlace-go/interlace/def"
)

// clone copies what the caller might change after registering, such as a slice
// that a loop over tenants uses again.
func clone(m def.Model) def.Model {
	m.DependsOn = slices.Clone(m.DependsOn)
	m.Environments = slices.Clone(m.Environments)
	m.IndependentBy = slices.Clone(m.IndependentBy)
	m.Tags = slices.Clone(m.Tags)
	m.Secrets = slices.Clone(m.Secrets)
	m.Columns = slices.Clone(m.Columns)
	m.Hooks = deepCopy(m.Hooks)
	m.Meta = maps.Clone(m.Meta)
	m.Checks = deepCopy(m.Checks)
	m.Reads = deepCopy(m.Reads)
	m.Params = CloneParams(m.Params)
	m.Materialize = deepCopy(m.Materialize)
	if m.Push != nil {
		push := *m.Push
		push.Key = slices.Clone(push.Key)
		push.Environments = slices.Clone(push.Environments)
		m.Push = &push
	}
	return m
}

// CloneParams copies params together with the slices that they hold.
func CloneParams(params def.Params) def.Params { return deepCopy(params) }

func deepCopy[T any](value T) T {
	detach(reflect.ValueOf(&value).Elem(), 0, true)
	return value
}

// maxDepth stops a value that holds itself.
const maxDepth = 16

// detach gives v its own copy of every slice that exported fields reach. It does
// the same for maps and pointers, except in a host's own strategy, which may
// hold a client or a counter that is meant to be shared.
func detach(v reflect.Value, depth int, plain bool) {
	if !v.CanSet() || v.IsZero() || depth > maxDepth {
		return
	}
	detached := func(part reflect.Value) reflect.Value {
		own := reflect.New(part.Type()).Elem()
		own.Set(part)
		detach(own, depth+1, plain)
		return own
	}
	switch v.Kind() {
	case reflect.Interface:
		v.Set(detached(v.Elem()))
	case reflect.Pointer:
		if isOurs(v.Type().Elem()) || plain && v.Elem().Kind() != reflect.Struct {
			v.Set(detached(v.Elem()).Addr())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i), depth+1, isOurs(v.Type()))
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i), depth+1, plain)
		}
	case reflect.Map:
		if !plain {
			return
		}
		own := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			own.SetMapIndex(key, detached(value))
		}
		v.Set(own)
	}
}

var modulePath = path.Dir(reflect.TypeFor[def.Model]().PkgPath())

// isOurs is true of the types that only describe a model. Those of the test kit and of connectors keep state.
func isOurs(t reflect.Type) bool {
	return path.Dir(t.PkgPath()) == modulePath && slices.Contains([]string{"def", "materialize", "check", "engine"}, path.Base(t.PkgPath()))
}
