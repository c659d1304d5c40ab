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
	// stamped is the field that gets the time of collection, if any, and stamp that time.
	stamped, stamp string

	count   int
	unknown map[string]bool
	full    []Chunk
	lines   bytes.Buffer
	json    *json.Encoder
	kept    map[string]any
}

// NewEncoder returns an Encoder for events that are collected now.
func (s *Strategy) NewEncoder(now time.Time) *Encoder {
	e := &Encoder{fields: s.fields, unknown: map[string]bool{}, kept: map[string]any{}}
	for _, f := range s.fields {
		if text := stamp(f.Type, now.UTC()); text != "" && sqltree.Fold(f.Name) == receivedAt {
			e.stamped = f.Name
			e.stamp = text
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
	for _, f := range e.fields {
		if v, present := typed.Member(members, f.Name); present {
			e.kept[f.Name] = v
		} else if f.Name == e.stamped {
			e.kept[f.Name] = e.stamp
		}
	}
	if _, err := typed.Row(e.fields, e.kept, typed.Strict); err != nil {
		return err
	}
	if e.lines.Len() >= maxBatchBytes {
		e.full = append(e.full, e.chunk())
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
func (e *Encoder) Chunks() []Chunk { return append(e.full, e.chunk()) }

// Chunk is some encoded events. Until they are stored, one byte stands for their
// time of collection, which can be fifteen times as long as the event that was sent.
type Chunk struct {
	// Size is that of the lines as they will be stored.
	Size           int
	packed, member []byte
}

// mark is in no JSON text.
var mark = []byte{0}

func (e *Encoder) chunk() Chunk {
	member := []byte(`"` + e.stamped + `":"` + e.stamp + `"`)
	return Chunk{Size: e.lines.Len(), packed: bytes.ReplaceAll(e.lines.Bytes(), member, mark), member: member}
}

func (c Chunk) lines() []byte { return bytes.ReplaceAll(c.packed, mark, c.member) }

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

// stamp returns the time as the type can hold it, or "".
func stamp(t *typed.Type, now time.Time) string {
	switch t.Kind {
	case typed.Timestamp:
		return now.Truncate(t.Tick()).Format(time.RFC3339Nano)
	case typed.Date:
		return now.Format(time.DateOnly)
	case typed.Text:
		return now.Format(time.RFC3339Nano)
	}
	return ""
}
