package host

import (
	"bytes"
	"fmt"
	"log/slog"
	"regexp"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/store"
)

func TestManyRecordsAreStoredAsFewAre(t *testing.T) {
	onEachHome(t, func(w *world) {
		home, err := openHome(w.Context(), w.home)
		w.must(err)
		defer func() { w.must(home.Close()) }()
		w.exec(`CREATE TABLE one_by_one (id TEXT, n BIGINT)`, `CREATE TABLE together (id TEXT, n BIGINT)`)
		awkward := []string{"", "NULL", " a, b ", `{"q": "\"\\"}`, "[']", "é\n?"}
		var b store.Batch
		var rows [][]any
		var ids []any
		for i := range 40 {
			id := awkward[i%len(awkward)]
			if i >= len(awkward) {
				id += fmt.Sprint(i)
			}
			rows = append(rows, []any{id, int64(i) << 40})
			b.Insert("one_by_one", rows[i:])
			if i >= 20 {
				ids = append(ids, id)
			}
		}
		b.Insert("together", rows)
		b.Delete("together", ids, "n > ?", int64(20)<<40)
		w.must(b.Commit(w.Context(), home))
		w.rows(`SELECT count(*), (SELECT count(*) FROM together) FROM together JOIN one_by_one USING (id, n)`, "21|21")
	})
}

func TestEachRunAndModelIsLogged(t *testing.T) {
	var log bytes.Buffer
	wh, err := interlace.Open(t.Context(), interlace.Config{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	w := &world{T: t, wh: wh, reg: interlace.NewRegistry()}
	w.must(err)
	defer func() { w.must(wh.Close()) }()
	w.tenant("good", table("m", `SELECT 1 AS n`))
	for range 3 {
		log.Reset()
		w.build(refresh)
		wantLines(t, &log, `msg="model \w+" model=good.m run=\w+ env=prod`, `msg="apply finished" run=\w+`)
	}
	w.tenant("bad", table("m", `SELECT error('no luck') AS n`))
	w.fails(refresh, nil, "no luck")
	wantLines(t, &log, `ERROR msg="model failed" model=bad.m .*no luck`, `ERROR msg="apply failed" .*failed=1`)
}

func wantLines(t *testing.T, log *bytes.Buffer, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(log.Bytes()) {
			t.Errorf("no line matches %s:\n%s", pattern, log)
		}
	}
}
