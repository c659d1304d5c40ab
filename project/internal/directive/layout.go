package directive

import (
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

func (d *directives) setMeta(key, value string) {
	if d.Model.Meta == nil {
		d.Model.Meta = map[string]string{}
	}
	d.Model.Meta[key] = value
}

const columnPattern = `(?:[\pL_][\pL\pN_]*|"(?:[^"]|"")+")`

var layoutHints = map[string]*regexp.Regexp{
	"sorted_by":      regexp.MustCompile(`(?i)^` + columnPattern + `(\s+(asc|desc))?(\s+nulls\s+(first|last))?$`),
	"partitioned_by": regexp.MustCompile(`(?i)^(` + columnPattern + `|(year|month|day|hour)\(\s*` + columnPattern + `\s*\)|bucket\(\s*[1-9]\d*\s*,\s*` + columnPattern + `\s*\))$`),
}

// layout applies the one hint that can be: the order of a table that is written whole.
func (d *directives) layout() {
	for key, form := range layoutHints {
		n := d.Options.Get(key)
		if n == nil {
			continue
		}
		items := sqltext.Split(n.Text, ",")
		if len(items) == 0 || slices.ContainsFunc(items, func(item string) bool { return !form.MatchString(item) }) {
			d.Fail(n.Pos, "@%s takes columns; @partitioned_by also year(c), month(c), day(c), hour(c) and bucket(N, c)", key)
			continue
		}
		d.setMeta(key, strings.Join(items, ", "))
		switch m := &d.Model; {
		case key == "partitioned_by":
			d.Warn(n.Pos, "@partitioned_by is recorded but not applied: Interlace does not partition tables")
		case d.kind != "table" || m.SQL == "" || m.Dialect != sqltree.DuckDB || !d.Project.Engines.OnDuckDB(m.Engine):
			d.Warn(n.Pos, "@sorted_by is recorded but not applied: only a SQL model of kind table on DuckDB is stored in order")
		case d.CanWrap(n.Pos, "@sorted_by"):
			m.SQL = "SELECT * FROM (" + sqltext.Trim(m.SQL) + ") AS q ORDER BY " + m.Meta[key]
		}
	}
}
