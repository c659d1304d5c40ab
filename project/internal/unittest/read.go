// Package unittest reads and runs the tests in a project's tests/ folder.
package unittest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

const folder = "tests"

// Test is one TEST block. Its queries are models that lack only a name.
type Test struct {
	Name, File string
	// Err is why it cannot run.
	Err error

	inputs      []input
	comparisons []comparison
}

// input stands in for a model or a table.
type input struct {
	cte   string
	query interlace.Model
	// names has the model's name or, if no file defines it, each that it may have.
	names []string
}

// comparison is two queries that must give the same rows.
type comparison struct {
	label string
	// model is under test, unless got is a query of the test's own.
	model []string
	got   interlace.Model
	// want is nil if got must be empty.
	want *interlace.Model
}

// Read reads every test. A fault is that test's alone.
func Read(p *kit.Project, blocks *blockmodel.Project) []Test {
	var tests []Test
	for _, file := range p.Files.Find(folder, ".sql", ".py", ".yml", ".yaml") {
		if kit.Extension(file) != ".sql" {
			p.Warn(node.Pos{File: file}, "only .sql files are run as tests")
			continue
		}
		text, err := p.Files.Text(file)
		if err != nil {
			tests = append(tests, Test{Name: kit.Stem(file), File: file, Err: err})
			continue
		}
		for _, b := range splitBlocks(text) {
			r := reader{Resource: blocks.NewResource(file), test: Test{Name: kit.Stem(file), File: file}}
			if f, err := header.SplitBlock(b.text, file, b.keyword); err != nil {
				p.Warn(node.Pos{File: file}, "the test cannot run: it needs a TEST (); header")
				r.OK(r.Pos(), err)
			} else {
				r.read(f)
			}
			if r.Failed() {
				broken := r.Finish()
				r.test.Err = &node.Error{Pos: node.Pos{File: broken.File, Line: broken.Line}, Err: broken.Err}
			}
			tests = append(tests, r.test)
		}
	}
	return tests
}

// block is a header and its query. Blank lines in front keep the file's line numbers.
type block struct{ keyword, text string }

func splitBlocks(text string) []block {
	s, _ := sqltree.NewStream(sqltree.DuckDB, text) // the block that holds the fault reports it
	blocks := []block{{keyword: "TEST", text: text}}
	for i := 0; i < len(s.Tokens); i = s.Next(i) {
		if !s.Is(i, "test", "scenario") || i > 0 && (!s.Is(i+1, "(") || !s.Is(s.Next(i+1), ";")) {
			continue
		}
		if i > 0 {
			last, at := &blocks[len(blocks)-1], s.At(i).Start
			last.text = strings.TrimSuffix(last.text, text[at:])
			blocks = append(blocks, block{text: lineBreaks(text[:at]) + text[at:]})
		}
		blocks[len(blocks)-1].keyword = strings.ToUpper(s.At(i).Text)
	}
	return blocks
}

func lineBreaks(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

type reader struct {
	*blockmodel.Resource
	test Test
}

var inputKinds = map[string]blockmodel.Kind{"ref": blockmodel.Model, "seed": blockmodel.Seed, "source": blockmodel.Source}

func (r *reader) read(f header.File) {
	r.Only(f.Options, "name", "mode", "description", "tags")
	r.test.Name = cmp.Or(r.Text(f.Options.Get("name")), r.test.Name)
	r.Model.Line = f.At.Line
	sql := r.SQL(sqltext.Source{Text: f.Body, At: f.At})
	w, err := parseWith(r.BindVariables(sqltext.Source{Text: sql, At: f.At}), f.At)
	if r.Failed() || !r.OK(f.At, err) {
		return
	}
	for i, c := range w.ctes {
		role, name, special := strings.Cut(strings.TrimPrefix(c.name, "__"), "__")
		switch kind, isInput := inputKinds[role]; {
		case !special || !strings.HasPrefix(c.name, "__"):
			if !w.isUsed(i) { // it may be a misspelt expectation
				r.Fail(c.at, "no later CTE reads %s: remove it, or start its name with __ref__, __source__, __seed__, __expected__ or __assert__", c.name)
			}
		case isInput:
			r.test.inputs = append(r.test.inputs, input{cte: c.name, query: r.query(w, i), names: r.names(kind, name, c.at)})
		case role == "expected":
			r.test.comparisons = append(r.test.comparisons, comparison{label: name, model: r.names(blockmodel.Model, name, c.at), want: new(r.query(w, i))})
		case role == "assert":
			r.test.comparisons = append(r.test.comparisons, comparison{label: "the assertion " + name, got: r.query(w, i)})
		case w.partner(role, "_actual", "_expected") >= 0:
			want := r.query(w, w.partner(role, "_actual", "_expected"))
			r.test.comparisons = append(r.test.comparisons, comparison{label: c.name, got: r.query(w, i), want: &want})
		case w.partner(role, "_expected", "_actual") < 0:
			r.Fail(c.at, "%s has no meaning: start its name with __ref__, __source__, __seed__, __expected__ or __assert__", c.name)
		}
	}
	if len(r.test.comparisons) == 0 && !r.Failed() {
		r.Fail(f.At, "the test expects nothing: add a CTE named __expected__ and a model's name")
	}
}

// query returns one CTE as a model, whose errors name the test's file and lines.
func (r *reader) query(w with, i int) interlace.Model {
	m := r.Finish()
	return interlace.Model{SQL: w.query(i), File: m.File, Line: m.Line, Secrets: m.Secrets}
}

// names returns what the end of a CTE's name may mean. There __ can stand for a
// dot, and a name that no file defines is a table's, or that of a model from code.
func (r *reader) names(kind blockmodel.Kind, name string, at node.Pos) []string {
	if name == "" {
		r.Fail(at, "the CTE's name must end with that of a model")
		return nil
	}
	spellings := slices.Compact([]string{strings.ReplaceAll(name, "__", "."), name})
	for _, spelling := range slices.Backward(spellings) {
		if r.Defines(kind, spelling) {
			return []string{r.Lookup(kind, spelling, at)}
		}
	}
	return spellings
}
