package interlace_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

func TestBackupDuringBuildsRestores(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir, reg := t.Context(), t.TempDir(), interlace.NewRegistry()
	ok(reg.DefineFunction(interlace.Function{Name: "twice", Version: "1", Func: func(n int) int { return 2 * n }}))
	ok(reg.Register(
		interlace.Model{Name: "shop.log", SQL: "SELECT random() AS r, 'a'::ENUM('a', 'b') AS e", Materialize: materialize.Append{}},
		interlace.Model{Name: "total", SQL: "SELECT count(*) AS n FROM shop.log"},
		interlace.Model{Name: "doubled", SQL: "SELECT twice(n) AS n FROM total", Materialize: materialize.View{}},
	))
	wh, err := interlace.Open(ctx, interlace.Config{Path: filepath.Join(dir, "live.duckdb")})
	ok(err)
	defer wh.Close()
	_, err = wh.Build(ctx, reg)
	ok(err)

	building, stop := context.WithCancel(ctx)
	defer stop()
	var builder errgroup.Group
	builder.Go(func() (err error) {
		for building.Err() == nil && err == nil {
			_, err = wh.Build(ctx, reg)
		}
		return err
	})
	var copies []string
	for i := range 4 {
		copies = append(copies, filepath.Join(dir, "backups", fmt.Sprint("copy", i, ".duckdb")))
		ok(wh.Backup(ctx, copies[i]))
	}
	stop()
	ok(builder.Wait())
	if err := wh.Backup(ctx, filepath.Join(dir, "live.duckdb")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a backup over the warehouse itself: got %v", err)
	}
	if err := wh.Backup(building, filepath.Join(dir, "backups", "cancelled.duckdb")); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled backup: got %v", err)
	}
	if files, err := os.ReadDir(filepath.Join(dir, "backups")); len(files) != len(copies) {
		t.Errorf("the folder holds %v (%v)", files, err)
	}

	// A copy can be copied by a process that may only read it, and lacks the Go function.
	reader, err := interlace.Open(ctx, interlace.Config{Path: copies[0], ReadOnly: true})
	ok(err)
	copies[0] = filepath.Join(dir, "second.duckdb")
	ok(errors.Join(reader.Backup(ctx, copies[0]), reader.Close()))

	for _, path := range copies {
		restored, err := interlace.Open(ctx, interlace.Config{Path: path})
		ok(err)
		var logged, total, doubled int
		ok(restored.DB().QueryRowContext(ctx, "SELECT (SELECT count(*) FROM shop.log), n FROM total").Scan(&logged, &total))
		_, err = restored.Build(ctx, reg)
		ok(err)
		ok(restored.DB().QueryRowContext(ctx, "FROM doubled").Scan(&doubled))
		if logged != total || doubled != 2*(logged+1) {
			t.Errorf("%s has %d rows and a total of %d, and twice one more is %d", path, logged, total, doubled)
		}
		ok(restored.Close())
	}
}
