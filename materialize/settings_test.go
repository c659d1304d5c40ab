package materialize_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	. "github.com/interlace-go/interlace/materialize"
)

func TestWrongSettings(t *testing.T) {
	there := engine.Name{Table: "t"}
	for want, m := range map[string]Materializer{
		"merge needs a key":       Merge{},
		`"ID" twice`:              FullMerge{Key: []string{"id", "ID"}},
		"unknown OnSchemaChange":  Append{OnSchemaChange: 99},
		"needs a time column":     Windowed{},
		"whole seconds":           Windowed{Column: "ts", Interval: -time.Hour},
		"skip the backfill":       Windowed{Column: "ts", Start: origin, NoBackfill: true},
		"needs a grain":           Cursor{Column: "ts"},
		"needs a unit":            Cursor{Column: "ts", Grain: GrainDay, Batch: Span{Count: 5}},
		"cannot be in months":     Cursor{Column: "n", Grain: GrainInteger, Lookback: Span{Months: 1}},
		"only if it appends":      Cursor{Column: "ts", Grain: GrainDay, Exclusive: true},
		"cannot write with":       Cursor{Column: "ts", Grain: GrainDay, Strategy: FullMerge{Key: byID}},
		"or by columns, not both": SCD{Key: byID, UpdatedAt: "ts", Compare: []string{"v"}},
		"log of changes":          SCD{Key: byID, Changes: true},
		"twice in its validity":   SCD{Key: byID, ValidFrom: "at", ValidTo: "at"},
		"adds itself":             SCD{Key: byID, ValidFrom: "id"},
		"tracked needs a key":     External{Table: there, Strategy: Tracked{}},
		"which view does not":     External{Table: there, Strategy: View{}},
		"needs a table":           External{},
		`not "xlsx"`:              File{Path: "a.xlsx"},
		"not a URL":               File{Path: "s3://bucket/a.csv"},
		"watermark needs":         Watermark{},
	} {
		if _, err := m.Settings(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%#v: got %v, want %q", m, err, want)
		}
	}
}

// An option that Settings forgets could be edited with no rebuild.
func TestEveryOptionEntersTheSettings(t *testing.T) {
	exempt := map[string]bool{"Windowed.Start": true, "Windowed.NoBackfill": true, "SCD.FullRefresh": true, "Cursor.Key": true}
	one := int64(1)
	others := []any{"other", JSON, true, []string{"other"}, map[string]string{"a": "b"}, NullsRefused, SchemaSync, GrainYear, GuardDeny,
		time.Hour, origin, &one, Span{Months: 1}, engine.Name{Table: "other"}, Append{}}
	for _, m := range []Materializer{
		Append{}, Merge{Key: byID}, FullMerge{Key: byID}, HashMerge{Key: byID}, DeleteInsert{Key: byID}, Tracked{Key: byID},
		Windowed{Column: "ts", Key: byID}, Cursor{Column: "ts", Grain: GrainDay}, SCD{Key: byID}, Watermark{Column: "ts"},
		External{Table: engine.Name{Table: "t"}}, File{Path: "a.csv"},
	} {
		base := must(json.Marshal(must(m.Settings())(t)))(t)
		for _, field := range reflect.VisibleFields(reflect.TypeOf(m)) {
			edited := reflect.New(reflect.TypeOf(m)).Elem()
			edited.Set(reflect.ValueOf(m))
			for _, other := range others {
				if reflect.TypeOf(other).AssignableTo(field.Type) {
					edited.FieldByIndex(field.Index).Set(reflect.ValueOf(other))
				}
			}
			// Some edits are refused, but still show.
			settings, _ := edited.Interface().(Materializer).Settings()
			name := edited.Type().Name() + "." + field.Name
			if same := string(must(json.Marshal(settings))(t)) == string(base); same != exempt[name] {
				t.Errorf("%s: settings are the same after an edit: %v", name, same)
			}
		}
	}
}

func TestParseSpan(t *testing.T) {
	for text, want := range map[string]Span{
		"1d6h": {Duration: 30 * time.Hour}, "1y 2mo": {Months: 14}, "5m": {Duration: 5 * time.Minute}, "2w": {Duration: 336 * time.Hour}, "1.5h": {Duration: 90 * time.Minute}, "1000": {Count: 1000},
	} {
		if got, err := ParseSpan(text); got != want || err != nil {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "d", "1x", "-1d", "-1", "1d2", "99999999999d"} {
		if got, err := ParseSpan(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

// Settings enter fingerprints: a change to one of these texts rebuilds every
// user's tables. The strategies in a row mean the same.
func TestSettingsArePinned(t *testing.T) {
	ab, ba, five := []string{"a", "b"}, []string{"B", "a"}, int64(5)
	const key = `key=["a","b"]`
	for want, same := range map[string][]Materializer{
		"replace": {Replace{}}, "view": {View{}}, "ephemeral": {Ephemeral{}}, "statement": {Statement{}}, "append": {Append{}},
		"append on_schema_change=sync_all_columns": {Append{OnSchemaChange: SchemaSync}},

		"merge " + key: {Merge{Key: ab}, Merge{Key: ba}},
		"full_merge " + key + " nulls_refused=true": {FullMerge{Key: ba, NullKeys: NullsRefused}},
		"delete_insert " + key:                      {DeleteInsert{Key: ba}},
		"hash_merge " + key:                         {HashMerge{Key: ab}, HashMerge{Key: ba, HashColumn: "_hash"}},
		"tracked " + key:                            {Tracked{Key: ab}, Tracked{Key: ba, HashColumn: "_content_hash"}},
		"tracked hash_column=H " + key:              {Tracked{Key: ab, HashColumn: "H"}},

		"windowed column=ts":                        {Windowed{Column: "ts"}, Windowed{Column: "TS", Interval: 24 * time.Hour, Start: origin}},
		"windowed column=ts interval=1h0m0s " + key: {Windowed{Column: "ts", Interval: time.Hour, Key: ba}},
		`cursor batch=1mo 0s column=ts grain=day inputs={"in":"at"} lookback=0mo 1h0m0s replay=2mo 0s start=2025-01-01T00:00:00Z wait_for_all=true`: {Cursor{
			Column: "TS", Grain: GrainDay, Inputs: map[string]string{"In": "At"}, WaitForAll: true, Start: origin.In(time.FixedZone("", 3600)),
			Batch: Span{Months: 1}, Lookback: Span{Duration: time.Hour}, Replay: Span{Months: 2},
		}},
		"cursor column=n exclusive=true grain=integer lookback=60 start=5 strategy=append": {
			Cursor{Column: "n", Grain: GrainInteger, StartInt: &five, Strategy: Append{}, Exclusive: true, Lookback: Span{Count: 60}},
			Cursor{Column: "n", Grain: GrainInteger, StartInt: &five, Strategy: Append{}, Exclusive: true, Lookback: Span{Duration: time.Minute}},
		},
		"watermark column=ts strategy=replace":          {Watermark{Column: "ts"}, Watermark{Column: "ts", Initial: "1970-01-01T00:00:00Z", Strategy: Replace{}}},
		"watermark column=n initial=0 strategy=replace": {Watermark{Column: "n", Initial: "0"}},

		"scd " + key:                    {SCD{Key: ab}, SCD{Key: ba, ValidFrom: "_valid_from", ValidTo: "_valid_to", FullRefresh: GuardDeny}},
		"scd " + key + " numbered=true": {SCD{Key: ab, Numbered: true}, SCD{Key: ab, Numbered: true, IsCurrent: "is_current"}},
		"scd changes=true keep_missing=true " + key + " start_at_run=true updated_at=ts": {
			SCD{Key: ab, Changes: true, UpdatedAt: "ts", StartAtRun: true}, SCD{Key: ab, Changes: true, KeepMissing: true, UpdatedAt: "TS", StartAtRun: true},
		},
		`scd compare=["x","y"] ` + key + ` observed_at=o start_column=s validity=["Since","_valid_to"]`: {
			SCD{Key: ab, Compare: []string{"Y", "x"}, ObservedAt: "O", StartColumn: "S", ValidFrom: "Since"},
		},
		`scd event_time=e ignore=["x"] ` + key: {SCD{Key: ab, EventTime: "E", Ignore: []string{"X"}}},

		"external catalog=c schema=s strategy=merge strategy." + key + " table=T": {External{Table: engine.Name{Catalog: "c", Schema: "s", Table: "T"}, Strategy: Merge{Key: ba}}},
		"file format=csv path=a.csv": {File{Path: "a.csv"}, File{Path: "a.csv", Format: CSV}},
	} {
		for _, m := range same {
			s := must(m.Settings())(t)
			got := s.Kind
			for _, name := range slices.Sorted(maps.Keys(s.Values)) {
				got += " " + name + "=" + s.Values[name]
			}
			if got != want {
				t.Errorf("%+v:\n got %s\nwant %s", m, got, want)
			}
		}
	}
}
