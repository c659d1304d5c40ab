package server

import (
	"context"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

func TestReadingAnEngineNeedsNoWriteRights(t *testing.T) {
	for server, restrict := range map[*testserver.Server]func(t *testing.T, admin engine.Engine, dsn, schema string) string{
		testserver.Postgres: func(_ *testing.T, _ engine.Engine, dsn, _ string) string {
			return dsn + "&role=pg_read_all_data&default_transaction_read_only=on"
		},
		testserver.MySQL: func(t *testing.T, admin engine.Engine, dsn, schema string) string {
			user := schema + "@'127.0.0.1'"
			exec(t, admin, "CREATE USER "+user+" IDENTIFIED BY '"+schema+"'")
			t.Cleanup(func() {
				_, err := admin.Exec(context.Background(), "DROP USER "+user)
				must(t, err)
			})
			exec(t, admin, "GRANT SELECT ON "+schema+".* TO "+user)
			return schema + ":" + schema + dsn[strings.LastIndex(dsn, "@"):strings.LastIndex(dsn, "/")+1] + schema
		},
	} {
		t.Run(server.Name, func(t *testing.T) {
			dsn, schema := server.DSN(t), server.Schema(t)
			admin, orders := server.OpenDSN(t, dsn), schema+".orders"
			exec(t, admin, "CREATE SCHEMA "+schema)
			exec(t, admin, "CREATE TABLE "+orders+" (id int, who varchar(9), amount decimal(5,2), day date)")
			exec(t, admin, "INSERT INTO "+orders+" VALUES (1, 'ann', 1.50, '2024-01-02'), (2, 'Ann', 2, '2024-01-03')")
			app := server.OpenDSN(t, restrict(t, admin, dsn, schema))
			home := openDuckDB(t).(engine.Home)
			wh, err := interlace.Open(t.Context(), interlace.Config{Home: home, Engines: map[string]engine.Engine{"app": app}})
			must(t, err)
			defer wh.Close()

			reg := interlace.NewRegistry()
			must(t, reg.Register(
				interlace.Model{
					Name: "live", Engine: "app", Materialize: materialize.Ephemeral{}, Checks: []check.Check{check.Unique("id")},
					SQL: "SELECT * FROM " + orders + " WHERE who = 'ann'",
				},
				interlace.Model{Name: "totals", SQL: "SELECT sum(amount) || ' ' || max(day) AS s FROM live"},
			))
			for _, expected := range []string{"1.50 2024-01-02", "3.50 2024-01-03"} {
				_, err = wh.Build(t.Context(), reg)
				must(t, err)
				want(t, home, "FROM totals", expected)
				exec(t, admin, "UPDATE "+orders+" SET who = 'ann'")
			}
			_, err = wh.GC(t.Context(), interlace.GCOptions{})
			must(t, err)
		})
	}
}
