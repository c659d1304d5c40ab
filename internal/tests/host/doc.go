// Package host tests what a long-running service relies on, with DuckDB and with
// PostgreSQL as the home: whole commits, history, tenants and replicas.
package host
