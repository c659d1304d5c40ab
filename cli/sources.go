package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
	"github.com/interlace-go/interlace/source"
	"github.com/interlace-go/interlace/source/postgres"
)

func postgresSource(c project.SourceConfig) source.Source { return postgres.Source(c) }

func (a *app) sourcesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sources", Short: "List the followed databases, and drop what was made in one", Args: cobra.NoArgs, RunE: a.action(a.listSources)}
	var force bool
	drop := &cobra.Command{
		Use:   "drop NAME",
		Short: "Drop a source's slot and publication; the next run copies its tables again",
		Args:  exactly("the source's name"),
		RunE:  a.action(func(ctx context.Context, args []string) error { return a.dropSource(ctx, args[0], force) }),
	}
	drop.Flags().BoolVar(&force, "force", false, "do not ask")
	cmd.AddCommand(&cobra.Command{Use: "list", Short: "List the sources, with how far behind each is", Args: cobra.NoArgs, RunE: a.action(a.listSources)}, drop)
	return cmd
}

type shownSource struct {
	Name   string   `json:"name"`
	Slot   string   `json:"slot"`
	Tables []string `json:"tables"`
	// Lag is the bytes of log that the server keeps for the slot. It is null if there is no slot, or no answer.
	Lag *int64 `json:"lag"`
}

func (a *app) listSources(ctx context.Context, _ []string) error {
	p, err := a.load(false)
	if err != nil {
		return err
	}
	shown, t := []shownSource{}, table{{"SOURCE", "SLOT", "LAG", "TABLES"}}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.Config.Sources)) {
		c := p.Config.Sources[name]
		s, state := shownSource{Name: name, Slot: c.Slot, Tables: c.Tables}, "no slot"
		if lag, err := postgres.Source(c).Lag(ctx); err == nil {
			s.Lag, state = &lag, count(lag, "byte")
		} else if !errors.Is(err, interlace.ErrNotFound) {
			state, errs = "unknown", append(errs, fmt.Errorf("source %s: %w", name, err))
		}
		shown = append(shown, s)
		t.add(name, c.Slot, state, some(c.Tables))
	}
	return errors.Join(append(errs, a.print(map[string]any{"sources": shown}, func() { a.printTable("", t) }))...)
}

func (a *app) dropSource(ctx context.Context, name string, force bool) error {
	p, err := a.load(false)
	if err != nil {
		return err
	}
	c, ok := p.Config.Sources[name]
	if !ok {
		return fmt.Errorf("there is no source %s: see 'sources list'", name)
	}
	if !force && !a.confirm(ctx, "Drop the slot of "+name+"?") {
		return cmp.Or(ctx.Err(), errors.New("without its slot, a source's tables must be copied again: pass --force if you mean it"))
	}
	if err := postgres.Source(c).Drop(ctx); err != nil {
		return fmt.Errorf("source %s: %w", name, err)
	}
	return a.print(map[string]string{"dropped": name}, func() { a.printf("Dropped the slot and publication of %s.\n", name) })
}
