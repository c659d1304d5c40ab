package project

import (
	"context"
	"maps"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

// host gives the files the Go values of Options.
func (o Options) host(c Context) blockmodel.Host {
	h := blockmodel.Host{
		Macros:        map[string]blockmodel.Macro{},
		Hooks:         map[string]blockmodel.Hook{},
		Materializers: map[string]blockmodel.Materializer{},
	}
	for name, macro := range o.Macros {
		if macro != nil {
			h.Macros[name] = func(args []any, named map[string]any) (string, error) {
				return macro(MacroCall{Context: c, Args: args, Named: named})
			}
		}
	}
	for name, hook := range o.Hooks {
		if hook.Func != nil {
			h.Hooks[name] = func(faults *node.Reader, call *node.Node) interlace.Hook { return hook.bind(c, faults, call) }
		}
	}
	for name, materializer := range o.Materializers {
		if materializer != nil {
			h.Materializers[name] = func(config map[string]any, placeholders map[string]string, key []string) (materialize.Materializer, error) {
				return materializer(MaterializerCall{Context: c, Config: config, Placeholders: placeholders, UniqueKey: key})
			}
		}
	}
	return h
}

// bind checks the arguments of a call of the hook, and returns that call.
func (h Hook) bind(c Context, faults *node.Reader, call *node.Node) interlace.Hook {
	name := call.Items[0].Text
	names := slices.Concat(h.Required, h.Optional)
	args := map[string]any{}
	var environments []string
	for _, f := range call.Fields {
		if f.Key == blockmodel.Environments && !slices.Contains(names, f.Key) {
			environments = faults.Strings(f)
			continue
		}
		if args[f.Key] = f.Value(); !h.AnyArgs && !slices.Contains(names, f.Key) {
			faults.Fail(f.Pos, "the hook %s has no argument %s%s", name, f.Key, node.Suggest(f.Key, names))
		}
	}
	for _, required := range h.Required {
		if _, given := args[required]; !given {
			faults.Fail(call.Pos, "the hook %s needs the argument %s", name, required)
		}
	}
	bound := interlace.Hook{Name: name, Version: kit.Digest(h.Version, args), Environments: environments}
	bound.Func = func(ctx context.Context, hc *interlace.HookContext) error {
		return h.Func(ctx, hc, HookCall{Context: c, Args: maps.Clone(args)})
	}
	if h.OnPublish {
		bound.Phase = interlace.OnPublish
	}
	return bound
}
