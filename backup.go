package interlace

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
)

// Backup copies the warehouse, as it is at one moment, to a file that must not
// exist yet. Builds and queries go on meanwhile. To restore, open the copy as
// Config.Path. Attached files and other engines are not in it.
func (w *Warehouse) Backup(ctx context.Context, path string) error {
	home, ok := w.core.Engines.Home.(engine.Backuper)
	if !ok {
		return model.Invalid("a warehouse on %s is backed up with the server's own tools", w.core.Engines.Home.Dialect().SQL)
	}
	if err := home.Backup(ctx, path); err != nil {
		return fmt.Errorf("back up the warehouse: %w", err)
	}
	return nil
}
