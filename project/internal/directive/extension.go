package directive

import (
	"cmp"
	"context"
	"regexp"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/node"
)

var extensionForm = regexp.MustCompile(`(?i)^(\w+)(?:\s+FROM\s+(\w+|'[^']+'))?$`)

func (d *directives) extension(n *node.Node) {
	found := extensionForm.FindStringSubmatch(n.Text)
	if found == nil {
		d.Fail(n.Pos, "write @extension: name, or @extension: name FROM repository")
		return
	}
	d.Model.Hooks = append(d.Model.Hooks, interlace.Hook{
		Name: "extension " + found[1], Phase: interlace.BeforeWrite, Version: n.Text, Func: loadExtension(found[1], found[2]),
	})
}

// loadExtension downloads only what is neither linked in nor installed.
func loadExtension(name, repository string) func(context.Context, *interlace.HookContext) error {
	return func(ctx context.Context, hc *interlace.HookContext) error {
		rows, err := hc.Tx.Query(ctx, "SELECT 1 FROM duckdb_extensions() WHERE extension_name = lower(?) AND (loaded OR installed)", name)
		if err != nil {
			return err
		}
		present := rows.Next()
		if err := cmp.Or(rows.Err(), rows.Close()); err != nil {
			return err
		}
		quoted := hc.Tx.Dialect().Quote(name)
		if !present {
			if _, err := hc.Tx.Exec(ctx, "INSTALL "+quoted+" FROM "+cmp.Or(repository, "core")); err != nil {
				return err
			}
		}
		_, err = hc.Tx.Exec(ctx, "LOAD "+quoted)
		return err
	}
}
