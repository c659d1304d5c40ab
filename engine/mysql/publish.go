package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// Publish implements [engine.Engine]. The new views are made under other names
// and all swapped in by one RENAME, so a failure before it changes nothing.
// Grants and other people's views go by name, and so carry over.
func (e *Engine) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	exists, err := sqldb.Survey(ctx, tx, views, func(name string) string { return name })
	if err != nil {
		return err
	}
	var creates, renames, spares []string
	for i, v := range views {
		name, incoming, outgoing := dialect.Table(v.Name), spare(v.Name, "__interlace_new"), spare(v.Name, "__interlace_old")
		if exists[i] {
			renames = append(renames, name+" TO "+outgoing)
			spares = append(spares, outgoing)
		}
		if v.Target != (engine.Name{}) {
			creates = append(creates, "CREATE VIEW "+incoming+" AS SELECT * FROM "+dialect.Table(v.Target))
			renames = append(renames, incoming+" TO "+name)
			spares = append(spares, incoming)
		}
	}
	if renames == nil {
		return nil
	}
	// The spare names are always the same, so this also clears up after a crash.
	tidy := "DROP VIEW IF EXISTS " + strings.Join(spares, ", ")
	for _, statement := range append(append([]string{tidy}, creates...), "RENAME TABLE "+strings.Join(renames, ", ")) {
		if _, err = tx.Exec(ctx, statement); err != nil {
			break
		}
	}
	// Whether the views moved does not depend on this, so its failure must not
	// fail tx; the next publish tries again.
	_, _ = e.Exec(ctx, tidy)
	if err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	return nil
}

func spare(view engine.Name, suffix string) string {
	view.Table = dialect.Fit(view.Table, suffix)
	return dialect.Table(view)
}
