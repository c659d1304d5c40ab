package store

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
)

// Schema is a set of tables under one format number. Each has a table named
// format and one named records.
type Schema struct {
	// Prefix starts the names of the tables.
	Prefix string
	// Format is the newest stored format that the caller understands.
	Format int
	// Create makes the other tables, and any indexes.
	Create []string
}

// Table returns the quoted name of one of the tables.
func (s Schema) Table(name string) string {
	return `"` + model.StateSchema + `"."` + s.Prefix + name + `"`
}

// Exists reports whether the tables are there. It refuses those of a newer format.
func (s Schema) Exists(ctx context.Context, home engine.Session) (bool, error) {
	tables, err := home.Relations(ctx, "", model.StateSchema, s.Prefix+"format")
	if err != nil || len(tables) == 0 {
		return false, err
	}
	var format int
	if err := QueryRow(ctx, home, `SELECT max(version) FROM `+s.Table("format"), nil, &format); err != nil {
		return true, fmt.Errorf("read the state's format: %w", err)
	}
	if format > s.Format {
		return true, fmt.Errorf("%w: its state has format %d, and this version reads up to %d; upgrade the library", model.ErrNewerState, format, s.Format)
	}
	return true, nil
}

// Ensure creates the tables, under the lock, unless they are there.
func (s Schema) Ensure(ctx context.Context, home engine.Home, lock engine.Lock) error {
	if found, err := s.Exists(ctx, home); err != nil || found {
		return err
	}
	return WithLocks(ctx, home, []engine.Lock{lock}, func() error {
		if found, err := s.Exists(ctx, home); err != nil || found {
			return err
		}
		var b Batch
		if s.Prefix == "" { // the state comes first, and a service may lack the right to make schemas
			b.Exec(`CREATE SCHEMA IF NOT EXISTS "` + model.StateSchema + `"`)
		}
		b.Exec(`CREATE TABLE ` + s.Table("format") + ` (version INTEGER NOT NULL)`)
		b.Exec(`CREATE TABLE ` + s.Table("records") + ` (scope TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, stamp BIGINT NOT NULL, body TEXT NOT NULL)`)
		for _, sql := range s.Create {
			b.Exec(sql)
		}
		b.Exec(`INSERT INTO `+s.Table("format")+` VALUES (?)`, s.Format)
		return b.Commit(ctx, home)
	})
}
