// Package format proves that this version carries on from warehouses that
// earlier ones wrote. Its testdata has one of each stored format, which is never written again.
package format
