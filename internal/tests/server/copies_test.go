package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

// hundred is the rows of a source. The first has no id, and two notes differ only in case.
func hundred() string {
	rows := []string{"(NULL, 0, 'a')", "(1, 1, 'A')"}
	for id := 2; id < 100; id++ {
		rows = append(rows, fmt.Sprintf("(%d, %d, 'n%[1]d')", id, id%7))
	}
	return strings.Join(rows, ", ")
}

func TestCopiesMoveOnlyChanges(t *testing.T) {
	const query = "SELECT id, amount, note FROM ~_src.items"
	steps := []string{
		"UPDATE ~_src.items SET amount = 50 WHERE id = 5",
		"INSERT INTO ~_src.items VALUES (200, 1, NULL), (201, 1, 'a ')",
		"DELETE FROM ~_src.items WHERE id = 1 OR id = 200",
		"UPDATE ~_src.items SET amount = 9, note = 'b' WHERE id IS NULL",
	}
	for _, way := range []struct{ name, from, to string }{{"out", atHome, ""}, {"in", "", atHome}} {
		t.Run(way.name, func(t *testing.T) {
			eachPinned(t, func(t *testing.T, w *pinned) {
				strategies := []materialize.Materializer{
					materialize.FullMerge{Key: []string{"id"}, NullKeys: materialize.NullsMatch},
					materialize.Tracked{Key: []string{"note"}, NullKeys: materialize.NullsMatch},
					materialize.Append{},
				}
				steps := steps
				if w.slow {
					strategies, steps = strategies[:1], steps[2:3]
				}
				var models []interlace.Model
				for i, strategy := range strategies {
					name, sql := fmt.Sprint("~.m", i), query
					if _, appends := strategy.(materialize.Append); appends {
						sql += " WHERE id IS NULL OR id < 3"
					}
					models = append(models, interlace.Model{Name: name, SQL: sql, Engine: way.from, Materialize: strategy},
						interlace.Model{Name: name + "_read", SQL: "SELECT id, amount, note FROM " + name, Engine: way.to})
				}
				w.define(models...)
				change, source, reader := w.exec, w.sorted, w.atHome
				if way.from == atHome {
					change, source, reader = w.execAtHome, w.atHome, w.sorted
					change("CREATE SCHEMA ~_src")
				}
				change("CREATE TABLE ~_src.items (id integer, amount integer, note varchar(5))", "INSERT INTO ~_src.items VALUES "+hundred())
				w.build()
				for _, step := range steps {
					change(step)
					w.tap.loaded.Store(0)
					w.build()
					if n := w.tap.loaded.Load(); n == 0 || n > 12 {
						t.Errorf("%s: %d rows moved", step, n)
					}
					for i := range strategies {
						want := source(fmt.Sprint("SELECT id, amount, note FROM ~.m", i))
						if got := reader(fmt.Sprintf("SELECT * FROM ~.m%d_read", i)); got != want || i < 2 && got != source(query) {
							t.Errorf("%s: m%d\n got %s\nwant %s", step, i, got, want)
						}
					}
				}
			})
		})
	}
}
