// Package fault tests, from the public API, that failures, crashes and
// races never publish wrong rows or lose right ones.
package fault
