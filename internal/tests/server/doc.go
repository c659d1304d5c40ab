// Package server holds the tests that span several adapters, or run the
// whole library against database servers.
package server
