package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector"
	"github.com/interlace-go/interlace/push"
)

// libs returns the one connector of this invocation, so that tokens outlast a reload.
func (a *app) libs() *connector.Connector {
	if a.connector == nil {
		a.connector = connector.New(confined(a.dir), connector.Options{LookupEnv: a.lookupEnv})
	}
	return a.connector
}

// confined is a folder that no symbolic link leads out of.
type confined string

func (dir confined) Open(name string) (fs.File, error) {
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.FS().Open(name)
}

func (a *app) deadLettersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "dead-letters", Short: "List, retry and discard the changes that a push's receiver rejected", Args: cobra.NoArgs, RunE: a.action(a.listDeadLetters)}
	cmd.AddCommand(
		&cobra.Command{Use: "list [MODEL...]", Short: "List the dead letters of some models, or of all", RunE: a.action(a.listDeadLetters)},
		a.settleCommand("retry", "Queue a model's dead letters for the next run", "queued", (*interlace.Warehouse).RetryDeadLetters),
		a.settleCommand("discard", "Forget a model's dead letters", "discarded", (*interlace.Warehouse).DiscardDeadLetters),
	)
	return cmd
}

type shownDeadLetter struct {
	Model      string         `json:"model"`
	Seq        int64          `json:"seq"`
	Change     push.Change    `json:"change"`
	Row        map[string]any `json:"row"`
	Message    string         `json:"message"`
	Superseded bool           `json:"superseded"`
}

func showDeadLetter(model string, d push.DeadLetter) shownDeadLetter {
	row := map[string]any{}
	for i, c := range d.Columns {
		row[c.Name] = finite(d.Values[i])
	}
	return shownDeadLetter{model, d.Seq, d.Change, row, d.Message, d.Superseded}
}

// finite spells out the floats that JSON has no number for.
func finite(v any) any {
	switch v := v.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case []any:
		for i := range v {
			v[i] = finite(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = finite(v[name])
		}
	}
	return v
}

func (a *app) listDeadLetters(ctx context.Context, models []string) error {
	return a.with(ctx, needs{}, func(w *workspace) error {
		if len(models) == 0 {
			published, err := w.Published(ctx, a.env)
			if err != nil {
				return err
			}
			for _, p := range published {
				models = append(models, p.Model)
			}
		}
		shown, t := []shownDeadLetter{}, table{{"MODEL", "SEQ", "CHANGE", "SUPERSEDED", "MESSAGE", "ROW"}}
		for _, model := range models {
			letters, err := w.DeadLetters(ctx, a.env, model)
			if err != nil {
				return err
			}
			for _, d := range letters {
				s := showDeadLetter(model, d)
				row, err := json.Marshal(s.Row)
				if err != nil {
					return err
				}
				shown = append(shown, s)
				t.add(model, d.Seq, d.Change, d.Superseded, d.Message, string(row))
			}
		}
		return a.print(map[string]any{"deadLetters": shown}, func() { a.printTable("", t) })
	})
}

type settle func(wh *interlace.Warehouse, ctx context.Context, env, model string, seqs ...int64) (int64, error)

func (a *app) settleCommand(verb, short, done string, do settle) *cobra.Command {
	return &cobra.Command{
		Use: verb + " MODEL [SEQ...]", Short: short, Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			var seqs []int64
			for _, arg := range args[1:] {
				seq, err := strconv.ParseInt(arg, 10, 64)
				if err != nil {
					return usagef("%s is not a dead letter's number: see 'dead-letters list'", arg)
				}
				seqs = append(seqs, seq)
			}
			return a.with(ctx, needs{write: true}, func(w *workspace) error {
				n, err := do(w.Warehouse, ctx, a.env, args[0], seqs...)
				if err != nil {
					return err
				}
				return a.print(map[string]int64{done: n}, func() { a.printf("%s %s.\n", count(n, "dead letter"), done) })
			})
		}),
	}
}
