package project

import (
	"context"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/source"
)

// Options is what the host gives to a project's files. The zero value is fine.
type Options struct {
	// LookupEnv finds the variables of ${NAME}, ${ENV:NAME} and @@ENV:NAME,
	// ahead of the project's .env file. Pass os.LookupEnv to allow all of the
	// process's; nil allows none.
	LookupEnv func(name string) (string, bool)
	// Target picks one of the targets of sqlbuild_project.toml, in place of its default.
	Target string
	// Vars override the project's variables, which SQL reads as @@name.
	Vars map[string]any
	// NoSQLValidation leaves MODEL files unbound at plan time, whatever they say.
	NoSQLValidation bool
	// CacheDir is where Load remembers what it learns of large seeds, so that an
	// unchanged one costs only a hash. Empty means nowhere.
	CacheDir string

	// Hooks are what go("name") and python("name") call.
	Hooks map[string]Hook
	// Macros are what @name(...) calls.
	Macros map[string]TextMacro
	// Materializers are the further values that `materialized` may have.
	Materializers map[string]Materializer
	// Source makes each source of interlace.yaml, since this package links no
	// server's driver: return postgres.Source(c). Without it, each is an error.
	Source func(c SourceConfig) source.Source
	// Connector, from connector.New, runs @fetch, @push and events models.
	// Without one, each is an error.
	Connector libcall.Connector
}

// Context is what the project's settings tell a Go value that a file calls.
// The value must not change Vars.
type Context struct {
	// Target is the active target, or empty if the project has none.
	Target string
	Vars   map[string]any
}

// Hook is a Go function that a MODEL header calls as go("name", key: value).
type Hook struct {
	Func func(ctx context.Context, hc *interlace.HookContext, call HookCall) error
	// Version stands for Func's code: changing it rebuilds the models that call it.
	Version string
	// Required and Optional name the arguments. A call that lacks one of the
	// first, or has one that is in neither, is refused unless AnyArgs is set.
	Required, Optional []string
	AnyArgs            bool
	// OnPublish runs it, as a post-hook, on the published view and not on the
	// table behind it. A hook that grants access wants this.
	OnPublish bool
}

// HookCall is one call of a [Hook].
type HookCall struct {
	Context
	// Args holds nil, bool, int64, float64, string, []any and map[string]any values.
	Args map[string]any
}

// TextMacro returns the SQL that stands for @name(...). It runs during [Load].
type TextMacro func(call MacroCall) (string, error)

// MacroCall is one call of a [TextMacro]. Its values are those of [HookCall].
type MacroCall struct {
	Context
	Args  []any
	Named map[string]any
}

// Materializer makes the strategy for one model that names it in
// `materialized`. The call's Config, Placeholders and UniqueKey enter the
// model's fingerprint without the strategy's help.
type Materializer func(call MaterializerCall) (materialize.Materializer, error)

// MaterializerCall is what a model's header says to a [Materializer].
type MaterializerCall struct {
	Context
	// Config is the header's config block. Its values are those of [HookCall].
	Config map[string]any
	// Placeholders maps each @@@name to the SQL that it stands for until
	// [materialize.Build.Render] is given another.
	Placeholders map[string]string
	UniqueKey    []string
}
