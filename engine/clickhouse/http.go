package clickhouse

import (
	"cmp"
	"context"
	"crypto/rand"
	sqldriver "database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// settings go with every request.
var settings = map[string]string{
	// The answer starts when the query has ended, so a failure is never taken for the last row.
	"wait_end_of_query": "1",
	"default_format":    "TabSeparatedWithNamesAndTypes",
	"session_timezone":  "UTC",

	"date_time_output_format":              "iso",
	"output_format_decimal_trailing_zeros": "1",

	// A missing value is NULL, and not zero.
	"join_use_nulls":               "1",
	"cast_keep_nullable":           "1",
	"insert_null_as_default":       "0",
	"input_format_null_as_default": "0",
	"date_time_overflow_behavior":  "throw",

	// A write is whole when it returns.
	"async_insert":                     "0",
	"mutations_sync":                   "2",
	"insert_deduplicate":               "0",
	"allow_nondeterministic_mutations": "1",

	"create_table_empty_primary_key_by_default": "1",
	"max_query_size": "67108864",
}

// server is a database/sql connector, whose connections are only names for their queries.
type server struct {
	address *url.URL
	client  http.Client
}

func newServer(cfg Config) (*server, error) {
	address, err := url.Parse(cfg.DSN)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		// The parser's error quotes the DSN.
		return nil, errors.New("clickhouse: the DSN is not valid; write https://user:password@host:port, with special characters percent-encoded")
	}
	s := &server{address: address, client: *cmp.Or(cfg.Client, http.DefaultClient)}
	// A redirect would lose the statement.
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return s, nil
}

func (s *server) Connect(context.Context) (sqldriver.Conn, error) {
	return &conn{server: s, id: "interlace_" + rand.Text()}, nil
}

func (s *server) Driver() sqldriver.Driver            { return s }
func (s *server) Open(string) (sqldriver.Conn, error) { return s.Connect(context.Background()) }

type conn struct {
	*server
	// id starts the ID of each query, so that it can be killed.
	id   string
	sent int
}

func (c *conn) Close() error                           { return nil }
func (c *conn) Prepare(string) (sqldriver.Stmt, error) { return nil, errors.ErrUnsupported }
func (c *conn) Begin() (sqldriver.Tx, error)           { return nil, errors.ErrUnsupported }

// serverError is an answer other than success.
type serverError struct {
	status        int
	code, message string
}

func (e *serverError) Error() string { return e.message }

// post sends a statement, and any data after it. The caller closes the answer's body.
func (c *conn) post(ctx context.Context, body io.Reader) (*http.Response, error) {
	c.sent++
	address, query := *c.address, c.address.Query()
	for name, value := range settings {
		query.Set(name, value)
	}
	query.Set("query_id", fmt.Sprint(c.id, "_", c.sent))
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), body)
	if err != nil {
		return nil, withoutAddress(err)
	}
	answer, err := c.client.Do(request)
	if err != nil {
		return nil, withoutAddress(err)
	}
	if answer.StatusCode == http.StatusOK {
		return answer, nil
	}
	defer answer.Body.Close()
	message, err := io.ReadAll(io.LimitReader(answer.Body, 64<<10))
	failure := &serverError{answer.StatusCode, answer.Header.Get("X-ClickHouse-Exception-Code"), strings.TrimSpace(string(message))}
	return nil, errors.Join(failure, err)
}

func withoutAddress(err error) error {
	if located, ok := errors.AsType[*url.Error](err); ok {
		return located.Err
	}
	return err
}

// write returns the number of rows that a statement has written.
func (c *conn) write(ctx context.Context, body io.Reader) (int64, error) {
	answer, err := c.post(ctx, body)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	if _, err := io.Copy(io.Discard, answer.Body); err != nil {
		return 0, err
	}
	var summary struct {
		Written int64 `json:"written_rows,string"`
	}
	if err := json.Unmarshal([]byte(answer.Header.Get("X-ClickHouse-Summary")), &summary); err != nil {
		return 0, fmt.Errorf("the answer has no summary, so it is not ClickHouse's: %w", err)
	}
	return summary.Written, nil
}

func (c *conn) ExecContext(ctx context.Context, statement string, _ []sqldriver.NamedValue) (sqldriver.Result, error) {
	rest, deletes := strings.CutPrefix(statement, "DELETE FROM ")
	if !deletes {
		n, err := c.write(ctx, strings.NewReader(statement))
		return sqldriver.RowsAffected(n), err
	}
	// The server does not count what it deletes.
	n, err := c.count(ctx, sqldb.Bare(language, rest))
	if err == nil && n > 0 {
		_, err = c.write(ctx, strings.NewReader(statement))
	}
	return sqldriver.RowsAffected(n), err
}

func (c *conn) count(ctx context.Context, from string) (int64, error) {
	answer, err := c.post(ctx, strings.NewReader("SELECT count() FROM "+from+"\nFORMAT TabSeparated"))
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
}

func (c *conn) QueryContext(ctx context.Context, query string, _ []sqldriver.NamedValue) (sqldriver.Rows, error) {
	answer, err := c.post(ctx, strings.NewReader(query))
	if err != nil {
		return nil, err
	}
	r, err := newRows(answer.Body)
	if err != nil {
		return nil, errors.Join(err, answer.Body.Close())
	}
	return r, nil
}
