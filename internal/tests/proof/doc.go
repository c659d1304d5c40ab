// Package proof tests, from the public API, that skipping work never
// changes a result: over random graphs and edits, and over TPC-DS.
package proof
