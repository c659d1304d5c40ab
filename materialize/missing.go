package materialize

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
)

// A write that deletes rows and inserts others would put NULL in the columns
// that the source has stopped giving. It copies their stored values first.

// missing returns the columns of Target that rows lack, but for the strategy's own.
func (b *Build) missing(rows *Rows, own ...engine.Column) []engine.Column {
	return without(without(b.Existing, names(own)...), names(rows.Columns)...)
}

// keepValues gives rows the missing columns, from the stored rows that meet a
// condition. A row takes them from one that is equal to it, or else from the
// only one with its identity. Another's table keeps its defaults instead.
func (b *Build) keepValues(ctx context.Context, rows *Rows, where string, identity []string, own ...engine.Column) (*Rows, error) {
	missing := b.missing(rows, own...)
	if len(missing) == 0 || rows.Count == 0 || b.Foreign {
		return rows, nil
	}
	key, err := pick(rows.Columns, identity...)
	if err != nil {
		return nil, err
	}
	hash, peers, same := b.dialect().RowHash(rows.Columns), "0", "FALSE"
	if len(key) > 0 {
		peers = "count(*) OVER (PARTITION BY " + b.refs("", key) + ")"
		same = b.sameKey("_sole", "_new", key, nil)
	}
	numbered := func(columns, from string) string {
		return fmt.Sprintf("SELECT %s, %[2]s AS __il_hash, row_number() OVER (PARTITION BY %[2]s) AS __il_nth, %s AS __il_peers FROM %s", columns, hash, peers, from)
	}
	stored := numbered(b.refs("", b.Existing), b.target()+" WHERE "+where)
	values := each(missing, func(c engine.Column) string {
		return fmt.Sprintf("CASE WHEN _equal.__il_nth IS NULL THEN %s ELSE %s END AS %s", b.ref("_sole", c.Name), b.ref("_equal", c.Name), b.ref("", c.Name))
	})
	return b.derive(ctx, rows, fmt.Sprintf(`SELECT %s, %s FROM %s
LEFT JOIN %s ON _equal.__il_hash = _new.__il_hash AND _equal.__il_nth = _new.__il_nth
LEFT JOIN %s ON %s AND _sole.__il_peers = 1 AND _new.__il_peers = 1`,
		b.refs("_new", rows.Columns), commas(values), subquery(numbered(b.refs("", rows.Columns), b.table(rows.Table)), "_new"),
		subquery(stored, "_equal"), subquery(stored, "_sole"), same))
}

// keepValuesByKey is keepValues where at most one of the stored rows has each key.
func (b *Build) keepValuesByKey(ctx context.Context, rows *Rows, where string, key []engine.Column, own ...engine.Column) (*Rows, error) {
	missing := b.missing(rows, own...)
	if len(missing) == 0 || b.Foreign {
		return rows, nil
	}
	return b.derive(ctx, rows, fmt.Sprintf("SELECT %s, %s FROM %s AS _new LEFT JOIN %s ON %s",
		b.refs("_new", rows.Columns), b.refs("_old", missing), b.table(rows.Table),
		subquery("SELECT * FROM "+b.target()+" WHERE "+where, "_old"), b.sameKey("_old", "_new", key, rows)))
}
