package duckdb_test

import (
	"path/filepath"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine/duckdb"
)

func TestOnlySettingsThatChangeResultsRebuild(t *testing.T) {
	path, reg := filepath.Join(t.TempDir(), "w.duckdb"), interlace.NewRegistry()
	noError(t, reg.Register(interlace.Model{Name: "half", SQL: "SELECT 7 / 2 AS n"}))
	for _, step := range []struct {
		settings     map[string]string
		status, half string
	}{
		{nil, "built", "3.5"},
		{map[string]string{"threads": "1"}, "skipped", "3.5"},
		{map[string]string{"integer_division": "true"}, "built", "3"},
		{map[string]string{"Integer_Division": "TRUE"}, "skipped", "3"},
	} {
		home := openEngine(t, duckdb.Config{Path: path, Settings: step.settings})
		wh, err := interlace.Open(t.Context(), interlace.Config{Home: home})
		noError(t, err)
		res, err := wh.Build(t.Context(), reg)
		noError(t, err)
		if m, _ := res.Model("half"); string(m.Status) != step.status {
			t.Errorf("with %v it was %s, want %s", step.settings, m.Status, step.status)
		}
		wantValue(t, home, "FROM half", step.half)
		noError(t, wh.Close())
		noError(t, home.Close())
	}
}

func TestHostsSettingsReachNobodyElse(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	_, err := e.DB().ExecContext(t.Context(), "CREATE SCHEMA other; USE other; SET TimeZone = 'Asia/Kolkata'")
	noError(t, err)
	var got string
	noError(t, e.DB().QueryRowContext(t.Context(), "SELECT current_schema() || current_setting('TimeZone')").Scan(&got))
	if got != "mainUTC" {
		t.Errorf("the next caller has %s", got)
	}
}
