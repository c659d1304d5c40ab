package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// homeEngine is what the project's files call the engine that holds the state.
const homeEngine = "default"

type shownModel struct {
	interlace.ModelInfo
	File        string   `json:"file,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Owner       string   `json:"owner,omitempty"`
	Description string   `json:"description,omitempty"`
}

func (a *app) modelsCommand() *cobra.Command {
	var selectors []string
	cmd := &cobra.Command{
		Use:   "models",
		Short: "List the models, parents first",
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			return a.with(ctx, needs{models: true}, func(w *workspace) error {
				models, err := w.planner().Models(ctx, selectors...)
				if err != nil && len(models) == 0 {
					return err
				}
				return errors.Join(err, a.printModels(models))
			})
		}),
	}
	addSelect(cmd, &selectors)
	return cmd
}

func (a *app) printModels(models []interlace.ModelInfo) error {
	shown, t := make([]shownModel, len(models)), table{{"MODEL", "STRATEGY", "ENGINE", "TAGS", "DEPENDS ON"}}
	for i, m := range models {
		shown[i] = shownModel{ModelInfo: m, File: m.Model.File, Tags: m.Model.Tags, Owner: m.Model.Owner, Description: m.Model.Description}
		t.add(m.Name, m.Strategy, cmp.Or(m.Engine, homeEngine), strings.Join(m.Model.Tags, ", "), strings.Join(m.DependsOn, ", "))
	}
	return a.print(map[string]any{"models": shown}, func() { a.printTable("", t) })
}

type shownEngine struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// File is set for DuckDB only. No part of a server's DSN is shown, since a
	// secret can be anywhere in one.
	File    string `json:"file,omitempty"`
	Home    bool   `json:"home"`
	Default bool   `json:"default"`
}

func (a *app) enginesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "engines",
		Short: "List the configured engines, without connecting to them",
		Args:  cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			p, err := a.load(false)
			if err != nil {
				return err
			}
			engines, t := describeEngines(p.Config), table{{"ENGINE", "TYPE", "STATE", "DEFAULT", "FILE"}}
			yes := map[bool]string{true: "yes"}
			for _, e := range engines {
				t.add(e.Name, e.Type, yes[e.Home], yes[e.Default], e.File)
			}
			return a.print(map[string]any{"engines": engines}, func() { a.printTable("", t) })
		}),
	}
}

func describeEngines(c project.Config) []shownEngine {
	all := map[string]project.EngineConfig{homeEngine: {Type: "duckdb", Database: c.Database}}
	maps.Copy(all, c.Engines)
	var engines []shownEngine
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := shownEngine{Name: name, Type: all[name].Type, Home: name == homeEngine, Default: name == c.DefaultEngine}
		if e.Type == "duckdb" && !strings.ContainsAny(all[name].Database, "@=") { // or it is a DSN whose type was left out
			e.File = cmp.Or(all[name].Database, "(temporary)")
		}
		engines = append(engines, e)
	}
	return engines
}
