package connector_test

import (
	"encoding/json"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/service/events"
)

// One row comes in both ways, from files, on each engine that can be the home.
func TestFetchAndEventsOnEachHome(t *testing.T) {
	const (
		row     = `{"id": 1, "n": 2, "d": 1.25, "s": "é", "j": {"k": [1]}, "u": "00000000-0000-4000-8000-00000000000f", "ts": "2024-01-02T03:04:05Z", "l": [1, 2], "f": 0.5}`
		columns = "-- @kind: events\nid BIGINT NOT NULL\nn TINYINT\nd DECIMAL(6,2)\ns VARCHAR\nj JSON\nu UUID\nts TIMESTAMPTZ\nf DOUBLE\n"
	)
	for _, home := range []string{"duckdb", "postgres"} {
		t.Run(home, func(t *testing.T) {
			r := newRig(t, "models/collected.sql", columns, "lib/api.star", `
def fetch(last_value): return {"rows": [dict(`+row+`, id = len(lookup("fetched", "id", "ts", [1])) + 1, s = last_value)]}`,
				"models/fetched.sql", `-- @kind: append
-- @fetch
-- @incremental: d
SELECT id::BIGINT AS id, n::TINYINT AS n, d::DECIMAL(6,2) AS d, s::VARCHAR AS s, j::JSON AS j, u::UUID AS u, ts::TIMESTAMPTZ AS ts, l::INT[] AS l, f::DOUBLE AS f FROM api()`)
			r.write("models/portable.sql", `-- @fetch
SELECT x::BOOLEAN AS a, n::INT AS b, n::BIGINT AS c, f::DOUBLE AS d, s::TEXT AS e, u::UUID AS f, x::DATE AS g, ts::TIMESTAMP AS h, ts::TIMESTAMPTZ AS i, d::DECIMAL(6,2) AS j FROM api()`)
			if home == "postgres" {
				r.home = testserver.Postgres.Open(t).(engine.Home)
			}
			r.run()
			reg := interlace.NewRegistry()
			r.ok(r.load().Register(reg.Scope))
			collector := events.NewCollector(r.wh, reg, events.Options{})
			defer collector.Close()
			r.ok(collector.Collect(t.Context(), "collected", json.RawMessage(row)))
			r.run()
			r.want("SELECT s FROM main.fetched WHERE id = 2", "1.25")
			r.ok(collector.Collect(t.Context(), "collected", json.RawMessage(row)))
			r.write("models/collected.sql", columns+"more DATE")
			r.run()
			r.run()
			r.want("SELECT count(*) FROM main.collected c JOIN main.fetched f USING (id, n, d, u, ts, f) WHERE c.s = 'é' AND c.j::TEXT = f.j::TEXT AND more IS NULL", "2")
		})
	}
}
