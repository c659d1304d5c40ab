package plan

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

func TestDecide(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	node := func(name string, parents ...*compile.Node) *compile.Node {
		d, err := model.New("", def.Model{Name: name, SQL: "SELECT 1"})
		if err != nil {
			t.Fatal(err)
		}
		return &compile.Node{Def: d, Parents: parents, Identity: compile.Identity{Fingerprint: "new"}, Query: &compile.Query{Analysis: &compile.Analysis{}}}
	}
	input, file := state.ModelInput("main.up"), state.FileInput+"f"
	newer := func(f *Facts) { f.Inputs[input] = "2" }
	for name, c := range map[string]struct {
		given   func(*Facts)
		verb    Verb
		inPlace bool
		reason  string
	}{
		"nothing new":                   {func(*Facts) {}, Skip, false, "nothing"},
		"no refresh":                    {func(f *Facts) { newer(f); f.Step.Refresh = false }, Skip, false, ""},
		"a new input":                   {newer, Write, true, "upstream up"},
		"a backfill":                    {func(f *Facts) { newer(f); f.Aside = true }, Write, false, "upstream up"},
		"prod's table, in a sandbox":    {func(f *Facts) { newer(f); f.Run.Env = "dev" }, Write, false, "upstream up"},
		"another engine":                {func(f *Facts) { newer(f); f.Step.Node.Engine = "far" }, Write, false, "upstream up"},
		"an input with no version":      {func(f *Facts) { f.Inputs[input] = "" }, Write, true, ""},
		"new contents in a file":        {func(f *Facts) { f.Inputs[file] = state.FileVersion("stamp", "other") }, Write, true, "external"},
		"a file's stamp of format 1":    {func(f *Facts) { f.Current.Reads[file] = "stamp" }, Skip, false, "nothing"},
		"an unfinished build":           {func(f *Facts) { f.Current.Reads = nil }, Write, true, "did not finish"},
		"a period that has run out":     {func(f *Facts) { f.Step.Node.RebuildEvery = time.Minute }, Write, true, "whether or not"},
		"a full refresh":                {func(f *Facts) { f.Step.Scratch = true }, Write, false, "full refresh"},
		"a proof":                       {func(f *Facts) { newer(f); f.Step.Action = Reuse }, Confirm, false, ""},
		"a proof that the data refutes": {func(f *Facts) { f.Step.Action, f.Disproved = Reuse, "it differs" }, Write, false, "it differs"},
		"a new definition":              {func(f *Facts) { f.Step.Action = Rebuild }, Write, false, ""},
		"one that a sandbox has built": {func(f *Facts) {
			f.Step.Action = Rebuild
			f.Scope.ByModel = map[string][]*state.Table{"main.m": {{Kind: state.KindTable, Env: "dev", Fingerprint: "new", Reads: f.Inputs}}}
		}, Adopt, false, "built in dev"},
	} {
		inputs := state.Versions{input: "1", file: state.FileVersion("stamp", "contents")}
		table := &state.Table{ID: "t", Env: "prod", Reads: maps.Clone(inputs), BuiltAt: now.Add(-time.Hour), History: materialize.History{None: true}}
		facts := Facts{
			Step: &Step{Node: node("m", node("up")), Table: table, Refresh: true}, Current: table, Inputs: inputs,
			Run: materialize.Run{Env: "prod", Now: now}, Scope: &state.Scope{},
		}
		c.given(&facts)
		d, err := Decide(facts)
		if err != nil || d.Verb != c.verb || d.InPlace != c.inPlace || !strings.Contains(d.Reason, c.reason) {
			t.Errorf("%s: got %+v, %v", name, d, err)
		}
	}
}
