package duckdb

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine/duckdb/internal/chunk"
)

// The driver offers no streaming results, so this package also calls DuckDB's
// C API on the driver's own connections. This file alone looks inside the driver.

// handleIn finds the field of type T in one of the driver's structs. Looking
// by type survives a rename, and a driver without one fails at Open.
func handleIn[T any](owner any) (*T, error) {
	v := reflect.ValueOf(owner).Elem()
	for i := range v.NumField() {
		if f := v.Field(i); f.Type() == reflect.TypeFor[T]() {
			return (*T)(f.Addr().UnsafePointer()), nil
		}
	}
	return nil, fmt.Errorf("this version of duckdb-go is not supported: %T holds no %v", owner, reflect.TypeFor[T]())
}

func nativeConn(dc driver.Conn) (capi.Connection, error) {
	raw, err := handleIn[capi.Connection](dc)
	if err != nil {
		return capi.Connection{}, err
	}
	return *raw, nil
}

// nativeConnector opens a path that the driver's DSN cannot spell, and puts
// the database in place of an empty connector's.
func nativeConnector(path string, options map[string]string) (*duck.Connector, error) {
	var config capi.Config
	if capi.CreateConfig(&config) == capi.StateError {
		return nil, errors.New("DuckDB could not make a configuration")
	}
	defer capi.DestroyConfig(&config)
	for name, value := range options {
		if capi.SetConfig(config, name, value) == capi.StateError {
			return nil, fmt.Errorf("DuckDB refuses the setting %s=%s", name, value)
		}
	}
	c, err := duck.NewConnector("", nil)
	if err != nil {
		return nil, err
	}
	db, err := handleIn[capi.Database](c)
	if err != nil {
		return nil, closeAfter(err, c)
	}
	capi.Close(db)
	var message string
	if capi.GetOrCreateFromCache(duck.GetInstanceCache(), path, db, config, &message) == capi.StateError {
		return nil, closeAfter(&duck.Error{Type: duck.ErrorTypeIO, Msg: message}, c)
	}
	return c, nil
}

// rawQuery runs SQL and hands its whole result to use. Unlike the driver it
// does not prepare first, so DuckDB plans the statement once.
func rawQuery(raw capi.Connection, sql string, use func(*capi.Result)) error {
	var res capi.Result
	defer capi.DestroyResult(&res)
	if capi.Query(raw, sql, &res) == capi.StateError {
		return statementError(capi.ResultError(&res), sql)
	}
	use(&res)
	return nil
}

func rawExec(raw capi.Connection, sql string) (n int64, err error) {
	err = rawQuery(raw, sql, func(res *capi.Result) { n = int64(capi.RowsChanged(res)) })
	return n, err
}

// idlePause is how long rawExecYielding waits for DuckDB's threads before it asks again.
const idlePause = 200 * time.Microsecond

// rawExecYielding runs a statement that shares the processors with Go code. Left
// to DuckDB, the calling thread would spin whenever other threads have all the work.
func rawExecYielding(raw capi.Connection, sql string) error {
	var prepared capi.PreparedStatement
	defer capi.DestroyPrepare(&prepared)
	if capi.Prepare(raw, sql, &prepared) == capi.StateError {
		return statementError(capi.PrepareError(prepared), sql)
	}
	var pending capi.PendingResult
	defer capi.DestroyPending(&pending)
	if capi.PendingPrepared(prepared, &pending) == capi.StateError {
		return statementError(capi.PendingError(pending), sql)
	}
	for {
		switch capi.PendingExecuteTask(pending) {
		case capi.PendingStateError:
			return statementError(capi.PendingError(pending), sql)
		case capi.PendingStateNoTasksAvailable:
			time.Sleep(idlePause)
		case capi.PendingStateResultReady:
			var res capi.Result
			defer capi.DestroyResult(&res)
			if capi.ExecutePending(pending, &res) == capi.StateError {
				return statementError(capi.ResultError(&res), sql)
			}
			return nil
		}
	}
}

// rawTexts returns a result's first columns, which are VARCHAR and never NULL.
func rawTexts(raw capi.Connection, sql string, columns int) (rows [][]string, err error) {
	err = rawQuery(raw, sql, func(res *capi.Result) {
		for c := capi.FetchChunk(*res); c.Ptr != nil; c = capi.FetchChunk(*res) {
			first := len(rows)
			for range capi.DataChunkGetSize(c) {
				rows = append(rows, make([]string, columns))
			}
			for column := range columns {
				for i, text := range chunk.Texts(c, column) {
					rows[first+i][column] = text
				}
			}
			capi.DestroyDataChunk(&c)
		}
	})
	return rows, err
}

// hasNUL reports whether C would see only the start of s.
func hasNUL(s string) bool { return strings.IndexByte(s, 0) >= 0 }
