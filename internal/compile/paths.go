package compile

import (
	"context"
	"path/filepath"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// isFile reports whether a dotted name, as in FROM s.csv, is a file's. One that only the working
// folder has counts too, or DuckDB would read it from there.
func (c *Compiler) isFile(name string) bool {
	for _, pattern := range []string{c.pattern(name), name} {
		if found, err := filepath.Glob(pattern); err == nil && len(found) > 0 {
			return true
		}
	}
	return false
}

// HookPaths returns the SQL of one of a model's hooks, with its relative paths starting at the project's folder.
func (c *Compiler) HookPaths(ctx context.Context, n *Node, sql string) (string, error) {
	if c.cfg.Dir == "" || n.DB.Dialect().SQL != sqltree.DuckDB {
		return sql, nil
	}
	parser, err := c.cfg.Parser(ctx)
	if err != nil {
		return "", err
	}
	return sqltree.RewritePaths(ctx, parser, sql, sqltree.Rewrites{File: c.pattern, IsFile: c.isFile}, c.Path)
}
