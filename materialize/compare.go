package materialize

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// This file finds which rows a Replace has changed. Only values decide that, never an engine's own
// hashes: DuckDB's are equal for one in 256 pairs of texts that differ only in every eighth byte.

// maxPaired is how many columns can be compared on PostgreSQL, where two rows side by side must fit in a page.
const maxPaired = 150

func (b *Build) comparable() bool {
	d := b.dialect()
	return multiset.Distinguishable(d, b.Existing) && (d.SQL == sqltree.DuckDB || len(b.Existing) <= maxPaired)
}

// identity returns expressions that agree for two rows of Target's columns only if nothing can tell the rows apart.
func (b *Build) identity(alias string) []string {
	d := b.dialect()
	var exprs []string
	for _, c := range b.Existing {
		value := b.ref(alias, c.Name)
		switch t := d.ParseType(c.Type); {
		case t.Kind == engine.KindFloat && d.SQL == sqltree.DuckDB: // its two zeros are equal
			exprs = append(exprs, value, "signbit("+value+")")
		case t.Kind != engine.KindFloat && comparesExactly(t):
			exprs = append(exprs, value)
		default:
			exprs = append(exprs, d.Bytewise(d.Text(value, c.Type)))
		}
	}
	return exprs
}

// replaceCompared replaces the table unless it has the source's rows in their order, and logs only those that differ.
func (r Replace) replaceCompared(ctx context.Context, b *Build) error {
	rows, err := b.StageSource(ctx)
	if err != nil {
		return err
	}
	b.give(rows)
	if same, err := b.sameCollations(ctx, rows); !same || err != nil {
		b.ChangeLog = engine.Name{}
		if err != nil {
			return err
		}
		return r.replace(ctx, b)
	}
	moved, err := b.stageMoved(ctx, rows, "TRUE")
	if err != nil || moved.Count == 0 {
		return err
	}
	var net *Rows
	if b.logging() {
		if net, err = b.findNet(ctx, rows, moved); err != nil {
			return err
		}
	}
	log := b.ChangeLog
	b.ChangeLog = engine.Name{}
	if err := r.replace(ctx, b); err != nil || net == nil || b.LogLimit > 0 && net.Count > b.LogLimit {
		return err
	}
	b.ChangeLog = log
	b.created = true // the order has changed, if nothing else
	b.written = Outcome{}
	gone, came := b.signed(net)
	if b.written.Deleted, err = b.count(ctx, gone); err != nil {
		return err
	}
	b.written.Inserted = net.Count - b.written.Deleted
	if err := b.logTarget(ctx, changeDelete, gone); err != nil {
		return err
	}
	return b.logTarget(ctx, changeInsert, came)
}

// sameCollations asks whether texts compare alike in rows and in Target, since DuckDB does not describe that.
// A table on another engine keeps its own collations when it is replaced.
func (b *Build) sameCollations(ctx context.Context, rows *Rows) (same bool, err error) {
	d := b.dialect()
	texts := slices.DeleteFunc(slices.Clone(b.Existing), func(c engine.Column) bool { return d.ParseType(c.Type).Kind != engine.KindText })
	if len(texts) == 0 || d.SQL != sqltree.DuckDB {
		return true, nil
	}
	// The answers turn on case, accents, their encoding, and where a language sorts the letter.
	answers := each(texts, func(c engine.Column) string {
		return fmt.Sprintf("[%[1]s = '\u00c4', %[1]s = 'a', %[1]s = 'a\u0308', %[1]s < 'b']", b.ref("", c.Name))
	})
	ask := func(table engine.Name) string {
		return fmt.Sprintf("(SELECT [%s] FROM (SELECT %s FROM %s WHERE FALSE UNION ALL SELECT %s))",
			commas(answers), b.refs("", texts), b.table(table), commas(slices.Repeat([]string{"'\u00e4'"}, len(texts))))
	}
	err = b.scan(ctx, "SELECT "+ask(b.Target)+" = "+ask(rows.Table), &same)
	return same, err
}

// bucketRows is about how many rows share a bucket.
const bucketRows = 32

// findNet returns the signed rows by which rows differ from Target, or nil if finding them would cost too much.
func (b *Build) findNet(ctx context.Context, rows, moved *Rows) (*Rows, error) {
	if moved.Count <= b.CompareLimit {
		return b.stageNet(ctx, b.halves(moved)...)
	}
	if b.dialect().SQL != sqltree.DuckDB {
		return nil, nil
	}
	// One row that came or went puts all the later ones out of place. Sums of hashes point
	// to the buckets that hold such rows, and without those the rest line up again.
	hash := "hash(" + commas(b.identity("")) + ")"
	bucket := fmt.Sprint(hash, " % ", rows.Count/bucketRows+1)
	limit := b.CompareLimit / bucketRows
	buckets, err := b.Stage(ctx, fmt.Sprintf(
		"SELECT __il_bucket FROM (SELECT %s AS __il_bucket, -(%s >> 32)::BIGINT AS n FROM %s UNION ALL SELECT %[1]s, (%[2]s >> 32)::BIGINT FROM %[4]s) GROUP BY 1 HAVING sum(n) <> 0 LIMIT %d",
		bucket, hash, b.target(), b.table(rows.Table), limit+1))
	if err != nil || buckets.Count > limit {
		return nil, err
	}
	suspect := bucket + " IN (FROM " + b.table(buckets.Table) + ")"
	if moved, err = b.stageMoved(ctx, rows, "NOT "+suspect); err != nil || moved.Count > b.CompareLimit {
		return nil, err
	}
	return b.stageNet(ctx, append(b.halves(moved), b.signedAs(-1, b.target()+" WHERE "+suspect), b.signedAs(1, b.table(rows.Table)+" WHERE "+suspect))...)
}

func (b *Build) signedAs(sign int, from string) string {
	return fmt.Sprintf("SELECT %s, %d AS %s FROM %s", b.refs("", b.Existing), sign, multiset.Sign, from)
}

// stageMoved stages the positions at which Target and rows differ, with the row of each. That
// is cheap, and leaves little to match up when rows were updated in place or added at the end.
func (b *Build) stageMoved(ctx context.Context, rows *Rows, where string) (*Rows, error) {
	d := b.dialect()
	numbered := func(table engine.Name, alias string) string {
		return subquery("SELECT *, row_number() OVER () AS "+multiset.Order+" FROM "+b.table(table)+" WHERE "+where, alias)
	}
	from := numbered(b.Target, "_old") + " FULL JOIN " + numbered(rows.Table, "_new") + " ON _old." + multiset.Order + " = _new." + multiset.Order
	if d.SQL == sqltree.DuckDB {
		from = numbered(b.Target, "_old") + " POSITIONAL JOIN " + numbered(rows.Table, "_new")
	}
	var list []string
	differs := []string{"_old." + multiset.Order + " IS NULL", "_new." + multiset.Order + " IS NULL"}
	for _, side := range []string{"_old", "_new"} {
		list = append(list, side+"."+multiset.Order+" AS "+side)
		for i, c := range b.Existing {
			list = append(list, fmt.Sprint(b.ref(side, c.Name), " AS ", side, i))
		}
	}
	fresh := b.identity("_new")
	for i, old := range b.identity("_old") {
		differs = append(differs, "NOT "+d.Same(old, fresh[i]))
	}
	return b.Stage(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT %d", commas(list), from, anyOf(differs), b.CompareLimit+1))
}

// halves returns signed queries for the two sides of what stageMoved found.
func (b *Build) halves(moved *Rows) []string {
	half := func(side string, sign int) string {
		list := make([]string, len(b.Existing))
		for i, c := range b.Existing {
			list[i] = fmt.Sprint(side, i, " AS ", b.ref("", c.Name))
		}
		return b.signedAs(sign, subquery("SELECT "+commas(list)+" FROM "+b.table(moved.Table)+" WHERE "+side+" IS NOT NULL", "_half"))
	}
	return []string{half("_old", -1), half("_new", 1)}
}

// stageNet stages the rows of some signed queries that do not cancel each other.
func (b *Build) stageNet(ctx context.Context, signed ...string) (*Rows, error) {
	both, err := b.Stage(ctx, "SELECT *, row_number() OVER () AS "+multiset.Order+" FROM "+subquery(strings.Join(signed, " UNION ALL "), "_both"))
	if err != nil {
		return nil, err
	}
	return b.Stage(ctx, fmt.Sprintf(`SELECT %s, CASE WHEN _net.n > 0 THEN 1 ELSE -1 END AS %s
FROM (SELECT min(%s) AS nth, CAST(sum(%[2]s) AS BIGINT) AS n FROM %[4]s GROUP BY %s HAVING sum(%[2]s) <> 0) AS _net
JOIN %[4]s AS _both ON _both.%[3]s = _net.nth, generate_series(1, abs(_net.n)) AS _copies`,
		b.refs("_both", b.Existing), multiset.Sign, multiset.Order, b.table(both.Table), commas(b.identity(""))))
}

// signed returns FROM clauses for the rows of stageNet that go, and for those that come.
func (b *Build) signed(net *Rows) (gone, came string) {
	return b.table(net.Table) + " WHERE " + multiset.Sign + " < 0", b.table(net.Table) + " WHERE " + multiset.Sign + " > 0"
}

// replacePart leaves the rows that stay the same where they are, if readers would be told of them.
func (b *Build) replacePart(ctx context.Context) error {
	rows, err := b.StageSource(ctx)
	if err != nil {
		return err
	}
	if rows, err = b.Align(ctx, rows, SchemaFail); err != nil {
		return err
	}
	if !b.logging() || !multiset.Distinguishable(b.dialect(), b.Existing) {
		return b.Overwrite(ctx, b.InPart(), rows)
	}
	hash := b.dialect().RowHash(rows.Columns)
	differing, err := b.Stage(ctx, fmt.Sprintf(
		"SELECT __il_hash FROM (SELECT %s AS __il_hash, -1 AS __il_n FROM %s WHERE %s UNION ALL SELECT %[1]s, 1 FROM %[4]s) AS _rows GROUP BY __il_hash HAVING sum(__il_n) <> 0",
		hash, b.target(), b.InPart(), b.table(rows.Table)))
	if err != nil || differing.Count == 0 {
		return err
	}
	differs := hash + " IN (SELECT __il_hash FROM " + b.table(differing.Table) + ")"
	if rows, err = b.Stage(ctx, b.selectAll(rows)+" WHERE "+differs); err != nil {
		return err
	}
	if err := b.Delete(ctx, b.InPart()+" AND "+differs); err != nil {
		return err
	}
	return b.Insert(ctx, rows)
}
