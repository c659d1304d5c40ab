package interlace_test

import (
	"flag"
	"fmt"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
)

func (s *scene) scope(namespace string) *interlace.Scope {
	if namespace == "" {
		return s.reg.Scope
	}
	return s.reg.Namespace(namespace, interlace.Params{"tenant": namespace})
}

func (s *scene) namespace(args []string) error {
	s.scope(args[0])
	return nil
}

func (s *scene) macros(args []string) error {
	var namespace string
	args = s.parse(args, func(f *flag.FlagSet) { f.StringVar(&namespace, "in", "", "") })
	return s.scope(namespace).DefineMacros(args[0])
}

// model adds or replaces a model, given flags, its name and its SQL.
func (s *scene) model(args []string) error {
	var m interlace.Model
	var namespaces []string
	args = s.parse(args, func(f *flag.FlagSet) {
		f.Func("in", "", appendTo(&namespaces))
		f.Func("tag", "", appendTo(&m.Tags))
		f.Func("as", "", func(text string) (err error) {
			m.Materialize, err = strategyOf(strings.Fields(text))
			return err
		})
		f.Func("check", "", func(text string) error {
			c, err := checkOf(text)
			m.Checks = append(m.Checks, c)
			return err
		})
		f.Func("param", "", func(text string) error {
			name, value, _ := strings.Cut(text, "=")
			m.Params = interlace.Params{name: value}
			return nil
		})
		f.Func("column", "", func(text string) error {
			name, typ, _ := strings.Cut(text, " ")
			m.Columns = append(m.Columns, interlace.Column{Name: name, Type: typ})
			return nil
		})
		f.BoolFunc("exact", "", func(string) error { m.Contract = interlace.ContractExact; return nil })
		f.BoolFunc("discard-history", "", func(string) error { m.History = interlace.HistoryDiscard; return nil })
		f.BoolFunc("follow-history", "", func(string) error { m.History = interlace.HistoryFollow; return nil })
		f.BoolVar(&m.Delta, "delta", false, "")
		f.StringVar(&m.TenantKey, "tenant-key", "", "")
		f.StringVar(&m.Probe, "probe", "", "")
		f.DurationVar(&m.RebuildEvery, "every", 0, "")
	})
	if len(args) != 2 {
		s.Fatalf("usage: model [flags] NAME SQL")
	}
	m.Name = args[0]
	m.SQL = args[1]
	if namespaces == nil {
		return s.reg.Replace(m)
	}
	for _, namespace := range namespaces {
		if err := s.scope(namespace).Replace(m); err != nil {
			return err
		}
	}
	return nil
}

func strategyOf(words []string) (materialize.Materializer, error) {
	if len(words) == 0 {
		return nil, nil
	}
	args := words[1:]
	switch words[0] {
	case "view":
		return materialize.View{}, nil
	case "ephemeral":
		return materialize.Ephemeral{}, nil
	case "append":
		return materialize.Append{}, nil
	case "statement":
		return materialize.Statement{}, nil
	case "merge":
		return materialize.Merge{Key: args}, nil
	case "full-merge":
		return materialize.FullMerge{Key: args}, nil
	case "windowed":
		return materialize.Windowed{Column: args[0]}, nil
	case "cursor": // column, input and perhaps the size of a batch
		c := materialize.Cursor{Column: args[0], Grain: materialize.GrainInteger, Inputs: map[string]string{args[1]: args[0]}}
		if len(args) == 2 {
			return c, nil
		}
		var err error
		c.Batch.Count, err = strconv.ParseInt(args[2], 10, 64)
		return c, err
	case "file":
		return materialize.File{Path: args[0]}, nil
	case "external": // table, and perhaps a strategy
		parts := append([]string{""}, strings.Split(args[0], ".")...)
		parts = parts[len(parts)-3:]
		strategy, err := strategyOf(args[1:])
		return materialize.External{Table: engine.Name{Catalog: parts[0], Schema: parts[1], Table: parts[2]}, Strategy: strategy}, err
	}
	return nil, fmt.Errorf("no strategy %s", words[0])
}

func checkOf(text string) (check.Check, error) {
	kind, rest, _ := strings.Cut(text, " ")
	args := strings.Fields(rest)
	bound := func(text string) any {
		if n, err := strconv.Atoi(text); err == nil {
			return n
		}
		return nil
	}
	switch kind {
	case "delta":
		c, err := checkOf(rest)
		return c.On(check.Delta), err
	case "range":
		return check.Range(args[0], bound(args[1]), bound(args[2])), nil
	case "row-count":
		return check.RowCount(bound(args[0]), bound(args[1])), nil
	case "references":
		return check.References(args[0], args[1], args[2]), nil
	case "sql":
		name, query, _ := strings.Cut(rest, " ")
		return check.SQL(name, query), nil
	}
	return check.Check{}, fmt.Errorf("no check %s", kind)
}
