package duckdb

/*
#include <stdlib.h>

// The Go bindings link these but do not wrap them.
extern void *duckdb_client_context_get_catalog(void *context, const char *name);
extern const char *duckdb_catalog_get_type_name(void *catalog);
extern void *duckdb_catalog_get_entry(void *catalog, void *context, int type, const char *schema, const char *name);
extern int duckdb_catalog_entry_get_type(void *entry);
extern const char *duckdb_catalog_entry_get_name(void *entry);
extern void duckdb_destroy_catalog_entry(void **entry);
extern void duckdb_destroy_catalog(void **catalog);

static void destroy_entry(void *entry) { duckdb_destroy_catalog_entry(&entry); }
static void destroy_catalog(void *catalog) { duckdb_destroy_catalog(&catalog); }
*/
import "C"

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Values of duckdb_catalog_entry_type. Tables and views share their names, so
// a look-up of either finds both.
const (
	entryTable = 1
	entryView  = 3
)

// relations needs a transaction. The result is sorted, and carries the catalog
// and schema as they were given.
func (c *conn) relations(ctx context.Context, catalog, schema string, tables []string) (found []engine.Relation, err error) {
	where := engine.Name{Catalog: cmp.Or(catalog, c.engine.shared.catalog), Schema: cmp.Or(schema, "main")}
	if hasNUL(catalog) || hasNUL(schema) {
		return nil, nil
	}
	wanted := make(map[string]bool, len(tables))
	for _, t := range tables {
		wanted[sqltree.Fold(t)] = true
	}
	add := func(table string, isView bool) {
		if len(wanted) == 0 || wanted[sqltree.Fold(table)] {
			name := engine.Name{Catalog: catalog, Schema: schema, Table: table}
			found = append(found, engine.Relation{Name: name, IsView: isView})
		}
	}
	err = c.use(ctx, func() error {
		if len(wanted) > 0 && c.failure == nil && lookUp(c.raw, where, wanted, add) {
			return nil
		}
		return listSchema(c.raw, where, add)
	})
	slices.SortFunc(found, func(a, b engine.Relation) int { return strings.Compare(a.Name.Table, b.Name.Table) })
	return found, err
}

// lookUp finds tables by name, at a cost that does not grow with the
// warehouse. It reports false for a catalog that is not DuckDB's own kind,
// which could fail in a way that these functions cannot report.
func lookUp(raw capi.Connection, where engine.Name, tables map[string]bool, add func(string, bool)) bool {
	var client capi.ClientContext
	capi.ConnectionGetClientContext(raw, &client)
	defer capi.DestroyClientContext(&client)
	catalogName, schema := C.CString(where.Catalog), C.CString(where.Schema)
	defer C.free(unsafe.Pointer(catalogName))
	defer C.free(unsafe.Pointer(schema))

	catalog := C.duckdb_client_context_get_catalog(client.Ptr, catalogName)
	if catalog == nil {
		return false
	}
	defer C.destroy_catalog(catalog)
	if C.GoString(C.duckdb_catalog_get_type_name(catalog)) != "duckdb" {
		return false
	}
	for table := range tables {
		if table == "" || hasNUL(table) {
			continue
		}
		name := C.CString(table)
		if entry := C.duckdb_catalog_get_entry(catalog, client.Ptr, entryTable, schema, name); entry != nil {
			add(C.GoString(C.duckdb_catalog_entry_get_name(entry)), C.duckdb_catalog_entry_get_type(entry) == entryView)
			C.destroy_entry(entry)
		}
		C.free(unsafe.Pointer(name))
	}
	return true
}

func listSchema(raw capi.Connection, where engine.Name, add func(string, bool)) error {
	// lower also folds letters beyond ASCII, so the schema is compared again below.
	filter := fmt.Sprintf("lower(database_name) = lower(%s) AND lower(schema_name) = lower(%s) AND NOT internal",
		quoteString(where.Catalog), quoteString(where.Schema))
	rows, err := rawTexts(raw, `SELECT schema_name, table_name, 'table' FROM system.main.duckdb_tables() WHERE `+filter+`
		UNION ALL SELECT schema_name, view_name, 'view' FROM system.main.duckdb_views() WHERE `+filter, 3)
	for _, row := range rows {
		if sqltree.Fold(row[0]) == sqltree.Fold(where.Schema) {
			add(row[1], row[2] == "view")
		}
	}
	return within(err, 0, -1)
}
