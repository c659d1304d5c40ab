package govern

import (
	"context"
	"errors"
	"strings"

	"github.com/interlace-go/interlace/internal/confine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// usage is what a statement does.
type usage struct {
	// role is the least that may run it.
	role          Role
	reads, writes []sqltree.TableRef
	// summary is of the statement or, in CREATE TABLE AS, of its query. Other DDL has none.
	summary *sqltree.Summary
	ddl     *ddl
}

// classify parses a statement, and refuses all that it does not recognise.
func (g *Governor) classify(ctx context.Context, sql string) (usage, error) {
	stmt, err := g.parse(ctx, sql)
	if err != nil {
		return usage{}, err
	}
	if stmt.Kind != sqltree.KindOther {
		return g.classifyTree(stmt)
	}
	d, err := parseDDL(sql)
	if err != nil {
		return usage{}, err
	}
	var u usage
	if d.query != "" {
		if u, err = g.classifySelect(ctx, d.query); err != nil {
			return usage{}, err
		}
	}
	u.role, u.writes, u.ddl = d.role, []sqltree.TableRef{{Name: d.table}}, d
	return u, nil
}

func (g *Governor) classifySelect(ctx context.Context, sql string) (usage, error) {
	stmt, err := g.parse(ctx, sql)
	if err != nil {
		return usage{}, err
	}
	if stmt.Kind != sqltree.KindSelect {
		return usage{}, forbidden("the SQL must be one SELECT that only reads")
	}
	return g.classifyTree(stmt)
}

func (g *Governor) parse(ctx context.Context, sql string) (*sqltree.Statement, error) {
	parser, err := g.wh.Parser(ctx)
	if err != nil {
		return nil, err
	}
	stmt, err := parser.Parse(ctx, sql)
	if bad, ok := errors.AsType[*sqltree.Error](err); ok {
		line := 1 + strings.Count(sql[:min(max(bad.Offset, 0), len(sql))], "\n")
		return nil, invalid("line %d: %s", line, bad.Message)
	}
	return stmt, err
}

func (g *Governor) classifyTree(stmt *sqltree.Statement) (usage, error) {
	sum, err := confine.Rules{Functions: g.grants.functions, OnServer: g.dialect() != sqltree.DuckDB}.Summarize(stmt)
	if err != nil {
		return usage{}, forbidden("%w", err)
	}
	u := usage{role: Admin, reads: sum.Tables, writes: sum.Writes, summary: sum}
	if stmt.Kind == sqltree.KindSelect {
		u.role = Member
	}
	return u, nil
}
