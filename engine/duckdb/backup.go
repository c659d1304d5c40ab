package duckdb

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup implements [engine.Backuper]. Attached databases are left out.
func (e *Engine) Backup(ctx context.Context, path string) (err error) {
	if path, err = realPath(path, true); err != nil {
		return err
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return join(&fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}, err)
	}
	original, err := os.Stat(e.shared.path)
	if err != nil {
		return err
	}
	// The folder keeps the file private until it has the original's permissions.
	dir, err := os.MkdirTemp(filepath.Dir(path), ".interlace-backup-")
	if err != nil {
		return err
	}
	defer func() { err = join(err, os.RemoveAll(dir)) }()
	partial := filepath.Join(dir, "partial.duckdb")
	if err := e.copyTo(ctx, partial); err != nil {
		return within(err, 0, -1)
	}
	if err := os.Chmod(partial, original.Mode().Perm()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func (e *Engine) copyTo(ctx context.Context, path string) (err error) {
	alias := dialect.Quote("interlace_backup_" + rand.Text())
	defer func() {
		_, failed := e.Exec(context.WithoutCancel(ctx), "DETACH DATABASE IF EXISTS "+alias)
		err = join(err, failed)
	}()
	return e.with(ctx, func(c *conn) error {
		c.discard = true // which rolls back a failure
		for _, sql := range []string{
			"ATTACH " + quoteString(path) + " AS " + alias + " (READ_WRITE, BLOCK_SIZE " + smallBlocks + ")",
			"BEGIN",
			"COPY FROM DATABASE " + dialect.Quote(e.shared.catalog) + " TO " + alias,
			"COMMIT",
			"CHECKPOINT " + alias,
		} {
			if _, err := c.exec(ctx, sql); err != nil {
				return err
			}
		}
		return nil
	})
}
