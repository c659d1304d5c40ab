package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/typed"
)

// receivedAt is the field that gets the time of collection.
const receivedAt = "received_at"

// maxUnknown bounds the unknown fields that are named for one request.
const maxUnknown = 20

// Encoder validates events, and writes the declared fields of each as a line.
type Encoder struct {
	fields []typed.Field
	// defaults has the value that each field takes when it is absent, or nil.
	defaults []any

	count   int
	unknown map[string]bool
	full    [][]byte
	lines   bytes.Buffer
	json    *json.Encoder
	kept    map[string]any
}

// NewEncoder returns an Encoder for events that are collected now.
func (s *Strategy) NewEncoder(now time.Time) *Encoder {
	e := &Encoder{fields: s.fields, defaults: make([]any, len(s.fields)), unknown: map[string]bool{}, kept: map[string]any{}}
	for i, f := range s.fields {
		if sqltree.Fold(f.Name) == receivedAt {
			e.defaults[i] = stamp(f.Type, now.UTC())
		}
	}
	e.json = json.NewEncoder(&e.lines)
	e.json.SetEscapeHTML(false)
	return e
}

// Add takes one decoded event.
func (e *Encoder) Add(event any) error {
	members, ok := event.(map[string]any)
	if !ok {
		return errors.New("it must be a JSON object")
	}
	clear(e.kept)
	for i, f := range e.fields {
		if v, present := typed.Member(members, f.Name); present {
			e.kept[f.Name] = v
		} else if e.defaults[i] != nil {
			e.kept[f.Name] = e.defaults[i]
		}
	}
	if _, err := typed.Row(e.fields, e.kept, typed.Strict); err != nil {
		return err
	}
	if e.lines.Len() >= maxBatchBytes {
		e.full = append(e.full, bytes.Clone(e.lines.Bytes()))
		e.lines.Reset()
	}
	if err := e.json.Encode(e.kept); err != nil {
		return err
	}
	e.count++
	undeclared(e.fields, members, "", func(path string) {
		if len(e.unknown) < maxUnknown {
			e.unknown[fmt.Sprintf("%.100s", path)] = true
		}
	})
	return nil
}

// Count returns the number of events that have been added.
func (e *Encoder) Count() int { return e.count }

// Chunks returns their lines, in pieces of about one batch.
func (e *Encoder) Chunks() [][]byte { return append(e.full, e.lines.Bytes()) }

// Unknown names the first few fields that will not be in the table, such as geo.height.
func (e *Encoder) Unknown() []string { return slices.Sorted(maps.Keys(e.unknown)) }

// undeclared calls found with the path of each member that no field takes.
func undeclared(fields []typed.Field, members map[string]any, prefix string, found func(path string)) {
	for name, v := range members {
		i := slices.IndexFunc(fields, func(f typed.Field) bool {
			_, exact := members[f.Name]
			return f.Name == name || !exact && strings.EqualFold(f.Name, name)
		})
		if i < 0 {
			found(prefix + name)
		} else if t := fields[i].Type; t.Elem != nil || t.Kind == typed.Struct {
			undeclaredWithin(t, v, prefix+name+".", found)
		}
	}
}

func undeclaredWithin(t *typed.Type, v any, prefix string, found func(path string)) {
	items, _ := v.([]any)
	members, _ := v.(map[string]any)
	if t.Kind == typed.Struct {
		undeclared(t.Fields, members, prefix, found)
	} else if t.Elem != nil {
		for _, item := range slices.AppendSeq(items, maps.Values(members)) {
			undeclaredWithin(t.Elem, item, prefix, found)
		}
	}
}

// stamp returns the time as the type can hold it, or nil.
func stamp(t *typed.Type, now time.Time) any {
	switch t.Kind {
	case typed.Timestamp:
		return now.Truncate(t.Tick()).Format(time.RFC3339Nano)
	case typed.Date:
		return now.Format(time.DateOnly)
	case typed.Text:
		return now.Format(time.RFC3339Nano)
	}
	return nil
}
