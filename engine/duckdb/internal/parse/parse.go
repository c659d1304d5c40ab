// Package parse builds a sqlast tree from DuckDB's own parser, through json_serialize_sql.
package parse

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Statement parses one statement. The text reaches DuckDB only as a bound value, so it never runs.
func Statement(ctx context.Context, db *Serializer, text string) (*sqltree.Statement, error) {
	src, err := scan(text)
	if err != nil {
		return nil, err
	}
	stmt := &sqltree.Statement{SQL: text, Dialect: sqltree.DuckDB, Kind: src.kind()}
	if stmt.Kind != sqltree.KindSelect {
		// The text as written gives the syntax errors.
		r, err := src.serialize(ctx, db)
		if err != nil {
			return nil, err
		}
		if r.Error && !r.unsupported() {
			return nil, r.failure(src)
		}
		if stmt.Kind == sqltree.KindOther {
			return stmt, nil
		}
	}
	root, err := src.tree(ctx, db, stmt.Kind)
	if err != nil {
		return nil, err
	}
	c := converter{source: src, claimed: map[int]bool{}}
	stmt.Query = c.query(root)
	if err := c.finish(stmt); err != nil {
		return nil, err
	}
	for _, f := range c.nested {
		arg := f.Call.Args[0].Expr.(*sqltree.Const)
		if f.Query, err = Statement(ctx, db, arg.Value); err != nil {
			return nil, within(err, arg.Offset())
		}
		if f.Query.Kind != sqltree.KindSelect {
			stmt.Kind = sqltree.KindOther
		}
	}
	return stmt, nil
}

// tree returns DuckDB's JSON for the statement, recast as a SELECT that it agrees to serialize.
func (s *source) tree(ctx context.Context, db *Serializer, kind sqltree.StatementKind) (object, error) {
	s.patchTableKeyword()
	switch kind {
	case sqltree.KindMerge:
		s.patchMerge()
	case sqltree.KindInsert, sqltree.KindUpdate, sqltree.KindDelete:
		s.insert(s.tokens[0].Start, "WITH w AS (")
		s.insert(s.tokens[len(s.tokens)-1].End, ") SELECT 1")
	}
	r, err := s.serialize(ctx, db)
	if err == nil && r.Error && (r.unsupported() || kind != sqltree.KindSelect) && s.patchPivots() {
		r, err = s.serialize(ctx, db)
	}
	switch {
	case err != nil:
		return nil, err
	case r.Error:
		return nil, r.failure(s)
	case len(r.Statements) != 1:
		return nil, &sqltree.Error{Offset: -1, Message: fmt.Sprintf("found %d statements: write exactly one", len(r.Statements))}
	}
	return r.Statements[0].Node, nil
}

// finish undoes the recasting of a write, and finds writes inside a SELECT.
func (c *converter) finish(stmt *sqltree.Statement) error {
	switch stmt.Kind {
	case sqltree.KindSelect:
		if c.writes {
			stmt.Kind = sqltree.KindOther
		}
	case sqltree.KindMerge:
		return restoreMerge(stmt.Query)
	default:
		stmt.Query = stmt.Query.With[0].Query
	}
	return nil
}

type reply struct {
	Error      bool   `json:"error"`
	Type       string `json:"error_type"`
	Message    string `json:"error_message"`
	Position   string `json:"position"`
	Statements []struct {
		Node object `json:"node"`
	} `json:"statements"`
}

// unsupported reports that the syntax is right but the statement has no JSON form.
func (r *reply) unsupported() bool { return r.Type == "not implemented" }

func (r *reply) failure(s *source) error {
	offset := -1
	if n, err := strconv.Atoi(r.Position); err == nil {
		offset = min(s.origin(n), s.tokens[len(s.tokens)-1].End)
	}
	return &sqltree.Error{Offset: offset, Message: r.Message}
}

func (s *source) serialize(ctx context.Context, db *Serializer) (*reply, error) {
	raw, err := db.serialize(ctx, s.patched())
	if err != nil {
		return nil, fmt.Errorf("ask DuckDB to parse: %w", err)
	}
	var r reply
	if err := json.Unmarshal(raw, &r); err != nil {
		return nil, fmt.Errorf("read DuckDB's parse tree: %w", err)
	}
	return &r, nil
}

// scan lexes the text and refuses what is plainly not one statement.
func scan(text string) (*source, error) {
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return nil, &sqltree.Error{Offset: i, Message: fmt.Sprintf("byte 0x%02X is not UTF-8 text: save the SQL as UTF-8", text[i])}
		}
	}
	all, err := sqltree.Lex(sqltree.DuckDB, text)
	if err != nil {
		return nil, err
	}
	s := &source{text: text}
	ended := false
	for _, t := range all {
		switch {
		case t.Kind == sqltree.TokenComment:
		case t.Is(";"):
			ended = len(s.tokens) > 0
		case ended:
			return nil, &sqltree.Error{Offset: t.Start, Message: "a second statement starts here: write exactly one"}
		default:
			s.tokens = append(s.tokens, t)
		}
	}
	if len(s.tokens) == 0 {
		return nil, &sqltree.Error{Offset: -1, Message: "there is no statement: write exactly one"}
	}
	return s, s.matchBrackets()
}
