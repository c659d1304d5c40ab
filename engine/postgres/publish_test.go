package postgres_test

import (
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
)

func publish(t *testing.T, e engine.Engine, pairs ...string) error {
	var views []engine.View
	for i := 0; i < len(pairs); i += 2 {
		views = append(views, engine.View{Name: engine.Name{Table: pairs[i]}, Target: engine.Name{Table: pairs[i+1]}})
	}
	tx, err := e.Begin(t.Context(), engine.TxOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := e.Publish(t.Context(), tx, views); err != nil {
		return err
	}
	return tx.Commit()
}

func TestPublishKeepsWhatIsAttached(t *testing.T) {
	e := fresh(t)
	exec(t, e,
		"CREATE TABLE one AS SELECT 1 AS id, 'x' AS gone",
		"CREATE TABLE longer AS SELECT 2 AS id, 'x' AS gone, 0 AS more",
		"CREATE TABLE other AS SELECT true AS first, 3 AS id")
	must(t, publish(t, e, "My View", "one"))
	// The roles are built in, so the test leaves none behind.
	exec(t, e,
		`ALTER VIEW "My View" OWNER TO pg_read_all_data`,
		`ALTER VIEW "My View" SET (security_barrier = true)`,
		`GRANT SELECT ON "My View" TO pg_monitor WITH GRANT OPTION`,
		`GRANT SELECT (id, gone) ON "My View" TO PUBLIC`,
		`COMMENT ON VIEW "My View" IS 'it''s ours?'`,
		`COMMENT ON COLUMN "My View".id IS 'the key'`,
		`ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_signal_backend`)
	const attached = `SELECT concat_ws(' | ', relowner::regrole, relacl, reloptions, obj_description(oid), attacl, col_description(oid, attnum))
		FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE relname = 'My View' AND attname = 'id'`
	before := value(t, e, attached)
	for i, table := range []string{"longer", "other"} {
		must(t, publish(t, e, "My View", table))
		want(t, e, attached, before)
		want(t, e, `SELECT id - 2 FROM "My View"`, string(rune('0'+i)))
	}
	want(t, e, "SELECT string_agg(viewname, ',') FROM pg_views WHERE schemaname = 'public'", "My View")
}

func TestPublishUnderOthersViews(t *testing.T) {
	e := fresh(t)
	exec(t, e,
		"CREATE TABLE one AS SELECT 1 AS id, 'x' AS unused",
		"CREATE TABLE moved AS SELECT true AS first, 2 AS id",
		"CREATE TABLE without AS SELECT 3 AS key")
	must(t, publish(t, e, "orders", "one"))
	exec(t, e, "CREATE VIEW report AS SELECT id * 10 AS n FROM orders", "CREATE VIEW summary AS SELECT sum(n) FROM report")

	must(t, publish(t, e, "orders", "moved"))
	want(t, e, "SELECT * FROM summary", "20")
	for _, target := range []string{"without", ""} {
		if err := publish(t, e, "orders", target); err == nil || !strings.Contains(err.Error(), "report") {
			t.Errorf("publishing %q: got %v, want an error that names the view in the way", target, err)
		}
		want(t, e, "SELECT * FROM summary", "20")
	}
}

func TestPublishGivesWayToAReaderOfTwoViews(t *testing.T) {
	e := fresh(t)
	exec(t, e, "CREATE TABLE one AS SELECT 1 AS n", "CREATE TABLE two AS SELECT 2 AS n")
	must(t, publish(t, e, "a", "one", "b", "one"))
	reader := begin(t, e, engine.TxOptions{})
	want(t, reader, "SELECT n FROM b", "1")

	done := make(chan error, 1)
	go func() { done <- publish(t, e, "a", "two", "b", "two") }()
	for value(t, e, "SELECT count(*) FROM pg_locks WHERE relation = 'b'::regclass AND NOT granted") == "0" && len(done) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
	want(t, reader, "SELECT n FROM a", "1")
	must(t, reader.Commit())
	must(t, <-done)
	want(t, e, "SELECT a.n + b.n FROM a, b", "4")
}
