package node

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/duration"
	"github.com/interlace-go/interlace/internal/suggest"
)

// Reader turns nodes into Go values. It records each fault and goes on with a
// zero value, so that one pass finds them all. An absent node is no fault.
type Reader struct {
	Errors   []*Error
	Warnings []*Error
}

// Fail records a fault.
func (r *Reader) Fail(at Pos, format string, args ...any) {
	r.Errors = append(r.Errors, at.Errorf(format, args...))
}

// Warn records something that the user should know.
func (r *Reader) Warn(at Pos, format string, args ...any) {
	r.Warnings = append(r.Warnings, at.Errorf(format, args...))
}

// OK reports whether err is nil. If not it records err, placed at at unless it
// has a place of its own.
func (r *Reader) OK(at Pos, err error) bool {
	if err == nil {
		return true
	}
	var placed *Error
	if !errors.As(err, &placed) {
		placed = &Error{Pos: at, Err: err}
	}
	r.Errors = append(r.Errors, placed)
	return false
}

// Err returns the faults so far, joined.
func (r *Reader) Err() error {
	errs := make([]error, len(r.Errors))
	for i, e := range r.Errors {
		errs[i] = e
	}
	return errors.Join(errs...)
}

func (r *Reader) want(n *Node, what string) {
	got := map[Kind]string{Null: "nothing", List: "a list", Map: "a map", Call: n.Text + "(...)"}[n.Kind]
	r.Fail(n.Pos, "%s must be %s, not %s", cmp.Or(n.Key, "this value"), what, cmp.Or(got, strconv.Quote(n.Text)))
}

// Text reads any scalar as text.
func (r *Reader) Text(n *Node) string {
	if n == nil {
		return ""
	}
	if n.Is(List, Map, Call) {
		r.want(n, "a single value")
		return ""
	}
	return n.Text
}

// Need is Text for a field that must be there.
func (r *Reader) Need(parent *Node, key, why string) string {
	n := parent.Get(key)
	if n == nil || (n.Kind == String && strings.TrimSpace(n.Text) == "") {
		r.Fail(parent.Pos, "%s needs %s", why, key)
	}
	return r.Text(n)
}

// Items reads a list; anything else is a list of one.
func (r *Reader) Items(n *Node) []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Strings reads a list of scalars, or one.
func (r *Reader) Strings(n *Node) []string {
	var out []string
	for _, item := range r.Items(n) {
		if item.Is(Null, List, Map, Call) {
			r.Fail(item.Pos, "%s must be a name or a list of names", n.Key)
			continue
		}
		out = append(out, item.Text)
	}
	return out
}

// Fields reads a map.
func (r *Reader) Fields(n *Node) []*Node {
	if n == nil || n.Kind == Null {
		return nil
	}
	if !n.Is(Map, Call) {
		r.want(n, "a map of names to values")
	}
	return n.Fields
}

// TextMap reads a map of scalars.
func (r *Reader) TextMap(n *Node) map[string]string {
	var out map[string]string
	for _, f := range r.Fields(n) {
		if out == nil {
			out = map[string]string{}
		}
		out[f.Key] = r.Text(f)
	}
	return out
}

// Bool reads true or false.
func (r *Reader) Bool(n *Node, absent bool) bool {
	if n == nil {
		return absent
	}
	switch strings.ToLower(n.Text) {
	case "true", "yes":
		return true
	case "false", "no":
		return false
	}
	r.want(n, "true or false")
	return absent
}

// Int reads a whole number that is at least least.
func (r *Reader) Int(n *Node, least int) int {
	if n == nil {
		return 0
	}
	i, err := strconv.Atoi(n.Text)
	if err != nil || i < least {
		r.want(n, fmt.Sprintf("a whole number from %d up", least))
		return 0
	}
	return i
}

// Float reads a number that is not negative.
func (r *Reader) Float(n *Node) float64 {
	if n == nil {
		return 0
	}
	f, err := strconv.ParseFloat(n.Text, 64)
	if err != nil || f < 0 || math.IsNaN(f) {
		r.want(n, "a number from 0 up")
		return 0
	}
	return f
}

// Choice reads one of the options, in any case.
func (r *Reader) Choice(n *Node, absent string, options ...string) string {
	if n == nil {
		return absent
	}
	text := strings.ToLower(n.Text)
	if !slices.Contains(options, text) || n.Kind == Call {
		r.Fail(n.Pos, "unknown %s %q%s; use one of %s", n.Key, n.Text, Suggest(text, options), strings.Join(options, ", "))
		return absent
	}
	return text
}

// Duration reads a span of time above zero.
func (r *Reader) Duration(n *Node) time.Duration {
	if n == nil {
		return 0
	}
	d, err := duration.Parse(n.Text)
	if err != nil || d == 0 {
		r.want(n, "a duration such as 30s, 15m, 1.5h, 1d or 2w")
	}
	return d
}

// Time reads an ISO date or timestamp; one with no zone is in UTC.
func (r *Reader) Time(n *Node) time.Time {
	if n == nil {
		return time.Time{}
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, strings.Replace(n.Text, " ", "T", 1)); err == nil {
			return t.UTC()
		}
	}
	r.want(n, "an ISO date or timestamp such as 2030-01-31")
	return time.Time{}
}

// Only refuses a map that has keys other than these.
func (r *Reader) Only(n *Node, keys ...string) {
	for _, f := range r.Fields(n) {
		if !slices.Contains(keys, f.Key) {
			r.Fail(f.Pos, "unknown key %q%s", f.Key, Suggest(f.Key, keys))
		}
	}
}

// Keys are those that a map of a lenient format knows.
type Keys struct {
	// Vital keys decide rows or checks, and Others do not.
	Vital, Others []string
	// Aliases maps what other tools call a vital key to its name here.
	Aliases map[string]string
}

// Expect warns of unknown keys, but refuses one that was likely meant to be a
// vital key: to ignore it would publish other rows, or unchecked ones.
func (r *Reader) Expect(n *Node, keys Keys) {
	known := slices.Concat(keys.Vital, keys.Others)
	for _, f := range r.Fields(n) {
		if slices.Contains(known, f.Key) {
			continue
		}
		// In { }, YAML takes key:value without a space for one key.
		word, _, _ := strings.Cut(strings.ToLower(f.Key), ":")
		meant := keys.Aliases[word]
		if i := slices.IndexFunc(keys.Vital, func(key string) bool { return suggest.Slip(word, key) }); i >= 0 {
			meant = keys.Vital[i]
		}
		if meant != "" {
			r.Fail(f.Pos, "unknown key %q: did you mean %s? Correct it, or remove it", f.Key, meant)
		} else {
			r.Warn(f.Pos, "unknown key %q is ignored%s", f.Key, Suggest(f.Key, known))
		}
	}
}

// Ignore warns of each of the keys that n has.
func (r *Reader) Ignore(n *Node, why string, keys ...string) {
	for _, key := range keys {
		if f := n.Get(key); f != nil {
			r.Warn(f.Pos, "%s has no effect%s", key, why)
		}
	}
}

// Refuse records a fault for each of the keys that n has.
func (r *Reader) Refuse(n *Node, why string, keys ...string) {
	for _, key := range keys {
		if f := n.Get(key); f != nil {
			r.Fail(f.Pos, "%s %s", key, why)
		}
	}
}

// Suggest returns " (did you mean x?)" for the known name nearest to word, or
// "" if none is near.
func Suggest(word string, known []string) string {
	if len(word) > 200 {
		return ""
	}
	best := suggest.Nearest(word, known)
	// One spelling says key where another says unique_key.
	if i := slices.IndexFunc(known, func(k string) bool { return strings.HasSuffix(k, "_"+word) || strings.HasSuffix(word, "_"+k) }); best == "" && i >= 0 {
		best = known[i]
	}
	if best == "" {
		return ""
	}
	return " (did you mean " + best + "?)"
}
