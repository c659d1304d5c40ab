package state

import (
	"context"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/store"
)

const inheritedName = "inherited_settings"

// InheritedSettings returns, by engine, the settings that fingerprints leave out.
//
// The first release built tables without recording their engines' settings. So that an upgrade
// rebuilds nothing, those in force when such a warehouse is first opened are taken for the ones
// that it was built with, and only a later change counts. A new warehouse inherits none.
func (s *Store) InheritedSettings(ctx context.Context, current map[string]string, readOnly bool) (map[string]string, error) {
	if s.absent {
		return map[string]string{}, nil
	}
	inherited, stored, err := s.readInherited(ctx, current)
	if err != nil || stored || readOnly {
		return inherited, err
	}
	err = s.WithCatalog(ctx, func() error {
		if inherited, stored, err = s.readInherited(ctx, current); err != nil || stored {
			return err
		}
		var b store.Batch
		b.Exec(`CREATE TABLE ` + schema.Table(inheritedName) + ` (engine TEXT NOT NULL, settings TEXT NOT NULL)`)
		for name, settings := range inherited {
			b.Insert(schema.Table(inheritedName), [][]any{{name, settings}})
		}
		return b.Commit(ctx, s.home)
	})
	return inherited, err
}

// readInherited returns what is stored or, if nothing is yet, what is to be.
func (s *Store) readInherited(ctx context.Context, current map[string]string) (inherited map[string]string, stored bool, err error) {
	tables, err := s.home.Relations(ctx, "", model.StateSchema, inheritedName)
	if err != nil {
		return nil, false, err
	}
	inherited = map[string]string{}
	if len(tables) == 0 {
		var one int
		err = s.each(ctx, `SELECT 1 FROM `+recordsTable+` LIMIT 1`, nil, []any{&one}, func() { inherited = current })
		return inherited, false, err
	}
	var name, settings string
	err = s.each(ctx, `SELECT engine, settings FROM `+schema.Table(inheritedName), nil, []any{&name, &settings}, func() { inherited[name] = settings })
	return inherited, true, err
}
