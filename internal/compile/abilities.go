package compile

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/materialize"
)

// checkAbilities refuses what the model's engine cannot do.
func checkAbilities(_ context.Context, n *Node) error {
	if in, ok := n.DB.(engine.Interpreter); ok {
		if err := checkInterpreted(in, n); err != nil {
			return err
		}
	}
	if !n.DB.Dialect().RebuildsOnly {
		return nil
	}
	switch {
	case !slices.Contains([]string{"replace", "view", "ephemeral", "statement"}, n.Settings.Kind):
		return model.Invalid("the engine %s only rebuilds whole tables, so it cannot run %s: use Replace there, or keep the table on another engine", n.Engine, n.Settings.Kind)
	case n.Cursor != "" || n.Delta || len(n.IndependentBy) > 0:
		return model.Invalid("the engine %s only rebuilds whole tables, so it takes no Cursor, Delta or IndependentBy", n.Engine)
	}
	return nil
}

func checkInterpreted(in engine.Interpreter, n *Node) error {
	switch {
	case n.Func == nil && n.Dialect != in.Language():
		return model.Invalid("a model on the engine %s must be written in the engine's own dialect: set its Dialect to %s", n.Engine, in.Language())
	case n.Is(materialize.OutputStatement), slices.ContainsFunc(n.Hooks, func(h def.Hook) bool { return h.Func == nil }):
		return model.Invalid("the engine %s runs no SQL statements: write from a Go hook, with a client of your own", n.Engine)
	case n.Func == nil && n.Contract == def.ContractExact:
		return model.Invalid("a %s model has no fixed columns for an exact contract to hold: use the default contract", in.Language())
	}
	return nil
}
