package cli

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/interlace-go/interlace/internal/testserver"
)

func TestFollowingPostgres(t *testing.T) {
	dsn := testserver.Postgres.DSN(t)
	db, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close(t.Context())
	exec := func(sql string) {
		t.Helper()
		if _, err := db.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	exec("CREATE TABLE loans (id int PRIMARY KEY, days int); INSERT INTO loans VALUES (1, 10), (2, 20)")
	t.Chdir(t.TempDir())
	t.Setenv("APP_DSN", dsn)
	err = errors.Join(
		writeFile("interlace.yaml", "sources:\n  app:\n    database: ${APP_DSN}\n    tables: [loans]\n    slot: "+strings.ToLower(rand.Text())),
		writeFile("models/total.sql", "SELECT sum(days) AS days FROM app.loans"),
	)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		says(t, Options{}, "sources drop app --force", exitOK)
		says(t, Options{}, "sources", exitOK, "no slot")
	}()
	says(t, Options{}, "plan", exitOK, "app.loans")
	says(t, Options{}, "sources", exitOK, "no slot")
	says(t, Options{}, "run", exitOK)
	exec("DELETE FROM loans WHERE id = 1; INSERT INTO loans VALUES (3, 300)")
	says(t, Options{}, "run", exitOK)
	says(t, Options{}, `query FROM"total"`, exitOK, "320")
	says(t, Options{}, "sources list", exitOK, "byte")
	says(t, Options{}, "sources drop app", exitFailure, "--force")
}
