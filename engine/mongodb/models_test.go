package mongodb_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine/mongodb"
	"github.com/interlace-go/interlace/materialize"
)

func TestModels(t *testing.T) {
	r := newRig(t)
	r.insert("orders", `{"_id": 1, "buyer": "ann", "total": 10}`, `{"_id": 2, "buyer": "ann", "total": 5}`, `{"_id": 3, "buyer": "bo", "total": 1}`)
	r.insert("archive", `{"_id": 0, "buyer": "bo", "total": 7}`)

	all := pipeline("staging.sales", "orders", `{"$unionWith": "archive"}, -- a comment
		{"$match": {"total": {"$gte": $least, "$type": "number"}}}`)
	all.Params = interlace.Params{"least": 2}
	all.Checks = []check.Check{check.Range("total", 0, 100), check.NotNull("buyer"), check.References("buyer", "people", "name")}
	spent := pipeline("Spent", "staging.sales", `{"$group": {"_id": "$buyer", "spent": {"$sum": "$total"}}},
		{"$lookup": {"from": "people", "localField": "_id", "foreignField": "name", "as": "person"}},
		{"$project": {"spent": 1, "town": {"$first": "$person.town"}}}`)
	top := pipeline("top", "spent", `{"$sort": {"spent": -1}}, {"$limit": 1}, {"$project": {"town": 1}}`)
	top.Materialize = materialize.View{}
	live := pipeline("live", "orders", `{"$count": "n"}`)
	live.Materialize = materialize.Ephemeral{}
	live.Checks = []check.Check{check.NotNull("n")}
	type row struct {
		Town  string
		Spent int
	}
	reg := r.registry(all, spent, top, live,
		interlace.Model{Name: "people", SQL: "FROM (VALUES ('ann', 'Oslo'), ('bo', 'Rome')) AS v (name, town)"},
		interlace.Model{Name: "home", SQL: "SELECT sum(spent)::int AS spent, (SELECT town FROM top), (SELECT n FROM live) FROM spent"},
		interlace.Map(interlace.Model{Name: "doubled", Engine: "docs", DependsOn: []string{"spent"}, Version: "1"},
			func(_ context.Context, in row) (row, error) { return row{in.Town, 2 * in.Spent}, nil }),
	)
	r.build(reg)
	r.want("spent", "ann 15 Oslo; bo 7 Rome")
	r.want("home", "22 Oslo 3")
	r.want("doubled", "Oslo 30; Rome 14")

	// The application reads the view by its name.
	r.insert("orders", `{"_id": 4, "buyer": "bo", "total": 20}`)
	r.build(reg)
	r.want("home", "42 Rome 4")
	if n, err := r.db.Collection("staging.sales").CountDocuments(t.Context(), bson.D{}); n != 4 || err != nil {
		t.Errorf("the view has %d documents, %v", n, err)
	}

	r.insert("orders", `{"_id": 5, "buyer": "bo", "total": 500}`)
	_, err := r.wh.Build(t.Context(), reg)
	r.fails(err, "total=500")
	r.want("spent", "ann 15 Oslo; bo 27 Rome")

	_, err = r.wh.GC(t.Context(), interlace.GCOptions{})
	r.ok(err)
	r.want("top", "bo Rome")
}

func TestOnlyWhatChangedIsRebuilt(t *testing.T) {
	r := newRig(t)
	base := interlace.Model{Name: "base", SQL: "SELECT 1 AS n"}
	models := func(stages string, columns ...interlace.Column) *interlace.Registry {
		return r.registry(base, pipeline("steady", "base", stages, columns...),
			pipeline("clock", "base", `{"$set": {"at": "$$NOW"}}`),
			pipeline("nested", "base", `{"$facet": {"a": [{"$unionWith": {"coll": "outside", "pipeline": []}}]}}`))
	}
	r.insert("outside", `{}`)
	r.build(models(`{"$set": {"m": 1}}`))
	for _, step := range []struct {
		reg  *interlace.Registry
		want interlace.Status
	}{
		{models(`{ "$set":{"m":1} } /* the same */`), interlace.Skipped},
		{models(`{"$set": {"M": 1}}`), interlace.Built},
		{models(`{"$set": {"M": 1}}`, interlace.Column{Name: "M", Type: "DOUBLE"}), interlace.Built},
	} {
		result := r.build(step.reg)
		for name, want := range map[string]interlace.Status{"steady": step.want, "clock": interlace.Built, "nested": interlace.Built} {
			if got, _ := result.Model(name); got.Status != want {
				t.Errorf("%s was %s, want %s", name, got.Status, want)
			}
		}
	}
}

func TestAMissingSourceIsAnError(t *testing.T) {
	r := newRig(t)
	r.insert("orders", `{"_id": 1}`)
	r.insert("extra", `{"_id": 2}`)
	r.ok(r.db.CreateView(t.Context(), "theirs", "extra", bson.A{}))
	both := pipeline("both", "orders", `{"$unionWith": "theirs"}`)
	r.ok(r.tryBuild(both))

	r.ok(r.db.Collection("extra").Drop(t.Context()))
	r.fails(r.tryBuild(both), `"extra" does not exist`)
	both.SkipBinding = true
	r.fails(r.tryBuild(both), `"extra" does not exist`)
	r.want("both", "1; 2")
	if got := r.collections(); got != "+both both orders theirs" {
		t.Errorf("the database has %s", got)
	}
}

func TestAFailedPipelineLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.insert("orders", `{"_id": 1, "lines": [1, 2]}`)
	r.fails(r.tryBuild(pipeline("lines", "orders", `{"$unwind": "$lines"}`)), "the same _id")
	if got := r.collections(); got != "orders" {
		t.Errorf("the database has %s", got)
	}
}

func TestASourcesCollationIsKept(t *testing.T) {
	r := newRig(t)
	r.ok(r.db.CreateCollection(t.Context(), "people", options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2})))
	r.insert("people", `{"name": "ann"}`, `{"name": "ANN"}`)
	m := pipeline("m", "people", `{"$match": {"name": "ann"}}, {"$group": {"_id": 0, "n": {"$sum": 1}}}`)
	r.ok(r.tryBuild(m))
	r.want("m", "0 2")
	m.Materialize = materialize.View{}
	r.fails(r.tryBuild(m), "would ignore the collation")
}

func TestProbesAndSandboxes(t *testing.T) {
	r := newRig(t)
	r.insert("orders", `{"_id": 1}`)
	m := pipeline("m", "orders", "")
	m.Probe = "SELECT max(_id) FROM orders"
	reg := r.registry(m)
	r.build(reg)
	if got, _ := r.build(reg).Model("m"); got.Status != interlace.Skipped {
		t.Errorf("with no new document, it was %s", got.Status)
	}
	r.insert("orders", `{"_id": 2}`)
	r.build(reg)
	r.want("m", "1; 2")

	m.SQL = pipeline("m", "orders", `{"$limit": 1}`).SQL
	plan, err := interlace.NewPlanner(r.wh, r.registry(m)).Plan(t.Context(), interlace.PlanOptions{Env: "dev"})
	r.ok(err)
	_, err = interlace.NewExecutor(r.wh, interlace.ExecutorOptions{}).Apply(t.Context(), plan)
	r.ok(err)
	r.want("m", "1; 2")
	if n, err := r.db.Collection("dev__main.m").CountDocuments(t.Context(), bson.D{}); n != 1 || err != nil {
		t.Errorf("the sandbox has %d documents, %v", n, err)
	}
}

func TestRefusedAtPlanTime(t *testing.T) {
	r := newRig(t)
	r.insert("orders", `{"_id": 1}`)
	with := func(change func(*interlace.Model)) interlace.Model {
		m := pipeline("m", "orders", "")
		change(&m)
		return m
	}
	param := func(v any) interlace.Model {
		m := pipeline("m", "orders", `{"$set": {"v": $v}}`)
		m.Params = interlace.Params{"v": v}
		return m
	}
	inline := pipeline("inline", "orders", "")
	inline.Materialize = materialize.Ephemeral{}
	for says, m := range map[string]interlace.Model{
		"did you mean orders":   pipeline("m", "order", ""),
		`"gone" does not exist`: pipeline("m", "orders", `{"$graphLookup": {"from": "gone", "startWith": 1, "connectFromField": "a", "connectToField": "b", "as": "c"}}`),
		"Unrecognized pipeline": pipeline("m", "orders", `{"$mtach": {}}`),
		"cannot have $merge":    pipeline("m", "orders", `{"$merge": "orders"}`),
		"the same database":     pipeline("m", "orders", `{"$lookup": {"from": {"db": "a", "coll": "b"}, "pipeline": [], "as": "c"}}`),
		"keys in double quotes": pipeline("m", "orders", `{$match: {}}`),
		"may mean the model":    pipeline("m", "Inline", ""),
		"make that a view":      pipeline("m", "inline", ""),
		"did not make it":       pipeline("orders", "orders", ""),
		"declare a plain type":  pipeline("m", "orders", "", interlace.Column{Name: "a", Type: "INTERVAL"}),
		"$v has no value":       pipeline("m", "orders", `{"$limit": $v}`),
		"name of a field":       param([]string{"$secret"}),
		"no durations":          param(time.Hour),
		"keeps milliseconds":    param(time.UnixMicro(1)),
		"no other key":          with(func(m *interlace.Model) { m.SQL = `{"aggregate": "orders", "pipeline": [], "collation": {}}` }),
		"own dialect":           {Name: "m", Engine: "docs", SQL: "SELECT 1 AS n"},
		"cannot run append":     with(func(m *interlace.Model) { m.Materialize = materialize.Append{} }),
		"no SQL statements":     with(func(m *interlace.Model) { m.Hooks = []interlace.Hook{{SQL: "SELECT 1"}} }),
		"exact contract": with(func(m *interlace.Model) {
			m.Contract, m.Columns = interlace.ContractExact, []interlace.Column{{Name: "a"}}
		}),
	} {
		_, err := interlace.NewPlanner(r.wh, r.registry(m, inline)).Plan(t.Context(), interlace.PlanOptions{})
		r.fails(err, says)
	}

	_, err := interlace.NewPlanner(r.wh, r.registry(pipeline("m", "orders", "\n{\"$match\": {}},\n{\"$limit\" 1}\n"))).Plan(t.Context(), interlace.PlanOptions{})
	if located, ok := errors.AsType[*interlace.ModelError](err); !ok || located.Line != 3 {
		t.Errorf("got %v, want an error on line 3", err)
	}
}

func TestTenantsKeepToTheirOwn(t *testing.T) {
	r := newRig(t)
	r.insert("orders", `{"_id": 1, "tenant": "acme"}`, `{"_id": 2, "tenant": "zeta"}`)
	keyed := pipeline("keyed", "orders", "")
	keyed.TenantKey = "tenant"
	reg := r.registry(keyed)
	for _, tenant := range []string{"acme", "zeta"} {
		r.ok(reg.Namespace(tenant, nil).Register(
			interlace.Model{Name: "own", SQL: "SELECT _id AS id FROM keyed"},
			pipeline("ids", "own", `{"$project": {"_id": "$id"}}`)))
	}
	r.build(reg)
	r.want("acme.ids", "1")
	r.want("zeta.ids", "2")

	for source, says := range map[string]string{"keyed": "cannot pick a tenant's rows", "zeta.ids": "only its own namespace"} {
		reg := reg.Clone()
		r.ok(reg.Namespace("acme", nil).Register(pipeline("peek", source, "")))
		_, err := r.wh.Build(t.Context(), reg)
		r.fails(err, says)
	}
}

func TestErrorsHideTheAddress(t *testing.T) {
	for _, dsn := range []string{"user:secret@host", "mongodb://user:secret@%zz/db", "mongodb://user:se@cret:secret@127.0.0.1/db"} {
		if _, err := mongodb.Open(t.Context(), mongodb.Config{DSN: dsn}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}

func TestIDIsAColumnOnlyIfThePipelineGivesIt(t *testing.T) {
	const buyer = "65a000000000000000000001"
	r := newRig(t)
	r.insert("orders", `{"_id": 1, "buyer": {"$oid": "`+buyer+`"}, "cents": 5, "tags": ["a", "b"]}`)
	seen := pipeline("seen", "bare", `{"$match": {}}`)
	seen.Materialize = materialize.View{}
	r.build(r.registry(seen,
		pipeline("grouped", "orders", `{"$group": {"_id": "$buyer", "cents": {"$sum": "$cents"}}}`, interlace.Column{Name: "cents", Type: "BIGINT"}),
		pipeline("bare", "orders", `{"$project": {"_id": 0, "cents": 1}}`),
		pipeline("below", "seen", `{"$set": {"cents": 6}}`),
		pipeline("tags", "orders", `{"$unwind": "$tags"}, {"$project": {"tags": 1}}, {"$unset": "_id"}`),
		pipeline("counted", "orders", `{"$count": "n"}`)))
	for model, want := range map[string]string{"grouped": "5 " + buyer, "bare": "5", "seen": "5", "below": "6", "tags": "a; b", "counted": "1"} {
		r.want(model, want)
	}
	r.fails(r.tryBuild(pipeline("twice", "orders", `{"$unwind": "$tags"}`)), `{"$unset": "_id"}`)
}
