package compile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/translate"
)

// Analysis is what parsing tells about one text. It does not depend on which
// models exist, so all the tenants that share a text share its Analysis.
type Analysis struct {
	// Text has its macros expanded.
	Text sqltree.Text `json:"text"`
	// Summary is nil for SQL in an engine's own dialect that no parser could read.
	Summary *sqltree.Summary `json:"summary"`
	// Code is a hash of the canonical SQL.
	Code string `json:"code"`
	// RowWise is true if nothing in it groups, ranks or limits rows.
	RowWise bool `json:"byRow,omitempty"`
	// ReadsOrder is true if the result depends on the order of its inputs' rows.
	ReadsOrder bool `json:"readsOrder,omitempty"`
}

// analyserVersion must rise whenever the same text would be analysed differently.
const analyserVersion = "8"

// maxCached bounds the memory of a host whose SQL keeps changing.
const maxCached = 100_000

// analyses caches by text, in memory and in the warehouse.
type analyses struct {
	version string

	mu      sync.Mutex
	entries map[string]*cached
	stored  map[string]string // as read from the warehouse; nil until then
	unsaved map[string]*Analysis
}

type cached struct {
	mu       sync.Mutex
	stored   string
	analysis *Analysis
}

// buildVersion names this library and the parsers that it was built with.
func buildVersion() string {
	version := analyserVersion
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if strings.Contains(m.Path, "duckdb") || strings.Contains(m.Path, "tidb") || strings.Contains(m.Path, "interlace-go") {
				version += " " + m.Version
			}
		}
	}
	return version
}

// source is a text to analyse.
type source struct {
	sql     string
	dialect sqltree.Dialect
	macros  *macroSet
	// engine is where the text runs.
	engine *engine.Dialect
	// transient texts are not written to the warehouse.
	transient bool
}

func (a *analyses) entry(id string) *cached {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.entries[id] == nil {
		if a.entries == nil || len(a.entries) >= maxCached {
			a.entries = map[string]*cached{}
		}
		a.entries[id] = &cached{stored: a.stored[id]}
		delete(a.stored, id)
	}
	return a.entries[id]
}

func (a *analyses) saveLater(id string, analysis *Analysis) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unsaved == nil || len(a.unsaved) >= maxCached {
		a.unsaved = map[string]*Analysis{}
	}
	a.unsaved[id] = analysis
}

func (c *Compiler) analyse(ctx context.Context, src source) (*Analysis, error) {
	id := fingerprint.Strings(c.analyses.version, string(src.dialect), src.macros.hash, src.sql)
	entry := c.analyses.entry(id)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.analysis != nil {
		return entry.analysis, nil
	}
	// An entry that does not decode is only a miss.
	if known := new(Analysis); entry.stored != "" && json.Unmarshal([]byte(entry.stored), known) == nil {
		entry.analysis, entry.stored = known, ""
		return known, nil
	}
	analysis, err := c.parse(ctx, src)
	if err != nil {
		return nil, err
	}
	entry.analysis = analysis
	if !src.transient && analysis.Summary != nil {
		c.analyses.saveLater(id, analysis)
	}
	return analysis, nil
}

func (c *Compiler) parse(ctx context.Context, src source) (*Analysis, error) {
	parser, exact, err := c.parserFor(ctx, src.dialect)
	if err != nil {
		return nil, err
	}
	a := &Analysis{Text: sqltree.Text{SQL: src.sql}}
	if parser != nil {
		var located *sqltree.Error
		if err := c.summarize(ctx, parser, src, a); err != nil && (exact || !errors.As(err, &located)) {
			return nil, err
		}
	}
	canonical, err := sqltree.Canonical(src.dialect, a.Text.SQL)
	if err != nil {
		return nil, relocate(err, a.Text)
	}
	a.Code = fingerprint.Strings(canonical)
	return a, nil
}

func (c *Compiler) summarize(ctx context.Context, parser sqltree.Parser, src source, a *Analysis) error {
	var macroErr error
	text, err := sqltree.Expand(ctx, parser, src.dialect, src.sql, func(name string) (sqltree.Macro, bool) {
		m, ok := src.macros.byName[name]
		if ok && src.dialect != sqltree.DuckDB && macroErr == nil {
			m, macroErr = c.translateMacro(ctx, m, src)
		}
		return m, ok && macroErr == nil
	})
	if macroErr != nil {
		return model.Invalid("%w", macroErr)
	}
	if err != nil {
		return err
	}
	a.Text = text
	tree, err := parser.Parse(ctx, text.SQL)
	if err == nil {
		a.RowWise = sqltree.RowWise(tree)
		a.ReadsOrder = sqltree.ReadsOrder(tree) != ""
		a.Summary, err = sqltree.Summarize(tree)
	}
	return relocate(err, text)
}

func (c *Compiler) translateMacro(ctx context.Context, m sqltree.Macro, src source) (sqltree.Macro, error) {
	if src.engine.SQL != src.dialect {
		return m, fmt.Errorf("SQL in the %s dialect cannot run on a %s engine: pin the model to an engine of that kind", src.dialect, src.engine.SQL)
	}
	parser, err := c.cfg.Parser(ctx)
	if err != nil {
		return m, err
	}
	// The macros that it calls are expanded first, while they are all in one dialect.
	const before, after = "SELECT (", "\n) AS body"
	text, err := sqltree.Expand(ctx, parser, sqltree.DuckDB, before+m.Body+after, func(name string) (sqltree.Macro, bool) {
		inner, ok := src.macros.byName[name]
		return inner, ok
	})
	if err != nil {
		return m, err
	}
	m.Body = strings.TrimSuffix(strings.TrimPrefix(text.SQL, before), after)
	return translate.Macro(ctx, parser, m, src.engine)
}

// parserFor returns a dialect's parser, or nil if there is none. DuckDB's
// stands in for dialects close to its own, but is then not exact: what it
// refuses may still be right, and no proof may rest on it.
func (c *Compiler) parserFor(ctx context.Context, d sqltree.Dialect) (p sqltree.Parser, exact bool, err error) {
	if p := c.cfg.Parsers[d]; p != nil {
		return p, true, nil
	}
	if d.Syntax().Backticks {
		return nil, false, nil
	}
	p, err = c.cfg.Parser(ctx)
	return p, d == sqltree.DuckDB, err
}

// Tree parses SQL whose macros are expanded. It returns nil if the dialect has
// no parser that a proof could rest on.
func (c *Compiler) Tree(ctx context.Context, d sqltree.Dialect, sql string) (*sqltree.Statement, error) {
	parser, exact, err := c.parserFor(ctx, d)
	if err != nil || !exact {
		return nil, err
	}
	return parser.Parse(ctx, sql)
}

// relocate moves an error's offset from text to what text was made from.
func relocate(err error, text sqltree.Text) error {
	var located *sqltree.Error
	if errors.As(err, &located) && located.Offset >= 0 {
		return &sqltree.Error{Offset: text.Origin(located.Offset), Message: located.Message}
	}
	return err
}

func (c *Compiler) loadCache(ctx context.Context) error {
	a := &c.analyses
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stored != nil {
		return nil
	}
	stored, err := c.cfg.Store.ReadCache(ctx)
	if err == nil {
		a.stored = stored
	}
	return err
}

// SaveCache stores what has been parsed since the last call, for the next process.
func (c *Compiler) SaveCache(ctx context.Context) error {
	a := &c.analyses
	a.mu.Lock()
	unsaved := a.unsaved
	a.unsaved = nil
	a.mu.Unlock()
	entries := make(map[string]string, len(unsaved))
	for id, analysis := range unsaved {
		body, err := json.Marshal(analysis)
		if err != nil {
			return err
		}
		entries[id] = string(body)
	}
	return c.cfg.Store.AddToCache(ctx, entries)
}
