package materialize

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

const (
	rowHashColumn   = "_hash"
	groupHashColumn = "_content_hash"
)

// HashMerge is [Merge] that stores a hash of each row's other columns, and
// updates a row only if the hash differs.
type HashMerge struct {
	// Key names the columns that identify a row. It is required.
	Key      []string
	NullKeys NullKeys
	// HashColumn is added to the table. Empty means _hash.
	HashColumn     string
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer].
func (m HashMerge) Settings() (Settings, error) {
	return newSettings("hash_merge").key(m.Key, m.NullKeys).unless("hash_column", m.HashColumn, rowHashColumn).policy(m.OnSchemaChange).done()
}

// Traits implements [Describer].
func (m HashMerge) Traits() Traits {
	return Merge{Key: m.Key, OnSchemaChange: m.OnSchemaChange}.Traits()
}

func (m HashMerge) hash(d *engine.Dialect) engine.Column {
	return engine.Column{Name: cmp.Or(m.HashColumn, rowHashColumn), Type: d.Types.OrStandard().Text}
}

// Shape implements [Shaper].
func (m HashMerge) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return m.OnSchemaChange.shape(d, source, existing, m.hash(d))
}

// Write implements [Materializer].
func (m HashMerge) Write(ctx context.Context, b *Build) (Outcome, error) {
	return stageAndApply(ctx, b, m)
}

func (m HashMerge) apply(ctx context.Context, b *Build, rows *Rows) error {
	hash := m.hash(b.dialect())
	inherited := b.inherits(hash)
	rows, err := b.admitKeyed(ctx, rows, m.Key, m.NullKeys, m.OnSchemaChange, hash)
	if err != nil {
		return err
	}
	if err := b.checkCarriedKey(ctx, m.Key, "TRUE"); err != nil {
		return err
	}
	hash, _ = find(b.Existing, hash.Name)
	if inherited {
		if err := m.rehash(ctx, b, rows.Columns, hash); err != nil {
			return err
		}
	}
	if rows, err = b.derive(ctx, rows, b.withHash(rows, m.Key, hash.Name)); err != nil {
		return err
	}
	return b.upsert(ctx, rows, m.Key, []engine.Column{hash})
}

// rehash corrects the stored hashes of rows that another strategy has changed.
func (m HashMerge) rehash(ctx context.Context, b *Build, columns []engine.Column, hash engine.Column) error {
	key, err := pick(columns, m.Key...)
	if err != nil {
		return err
	}
	// Another's table may hold a key twice.
	right, err := b.Stage(ctx, fmt.Sprintf("SELECT %[1]s, CASE WHEN min(%[2]s) = max(%[2]s) THEN min(%[2]s) END AS %[2]s FROM %[3]s GROUP BY %[1]s",
		b.refs("", key), b.ref("", hash.Name), subquery(b.withHash(&Rows{Table: b.Target, Columns: columns}, m.Key, hash.Name), "_hashed")))
	if err != nil {
		return err
	}
	if err := b.index(ctx, key, right.Table); err != nil {
		return err
	}
	u := update{
		from: b.table(right.Table), key: key, on: b.sameKey("_old", "_new", key, nil),
		when: b.ref("_old", hash.Name) + " IS NOT NULL AND " + b.differs("_old", "_new", []engine.Column{hash}),
	}
	u.assign(hash.Name, b.ref("_new", hash.Name))
	return b.update(ctx, u)
}

// withHash selects rows with a hash of all but their key. The order of the
// columns does not count, but their names do: a renamed one has yet to be filled.
func (b *Build) withHash(rows *Rows, key []string, as string) string {
	d := b.dialect()
	values := without(rows.Columns, key...)
	slices.SortFunc(values, func(x, y engine.Column) int { return cmp.Compare(sqltree.Fold(x.Name), sqltree.Fold(y.Name)) })
	label := sha256.Sum256(fmt.Appendf(nil, "%q", each(values, func(c engine.Column) string { return sqltree.Fold(c.Name) })))
	// The label takes the hash column's name, which no column of rows has.
	labelled := fmt.Sprintf("SELECT %s, '%x' AS %s FROM %s", b.refs("", rows.Columns), label[:6], d.Quote(as), b.table(rows.Table))
	hash := d.RowHash(append(values, engine.Column{Name: as, Type: d.Types.OrStandard().Text}))
	return "SELECT " + b.refs("", rows.Columns) + ", " + hash + " AS " + d.Quote(as) + " FROM " + subquery(labelled, "_rows")
}

// Tracked keeps groups of rows: it replaces a group whole if any of its rows
// changed, and deletes the groups that the source lacks.
type Tracked struct {
	// Key names the columns that identify a group. It is required.
	Key      []string
	NullKeys NullKeys
	// HashColumn is added to the table, and holds a hash of the row's group.
	// Empty means _content_hash.
	HashColumn     string
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer].
func (m Tracked) Settings() (Settings, error) {
	return newSettings("tracked").key(m.Key, m.NullKeys).unless("hash_column", m.HashColumn, groupHashColumn).policy(m.OnSchemaChange).done()
}

// Traits implements [Describer].
func (m Tracked) Traits() Traits {
	t := tableTraits(StoreGroups, m.Key, m.OnSchemaChange)
	t.RemovesMissing = true
	return t
}

func (m Tracked) hash(d *engine.Dialect) engine.Column {
	return engine.Column{Name: cmp.Or(m.HashColumn, groupHashColumn), Type: d.Types.OrStandard().Text}
}

// Shape implements [Shaper].
func (m Tracked) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return m.OnSchemaChange.shape(d, source, existing, m.hash(d))
}

// Write implements [Materializer].
func (m Tracked) Write(ctx context.Context, b *Build) (Outcome, error) {
	return stageAndApply(ctx, b, m)
}

func (m Tracked) apply(ctx context.Context, b *Build, rows *Rows) error {
	if err := b.checkNulls(ctx, rows, m.Key, m.NullKeys); err != nil {
		return err
	}
	hash := m.hash(b.dialect())
	inherited := b.inherits(hash)
	rows, err := b.admit(ctx, rows, m.OnSchemaChange, hash)
	if err != nil {
		return err
	}
	hash, _ = find(b.Existing, hash.Name)
	key, err := pick(rows.Columns, m.Key...)
	if err != nil {
		return err
	}
	list, h := b.refs("", key), b.ref("", hash.Name)
	groups, err := b.derive(ctx, rows, "SELECT "+list+", "+b.dialect().GroupHash(h)+" AS "+h+
		" FROM "+subquery(b.withHash(rows, m.Key, hash.Name), "_hashed")+" GROUP BY "+list)
	if err != nil {
		return err
	}
	if err := b.index(ctx, key, groups.Table, rows.Table, b.Target); err != nil {
		return err
	}
	intact := b.sameKey(b.self(), b.other(), key, rows) + " AND " + b.ref(b.self(), hash.Name) + " = " + b.ref(b.other(), hash.Name)
	outdated := b.InPart() + " AND NOT " + b.anyRow(b.table(groups.Table)+" AS "+b.other(), intact)
	if inherited {
		outdated = "TRUE"
	}
	if rows, err = b.keepValues(ctx, rows, outdated, m.Key, hash); err != nil {
		return err
	}
	if err := b.Delete(ctx, outdated); err != nil {
		return err
	}
	if groups, err = b.newKeys(ctx, groups, key); err != nil || groups.Count == 0 {
		return err
	}
	return b.insert(ctx, append(slices.Clone(rows.Columns), hash), fmt.Sprintf("SELECT %s, _group.%s FROM %s AS _new JOIN %s AS _group ON %s",
		b.refs("_new", rows.Columns), h, b.table(rows.Table), b.table(groups.Table), b.sameKey("_new", "_group", key, rows)))
}
