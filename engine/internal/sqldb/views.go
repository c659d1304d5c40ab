package sqldb

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
)

// Survey is the first step of a publish that cannot be rolled back. It fails
// if a target is missing or a table holds a view's name, and reports which of
// the views exist. spelling gives the form in which the database keeps a name.
func Survey(ctx context.Context, s engine.Session, views []engine.View, spelling func(string) string) (exists []bool, err error) {
	wanted := map[engine.Name][]string{}
	for _, v := range views {
		for _, n := range []engine.Name{v.Name, v.Target} {
			if n.Table != "" {
				schema := engine.Name{Catalog: n.Catalog, Schema: n.Schema}
				wanted[schema] = append(wanted[schema], n.Table)
			}
		}
	}
	key := func(n engine.Name) engine.Name { n.Table = spelling(n.Table); return n }
	found := map[engine.Name]engine.Relation{}
	for schema, tables := range wanted {
		relations, err := s.Relations(ctx, schema.Catalog, schema.Schema, tables...)
		if err != nil {
			return nil, err
		}
		for _, r := range relations {
			found[key(r.Name)] = r
		}
	}
	exists = make([]bool, len(views))
	for i, v := range views {
		var holder engine.Relation
		if holder, exists[i] = found[key(v.Name)]; exists[i] && !holder.IsView {
			return nil, Fail(s, fmt.Errorf("publish %s: a table has that name", v.Name))
		}
		if _, ok := found[key(v.Target)]; !ok && v.Target.Table != "" {
			return nil, Fail(s, fmt.Errorf("publish %s: its table %s does not exist", v.Name, v.Target))
		}
	}
	return exists, nil
}

// ReplaceViews publishes with one statement a view, after a [Survey].
func ReplaceViews(ctx context.Context, tx engine.Tx, views []engine.View, spelling func(string) string) error {
	exists, err := Survey(ctx, tx, views, spelling)
	if err != nil {
		return err
	}
	for i, v := range views {
		statement := "CREATE OR REPLACE VIEW " + tx.Dialect().Table(v.Name) + " AS SELECT * FROM " + tx.Dialect().Table(v.Target)
		if v.Target == (engine.Name{}) {
			if !exists[i] {
				continue
			}
			statement = "DROP VIEW IF EXISTS " + tx.Dialect().Table(v.Name)
		}
		if _, err := tx.Exec(ctx, statement); err != nil {
			return fmt.Errorf("publish %s: %w", v.Name, Unplaced(err))
		}
	}
	return nil
}

// Fail returns err as a statement's failure, which keeps s from committing.
func Fail(s engine.Session, err error) error {
	err = &engine.Error{Offset: -1, Message: err.Error(), Err: err}
	if c, ok := s.(interface{ fail(error) error }); ok {
		return c.fail(err)
	}
	return err
}
