package execute

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// smallProbe is the most rows of a probe's result that are kept as they are.
const smallProbe = 1000

// probe returns text that stands for the rows of a model's probe.
func (r *run) probe(ctx context.Context, n *compile.Node) (string, error) {
	rendered, err := r.Compiler.Render(ctx, n.ProbeQuery, r.binding(n, nil))
	if err != nil {
		return "", err
	}
	s := r.session(n)
	var text strings.Builder
	whole, err := scanText(ctx, s, rendered.SQL, smallProbe, func(row string) { text.WriteString(row) })
	if err != nil || whole {
		return text.String(), err
	}
	// A large result is summed, in any order, and by the engine if that can hash a row.
	sql := rendered.SQL
	if s.Dialect().SQL == sqltree.DuckDB {
		sql = "SELECT count(*), sum(hash(CAST(_row AS VARCHAR))) FROM (\n" + sql + "\n) AS _row"
	}
	var sum uint64
	_, err = scanText(ctx, s, sql, math.MaxInt, func(row string) {
		digest := sha256.Sum256([]byte(row))
		sum += binary.LittleEndian.Uint64(digest[:])
	})
	return fmt.Sprint(sum), err
}

// scanText gives each row of a query as text. It stops, and returns false, if there are more than limit.
func scanText(ctx context.Context, s engine.Session, sql string, limit int, each func(row string)) (whole bool, err error) {
	rows, err := s.Query(ctx, sql)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	names, err := rows.Columns()
	if err != nil {
		return false, err
	}
	values, targets := make([]any, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for n := 0; rows.Next(); n++ {
		if n == limit {
			return false, nil
		}
		if err := rows.Scan(targets...); err != nil {
			return false, err
		}
		var row strings.Builder
		for _, v := range values {
			fmt.Fprintf(&row, "%T %q,", v, fmt.Sprint(v))
		}
		each(row.String())
	}
	return true, rows.Err()
}
