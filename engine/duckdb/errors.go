package duckdb

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// report is an error as DuckDB writes it under errors_as_json.
type report struct {
	Type     string `json:"exception_type"`
	Message  string `json:"exception_message"`
	Position string `json:"position"`
	Name     string `json:"name"` // what was not found, if that is the fault
}

// errorTypes restores the driver's classes, which it cannot read from JSON.
var errorTypes = map[string]duck.ErrorType{
	"Binder":                duck.ErrorTypeBinder,
	"Catalog":               duck.ErrorTypeCatalog,
	"Constraint":            duck.ErrorTypeConstraint,
	"Conversion":            duck.ErrorTypeConversion,
	"Dependency":            duck.ErrorTypeDependency,
	"Extension Autoloading": duck.ErrorTypeAutoLoad,
	"FATAL":                 duck.ErrorTypeFatal,
	"HTTP":                  duck.ErrorTypeHTTP,
	"INTERNAL":              duck.ErrorTypeInternal,
	"INTERRUPT":             duck.ErrorTypeInterrupt,
	"IO":                    duck.ErrorTypeIO,
	"Invalid Input":         duck.ErrorTypeInvalidInput,
	"Missing Extension":     duck.ErrorTypeMissingExtension,
	"Not implemented":       duck.ErrorTypeNotImplemented,
	"Out of Memory":         duck.ErrorTypeOutOfMemory,
	"Out of Range":          duck.ErrorTypeOutOfRange,
	"Parser":                duck.ErrorTypeParser,
	"Permission":            duck.ErrorTypePermission,
	"TransactionContext":    duck.ErrorTypeTransaction,
}

// statementError makes an *engine.Error of DuckDB's text about sql.
func statementError(message, sql string) error {
	var r report
	offset := -1
	// Some paths put the class before the JSON, and some write no JSON at all.
	_, body, _ := strings.Cut(message, `{"`)
	if json.Unmarshal([]byte(`{"`+body), &r) == nil && r.Type != "" {
		message, offset = r.Type+" Error: "+r.Message, r.offsetIn(sql)
	} else {
		r.Type, _, _ = strings.Cut(message, " Error: ")
	}
	message, _, _ = strings.Cut(message, "\n\nLINE ")
	message = strings.TrimSpace(message)
	return &engine.Error{Offset: offset, Message: message, Err: &duck.Error{Type: errorTypes[r.Type], Msg: message}}
}

// offsetIn returns the byte at fault, or -1. For a fault inside a view, DuckDB
// gives a position in the view's own text, so the name must be there in ours.
func (r report) offsetIn(sql string) int {
	offset, err := strconv.Atoi(r.Position)
	if err != nil || offset < 0 || offset > len(sql) {
		return -1
	}
	if !strings.Contains(r.Name, `"`) && !strings.Contains(sqltree.Fold(sql[offset:]), sqltree.Fold(r.Name)) {
		return -1
	}
	return offset
}

// driverError is statementError for a failure that came through the driver.
func driverError(err error, sql string) error {
	if cause, ok := errors.AsType[*duck.Error](err); ok {
		return statementError(cause.Msg, sql)
	}
	return err
}

// within moves an error's offset from a statement to the length bytes of it
// that begin at start.
func within(err error, start, length int) error {
	e, ok := errors.AsType[*engine.Error](err)
	if !ok || e.Offset < 0 {
		return err
	}
	moved := *e
	moved.Offset = max(min(e.Offset-start, length), -1)
	return &moved
}

// asLocked recognises a file that another process holds. DuckDB says so in
// words only, and probing the lock ourselves could release one that this
// process has: POSIX drops it when any descriptor of the file closes.
func asLocked(err error) error {
	if err == nil {
		return nil
	}
	for _, sign := range []string{"Could not set lock on file", "File is already open in", "used by another process"} {
		if strings.Contains(err.Error(), sign) {
			return fmt.Errorf("%w: another process has the file open; stop it or wait for it to finish (%w)", engine.ErrLocked, err)
		}
	}
	return err
}
