package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// setting is a session variable, with its value as the server prints it.
type setting struct{ name, value string }

// serverVariables are those that tell one server from another.
const serverVariables = `SHOW VARIABLES WHERE variable_name IN
	('version', 'transaction_isolation', 'sql_require_primary_key', 'innodb_force_primary_key')`

type driver struct {
	// collation compares text byte by byte, trailing spaces too, as other engines do.
	collation string
	settings  []setting
	// needsKeys is true if the server refuses a table that has no primary key.
	needsKeys bool
	// readOnly is true if the user cannot make temporary tables.
	readOnly bool
}

// newDriver is given the values of serverVariables that the server has.
func newDriver(variables map[string]string) *driver {
	d := &driver{
		collation: "utf8mb4_0900_bin",
		needsKeys: variables["sql_require_primary_key"] == "ON" || variables["innodb_force_primary_key"] == "ON",
	}
	isolation := "transaction_isolation"
	if variables[isolation] == "" {
		isolation = "tx_isolation"
	}
	if strings.Contains(variables["version"], "MariaDB") {
		d.collation = "utf8mb4_nopad_bin"
		d.settings = []setting{
			// At this limit a recursive query stops with only a warning.
			{"max_recursive_iterations", "4294967295"},
			// Hash joins, which are off by default: most models' tables have no indexes.
			// At levels 3 and 4 a join scans a table even if it has one.
			{"join_cache_level", "6"},
			{"join_buffer_size", "67108864"},
			{"join_buffer_space_limit", "268435456"},
		}
	}
	d.settings = append(d.settings, []setting{
		{"time_zone", "+00:00"},
		{"autocommit", "1"},
		// Staged changes are applied in a transaction, which MyISAM would ignore.
		{"default_storage_engine", "InnoDB"},
		// At any higher level, INSERT … SELECT locks the rows that it reads against the application.
		{isolation, "READ-COMMITTED"},
		{"sql_select_limit", "18446744073709551615"},
		{"sql_safe_updates", "0"},
		{"lc_time_names", "en_US"},
		{"sql_mode", "STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"},
		{"character_set_client", "utf8mb4"},
		{"character_set_results", "utf8mb4"},
		{"collation_connection", d.collation},
		// The default of the databases that this session creates.
		{"collation_server", d.collation},
		// Longer results are cut short.
		{"group_concat_max_len", "1073741824"},
		// A sort takes texts that start alike for equal: by default, from 256 characters on.
		// Its buffer must hold 15 rows of keys.
		{"max_sort_length", "16384"},
		{"sort_buffer_size", "16777216"},
	}...)
	return d
}

// Setup changes the settings that differ, and remembers what they were.
func (d *driver) Setup(ctx context.Context, conn *sql.Conn) (session sqldb.Session, err error) {
	var id uint64
	query, found, dest := "SELECT CONNECTION_ID()", make([]sql.NullString, len(d.settings)), []any{&id}
	for i, s := range d.settings {
		query += ", @@SESSION." + s.name
		dest = append(dest, &found[i])
	}
	if err := conn.QueryRowContext(ctx, query).Scan(dest...); err != nil {
		return session, err
	}
	session.Kill = fmt.Sprint("KILL ", id)
	var set, restore []string
	for i, s := range d.settings {
		if found[i].String == s.value {
			continue
		}
		wanted, err := assignment(s.name, sql.NullString{String: s.value, Valid: true})
		if err != nil {
			return session, err
		}
		before, err := assignment(s.name, found[i])
		if err != nil {
			return session, err
		}
		set, restore = append(set, wanted), append(restore, before)
	}
	if set != nil {
		session.Restore = "SET " + strings.Join(restore, ", ")
		_, err = conn.ExecContext(ctx, "SET "+strings.Join(set, ", "))
	}
	return session, err
}

func assignment(name string, value sql.NullString) (string, error) {
	var v any
	if n, err := strconv.ParseUint(value.String, 10, 64); err == nil {
		v = n
	} else if value.Valid {
		v = value.String
	}
	literal, err := sqltree.MySQL.Literal(v)
	return "SESSION " + name + " = " + literal, err
}
