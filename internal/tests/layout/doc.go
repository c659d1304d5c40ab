// Package layout holds the source tree to what ARCHITECTURE.md says of it,
// and checks that public packages and pages are documented and linked.
package layout
