package sqlast_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/interlace-go/interlace/sqlast"
	"github.com/interlace-go/interlace/sqlast/mysql"
)

func parse(t *testing.T, sql string) *sqlast.Statement {
	t.Helper()
	s, err := mysql.Parser{}.Parse(t.Context(), sql)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSummaryOfAWrite(t *testing.T) {
	sum, err := sqlast.Summarize(parse(t, "INSERT INTO log SELECT * FROM jobs"))
	if got := fmt.Sprint(sum.ReadOnly, sum.Writes, sum.Tables, err); got != "false [{[log] 12}] [{[jobs] 30}] <nil>" {
		t.Errorf("got %s", got)
	}
	_, err = sqlast.Summarize(parse(t, "DROP TABLE jobs"))
	if _, ok := errors.AsType[*sqlast.Error](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestLineageWithoutColumnsListsAllThatMayCount(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT n FROM a, B":                         "[{n [a.n b.n]}]",
		"SELECT * FROM a":                            "[{* [a.*]}]",
		"DELETE FROM x WHERE n IN (SELECT n FROM a)": "[{* [a.*]}]",
	} {
		if got := fmt.Sprint(sqlast.Trace(parse(t, sql), nil).Columns); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}
