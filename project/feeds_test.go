package project_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
	"github.com/interlace-go/interlace/source"
)

func TestSourcesOfInterlaceYAML(t *testing.T) {
	s := newSite(t, files{
		".env": "DSN=postgres://app:s3cret@db.example/app",
		"interlace.yaml": `
sources:
  app:
    database: ${DSN}
    slot: reports
    tables:
      - public.loans
      - {table: desks, name: counters, tenant_key: id, types: {id: BIGINT}, checks: [{unique: id}]}
`,
		"models/m.sql": "MODEL (materialized view);\nSELECT count(*) AS n FROM __source('loans'), counters",
	})
	var got project.SourceConfig
	s.opts.Source = func(c project.SourceConfig) source.Source {
		got = c
		return source.Func(func(_ context.Context, position string, w *source.Writer) error {
			if position != "" {
				return nil
			}
			for _, table := range c.Tables {
				w.Reset(table, []interlace.Column{{Name: "id", Type: "BIGINT"}}, "id")
				w.Insert(table, int64(1))
				w.Insert(table, int64(2))
			}
			return w.Commit("copied")
		})
	}
	s.build()
	s.want("SELECT n, id FROM m, app.loans", "4|1", "4|2")
	equal(t, got, project.SourceConfig{
		DSN: "postgres://app:s3cret@db.example/app", Slot: "reports", Tables: []string{"public.loans", "desks"},
		Types: map[string]map[string]string{"desks": {"id": "BIGINT"}},
	})
	counters := modelOf(t, load(t, s.files, s.opts), "counters")
	equal(t, fmt.Sprintf("%s %d %d %s", counters.TenantKey, len(counters.Checks), counters.Line, counters.Schedule.Every), "id 1 8 1m0s")

	_, err := project.Load(s.files.fs(), project.Options{})
	wantError(t, err, "Options.Source")
	_, err = project.LoadConfig(files{"interlace.yaml": "sources: {app: {database: x, tables: [a, a, {name: b}]}}"}.fs(), s.opts)
	wantError(t, err, "needs slot", "listed twice", "a map with table")
}
