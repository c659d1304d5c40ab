// Package fingerprint hashes a model's definition. Two definitions with one
// fingerprint give the same table from the same inputs.
package fingerprint

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
)

// encodingVersion is hashed first. Raising it changes every fingerprint, and
// so has every user rebuild everything.
const encodingVersion = "1"

// Definition is everything that decides a model's rows, apart from its data.
type Definition struct {
	// Code is canonical SQL, or a Go function's version.
	Code string
	// Settings and Params map names to values.
	Settings, Params map[string]string
	// Upstreams maps each upstream's name to its fingerprint.
	Upstreams map[string]string
}

// Sum returns the fingerprint, as 16 hexadecimal digits.
func (d Definition) Sum() string {
	buf := field(field(make([]byte, 0, 256), encodingVersion), d.Code)
	for _, m := range []map[string]string{d.Settings, d.Params, d.Upstreams} {
		buf = binary.AppendUvarint(buf, uint64(len(m)))
		for _, k := range slices.Sorted(maps.Keys(m)) {
			buf = field(field(buf, k), m[k])
		}
	}
	return digest(buf)
}

// Strings hashes a list of strings to 16 hexadecimal digits.
func Strings(parts ...string) string {
	buf := make([]byte, 0, 256)
	for _, p := range parts {
		buf = field(buf, p)
	}
	return digest(buf)
}

// field writes the length first, so that no value can pass for two.
func field(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

func digest(buf []byte) string {
	sum := sha256.Sum256(buf)
	return hex.EncodeToString(sum[:8])
}
