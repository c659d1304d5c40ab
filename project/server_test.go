package project_test

import (
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
)

// The SQL that the loader writes itself must survive translation, and a grant must reach readers.
func TestOnPostgres(t *testing.T) {
	wh, err := interlace.Open(t.Context(), interlace.Config{Home: testserver.Postgres.Open(t).(engine.Home)})
	if err != nil {
		t.Fatal(err)
	}
	defer wh.Close()
	s := &site{T: t, wh: wh, files: files{
		"seeds/people.csv":        "id,mail,card\n1,jo@x.org,00000000-0000-0000-0000-00000000002a\n",
		"seeds/people.yml":        "seeds: [{name: people, columns: [{name: card, type: UUID}]}]",
		"sources/s.yml":           "sources: [{name: stock, schema: public, columns: [{name: n, type: BIGINT}], freshness: {strategy: column, column: n}}]",
		"functions/sql/twice.sql": "FUNCTION (arguments (n INTEGER), returns BIGINT);\nn * 2",
		"models/masked.sql": "-- @column: a = | mask_email\n-- @column: b = | mask_ssn\n-- @column: c = | hash_pii\n-- @column: d = | redact\n" +
			"SELECT id, mail AS a, mail AS b, mail AS c, mail AS d FROM people",
		"models/m.sql": `MODEL (columns (id (type TEXT, audits [unique])), post_hooks [sql("GRANT SELECT ON @@CTX:destination.qualified TO PUBLIC")]);
SELECT id, a, __udf("twice")(n) AS n FROM __ref("masked") CROSS JOIN __source("stock")`,
	}}
	s.exec("CREATE TABLE public.stock AS SELECT 4 AS n")
	s.build()
	var got string
	const query = "SELECT concat_ws('|', pg_typeof(id), a, n, has_table_privilege('public', 'main.m', 'SELECT')) FROM main.m"
	if err := wh.DB().QueryRowContext(t.Context(), query).Scan(&got); err != nil {
		t.Fatal(err)
	}
	equal(t, got, "text|j***@x.org|8|t")
	s.probeSeesEveryEdit("public")
}
