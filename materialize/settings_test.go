package materialize_test

import (
	"encoding/json"
	"reflect"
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
	exempt := map[string]bool{"Windowed.Start": true, "Windowed.NoBackfill": true, "SCD.FullRefresh": true}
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
		"1d6h": {Duration: 30 * time.Hour}, "1y 2mo": {Months: 14}, "5m": {Duration: 5 * time.Minute}, "2w": {Duration: 336 * time.Hour}, "1000": {Count: 1000},
	} {
		if got, err := ParseSpan(text); got != want || err != nil {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "d", "1x", "-1d", "-1", "1.5h", "1d2", "99999999999d"} {
		if got, err := ParseSpan(text); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
