package duckdb

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// resultSettings can change a query's rows, names or types. The rest change
// its speed, or only whether it fails.
var resultSettings = strings.Fields(`binary_as_string calendar current_dialect default_collation default_null_order default_order
	dialect_compatibility_mode enable_geoparquet_conversion error_on_division_by_zero ieee_floating_point_ops integer_division
	json_geometry_format legacy_disable_null_type null_order preserve_identifier_case preserve_insertion_order
	regex_match_operator_semantics scalar_subquery_error_on_multiple_rows schema search_path`)

// ResultSettings implements [engine.Configured].
func (e *Engine) ResultSettings() string { return e.resultSettings }

func describeResultSettings(settings map[string]string) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if slices.Contains(resultSettings, name) {
			fmt.Fprintf(&b, "%s=%q;", name, sqltree.Fold(strings.TrimSpace(settings[name])))
		}
	}
	return b.String()
}

func foldSettings(given map[string]string) (map[string]string, error) {
	settings := make(map[string]string, len(given))
	for name, value := range given {
		settings[sqltree.Fold(name)] = value
	}
	if zone, ok := settings["timezone"]; ok && !strings.EqualFold(zone, "UTC") {
		return nil, errors.New("connections always run in UTC: remove the TimeZone setting, and use AT TIME ZONE in SQL")
	}
	delete(settings, "timezone")
	return settings, nil
}
