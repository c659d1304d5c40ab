package windows

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

var (
	seeds     = flag.Uint64("seeds", 4, "how many random histories to run")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first")
	steps     = flag.Int("steps", 6, "how many refreshes each has")
)

type (
	model   = interlace.Model
	options = interlace.PlanOptions
)

var (
	refresh = options{Refresh: true}
	byID    = []string{"id"}
	// origin is a Wednesday, shortly before a month ends.
	origin = time.Date(2025, 2, 26, 0, 0, 0, 0, time.UTC)
)

func hour(n int) time.Time { return origin.Add(time.Duration(n) * time.Hour) }

func days(n int) materialize.Span {
	return materialize.Span{Duration: time.Duration(n) * 24 * time.Hour}
}

// fact is a row of the source. Its time is in hours since the origin.
type fact struct{ id, hour, shop, amount int }

// noTime stands for NULL.
const noTime = -1 << 30

func (f fact) time() string {
	if f.hour == noTime {
		return ""
	}
	return hour(f.hour).Format(time.DateTime)
}

// world is a warehouse with the host's tables raw(id, ts, shop, amount) and
// raw_shops(shop, rate). The file raw.csv holds the same rows as the first.
type world struct {
	*testing.T
	wh  *interlace.Warehouse
	reg *interlace.Registry
	dir string
	now time.Time
}

func onDuckDB(t *testing.T) *world { return open(t, interlace.Config{}) }

func onPostgres(t *testing.T) *world {
	address, err := url.Parse(testserver.Postgres.DSN(t))
	if err != nil {
		t.Fatal(err)
	}
	settings := address.Query()
	settings.Set("search_path", "public,main")
	address.RawQuery = settings.Encode()
	home, err := postgres.Open(t.Context(), postgres.Config{DSN: address.String()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { (&world{T: t}).must(home.Close()) })
	return open(t, interlace.Config{Home: home})
}

func open(t *testing.T, cfg interlace.Config) *world {
	w := &world{T: t, reg: interlace.NewRegistry(), dir: t.TempDir(), now: hour(24 * 100)}
	cfg.Dir, cfg.Logger, cfg.Now = w.dir, slog.New(slog.DiscardHandler), func() time.Time { return w.now }
	var err error
	w.wh, err = interlace.Open(t.Context(), cfg)
	w.must(err)
	t.Cleanup(func() { w.must(w.wh.Close()) })
	w.exec(`CREATE TABLE raw (id INTEGER, ts TIMESTAMP, shop INTEGER, amount INTEGER)`,
		`CREATE TABLE raw_shops (shop INTEGER, rate INTEGER)`, `INSERT INTO raw_shops VALUES (0, 1), (1, 1), (2, 1)`)
	return w
}

const fromFile = `read_csv('raw.csv', header = true, columns = {id: 'INTEGER', ts: 'TIMESTAMP', shop: 'INTEGER', amount: 'INTEGER'})`

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) exec(statements ...string) {
	w.Helper()
	for _, s := range statements {
		_, err := w.wh.DB().ExecContext(w.Context(), s)
		w.must(err)
	}
}

func (w *world) file(name string, lines ...string) {
	w.Helper()
	w.must(os.WriteFile(filepath.Join(w.dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

// source replaces the rows of raw and raw.csv.
func (w *world) source(facts ...fact) {
	w.Helper()
	lines, values := []string{"id,ts,shop,amount"}, []string{}
	for _, f := range facts {
		lines = append(lines, fmt.Sprintf("%d,%s,%d,%d", f.id, f.time(), f.shop, f.amount))
		values = append(values, fmt.Sprintf("(%d, CAST(nullif('%s', '') AS TIMESTAMP), %d, %d)", f.id, f.time(), f.shop, f.amount))
	}
	w.file("raw.csv", lines...)
	if w.exec(`DELETE FROM raw`); len(facts) > 0 {
		w.exec(`INSERT INTO raw VALUES ` + strings.Join(values, ", "))
	}
}

func (w *world) set(models ...model) {
	w.Helper()
	w.must(w.reg.Replace(models...))
}

func (w *world) try(opts options) (*interlace.Result, error) {
	return interlace.NewExecutor(w.wh, interlace.ExecutorOptions{Workers: 2}).Build(w.Context(), w.reg, opts)
}

func (w *world) build(opts options) *interlace.Result {
	w.Helper()
	res, err := w.try(opts)
	w.must(err)
	return res
}

// step refreshes from these rows.
func (w *world) step(facts ...fact) *interlace.Result {
	w.Helper()
	w.source(facts...)
	return w.build(refresh)
}

func (w *world) fails(opts options, words string) {
	w.Helper()
	if _, err := w.try(opts); err == nil || !strings.Contains(err.Error(), words) {
		w.Fatalf("got the error %v, want %q", err, words)
	}
}

// query returns sorted rows, with a bar between columns and a time as its hour since the origin.
func (w *world) query(query string) ([]string, error) {
	rows, err := w.wh.DB().QueryContext(w.Context(), query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	var lines []string
	for err == nil && rows.Next() {
		values, cells := make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			values[i] = new(any)
		}
		err = rows.Scan(values...)
		for i, v := range values {
			if cells[i] = fmt.Sprint(*v.(*any)); *v.(*any) == nil {
				cells[i] = "NULL"
			} else if t, ok := (*v.(*any)).(time.Time); ok {
				cells[i] = fmt.Sprint(int(t.Sub(origin).Hours()))
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	slices.Sort(lines)
	return lines, errors.Join(err, rows.Err())
}

func (w *world) lines(query string) []string {
	w.Helper()
	lines, err := w.query(query)
	w.must(err)
	return lines
}

func (w *world) rows(query string, want ...string) {
	w.Helper()
	if got := w.lines(query); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Fatalf("%s:\n got %q\nwant %q", query, got, want)
	}
}

func late(res *interlace.Result, name string) int64 {
	return res.Models[slices.IndexFunc(res.Models, func(m interlace.ModelResult) bool { return m.Model == name })].Late
}
