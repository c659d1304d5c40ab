// Package state keeps Interlace's records in the home engine: which tables it
// has made, and which of them each environment publishes.
package state

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/patch"
	"github.com/interlace-go/interlace/materialize"
)

// The JSON of the types in this file is the stored format: fields may be
// added, but none may change its name or meaning without a new Format.

// Kind is what a Table record stands for.
type Kind string

// The kinds.
const (
	KindTable Kind = "table"
	KindView  Kind = "view"
	// KindCopy is another table's rows, on the engine of its readers.
	KindCopy Kind = "copy"
	// KindDelivery is something outside that a model writes to. It is never dropped.
	KindDelivery Kind = "delivery"
)

// Table records something that Interlace built.
type Table struct {
	ID string `json:"id"`
	// Scope is the folded namespace, and Key and Model the model.
	Scope   string      `json:"scope,omitempty"`
	Key     string      `json:"key"`
	Model   string      `json:"model"`
	Project string      `json:"project,omitempty"`
	Kind    Kind        `json:"kind"`
	Engine  string      `json:"engine,omitempty"`
	Name    engine.Name `json:"name"`
	// Env and Fingerprint are those of the last write, and Strategy its kind.
	Env         string `json:"env"`
	Fingerprint string `json:"fingerprint"`
	Strategy    string `json:"strategy,omitempty"`
	// Version changes whenever the rows may have. See NextVersion.
	Version string `json:"version"`
	// Reads are the stored tables and external data behind the last write. Nil
	// means that the write did not finish.
	Reads Versions `json:"reads"`
	// Began is what Reads was to be, for a table that is Partial. For another
	// whose write did not finish, it is what Reads was before.
	Began Versions `json:"began,omitempty"`
	// Earlier holds the Reads of other fingerprints that a delivery's last write has stood for.
	Earlier map[string]Versions `json:"earlier,omitempty"`
	// Origin is what the last write started from, and how it was asked for.
	Origin string `json:"origin,omitempty"`
	// Checks is a hash of those that the last write passed.
	Checks string `json:"checks,omitempty"`
	// KnewEnv marks rows written by Go code that was told the environment's name.
	KnewEnv bool `json:"knewEnv,omitempty"`
	// Uses maps the inputs that a view names to the IDs of their tables.
	Uses    map[string]string `json:"uses,omitempty"`
	Columns []engine.Column   `json:"columns,omitempty"`
	// Source is the columns that the last write was given, if they are not Columns.
	Source  []engine.Column     `json:"source,omitempty"`
	History materialize.History `json:"history"`
	State   materialize.State   `json:"state,omitempty"`
	// Companions maps labels to the strategy's private tables.
	Companions map[string]engine.Name `json:"companions,omitempty"`
	// Rewrites lists the windows that recent writes covered, oldest first.
	Rewrites []Rewrite          `json:"rewrites,omitempty"`
	Measures map[string]float64 `json:"measures,omitempty"`
	BuiltAt  time.Time          `json:"builtAt"`
	// Since maps earlier versions to the number in the ChangeLog after which
	// come all the changes from that version to this one.
	Since    map[string]int64 `json:"since,omitempty"`
	Appended Appended         `json:"appended,omitzero"`
	Upkeep   Upkeep           `json:"upkeep,omitzero"`
	Outbox   *Outbox          `json:"outbox,omitempty"`

	// Pending marks a table outside the home database whose write has not been confirmed.
	Pending bool `json:"pending,omitempty"`
	// Partial marks a new table that was committed part of the way, and can be resumed.
	Partial bool `json:"partial,omitempty"`
	// Shared marks a sandbox's table that another environment has published, and so may roll back to.
	Shared bool `json:"shared,omitempty"`
	// Orphan marks a table that is no longer published, but holds history that
	// nobody has consented to lose. LastEntry is how it was published, if known.
	Orphan    bool   `json:"orphan,omitempty"`
	LastEntry *Entry `json:"lastEntry,omitempty"`
	// Intent marks a delivery that may or may not have committed. Its marker knows.
	Intent *Intent `json:"intent,omitempty"`
	// Patch is what a KindDraft has yet to do to the table in its Uses.
	Patch *patch.Patch `json:"patch,omitempty"`
}

// Intent says where a delivery leaves its marker.
type Intent struct {
	Token   string `json:"token"`
	Engine  string `json:"engine,omitempty"`
	Catalog string `json:"catalog,omitempty"`
}

// Clone returns a copy that can be changed.
func (t *Table) Clone() *Table {
	c := *t
	c.State, c.Companions, c.Measures = maps.Clone(t.State), maps.Clone(t.Companions), maps.Clone(t.Measures)
	c.Rewrites, c.Since = slices.Clone(t.Rewrites), maps.Clone(t.Since)
	return &c
}

// StateCopy returns the strategy's state, for it to change. t may be nil.
func (t *Table) StateCopy() materialize.State {
	s := materialize.State{}
	if t != nil {
		maps.Copy(s, t.State)
	}
	return s
}

// StandFor lets a delivery's last write count as that of another definition.
func (t *Table) StandFor(fingerprint string, reads Versions) {
	earlier := map[string]Versions{}
	maps.Copy(earlier, t.Earlier)
	earlier[t.Fingerprint] = t.Reads
	t.Earlier, t.Fingerprint, t.Reads = earlier, fingerprint, reads
}

// Output returns the columns that the last write was given.
func (t *Table) Output() []engine.Column {
	if t.Source != nil {
		return t.Source
	}
	return t.Columns
}

// Private returns a name for something that belongs to the table. All such
// names start alike, so that they can be found after a crash.
func (t *Table) Private(d *engine.Dialect, label string) engine.Name {
	return engine.Name{Schema: t.Name.Schema, Table: d.Fit(t.PrivatePrefix()+label, "")}
}

// PrivatePrefix is how the names from Private start.
func (t *Table) PrivatePrefix() string { return "x" + t.ID + "_" }

// Complete reports whether the table can be published.
func (t *Table) Complete() bool { return !t.Pending && !t.Partial }

// NewID returns a random identifier.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// DeliveryID returns the ID of the one record that a delivery has in an environment.
func DeliveryID(env, key string) string { return "delivery/" + env + "/" + key }

// Entry records a model as an environment publishes it.
type Entry struct {
	Env     string `json:"env"`
	Scope   string `json:"scope,omitempty"`
	Key     string `json:"key"`
	Model   string `json:"model"`
	Project string `json:"project,omitempty"`
	Engine  string `json:"engine,omitempty"`
	// Table is the ID of its record, and View its view; some models have neither.
	Table string      `json:"table,omitempty"`
	View  engine.Name `json:"view,omitzero"`
	// Shape is a hash of the columns that View was made over.
	Shape string `json:"shape,omitempty"`

	Fingerprint string `json:"fingerprint"`
	// Code, Settings, Params and Upstreams are the parts of Fingerprint, to tell
	// what has changed. Checks and Meta hash what is not part of it.
	Code      string            `json:"code"`
	Settings  string            `json:"settings"`
	Params    map[string]string `json:"params,omitempty"`
	Upstreams map[string]string `json:"upstreams,omitempty"`
	Checks    string            `json:"checks,omitempty"`
	Meta      string            `json:"meta,omitempty"`
	// SQL is the query with its macros expanded, unless it holds a secret.
	SQL string `json:"sql,omitempty"`
	// Output is the columns of a model that has no table, if they are known.
	Output []engine.Column `json:"output,omitempty"`

	// Priors say how it differs from the earlier fingerprints that some of its readers were left on.
	Priors map[string]Prior `json:"priors,omitempty"`

	// Confirmed holds input versions that were shown to give the same rows as
	// those that the table read. It holds while the table is at ConfirmedAt.
	Confirmed   Versions `json:"confirmed,omitempty"`
	ConfirmedAt string   `json:"confirmedAt,omitempty"`
	// Supersedes maps the IDs of the model's earlier tables to the versions whose
	// history has been carried into Table, found there, or given up with consent.
	Supersedes map[string]string `json:"supersedes,omitempty"`
	// Provisional marks a model built on an upstream whose change a hook skipped.
	Provisional bool `json:"provisional,omitempty"`
	// TenantKey and Shared are a root model's, and Filtered has the keys of the
	// inputs of which a namespace's model got only the rows of Tenant.
	TenantKey string   `json:"tenantKey,omitempty"`
	Shared    bool     `json:"shared,omitempty"`
	Filtered  []string `json:"filtered,omitempty"`
	Tenant    string   `json:"tenant,omitempty"`
	// Discard records the model's consent to losing its history.
	Discard bool `json:"discard,omitempty"`
	// Restarted marks a definition that was built from nothing because a model above it gave that consent.
	Restarted bool `json:"restarted,omitempty"`
	// Follows has the keys of the models whose changes it reads, and Pushes is
	// true if its own are pushed. Both keep a change log from being trimmed.
	Follows []string `json:"follows,omitempty"`
	Pushes  bool     `json:"pushes,omitempty"`
}

// Prior is an earlier definition that was proved to give the same rows, but for some columns.
type Prior struct {
	Columns []engine.Column `json:"columns"`
	// Changed are those of Columns whose values may differ now.
	Changed []string `json:"changed,omitempty"`
	// Reshaped is true if the list of columns may differ.
	Reshaped bool `json:"reshaped,omitempty"`
}

// Views is a set of views on another engine that are still to be moved. It is
// recorded with the entries that need it, and deleted once it is done.
type Views struct {
	ID     string        `json:"id"`
	At     time.Time     `json:"at"`
	Engine string        `json:"engine"`
	Views  []engine.View `json:"views"`
}

// Revision records the Config.Revision that last changed a scope's definitions.
type Revision struct {
	Env     string `json:"env"`
	Scope   string `json:"scope,omitempty"`
	Project string `json:"project,omitempty"`
	Number  int64  `json:"number"`
}

// Tenant records the value that picks a namespace's rows, as text.
type Tenant struct {
	Env     string `json:"env"`
	Name    string `json:"name"`
	Project string `json:"project,omitempty"`
	Value   string `json:"value"`
}

// Namespace returns the entry's namespace as it was registered.
func (e *Entry) Namespace() string { return e.Model[:len(e.Scope)] }

// ShapeOf returns a hash of columns.
func ShapeOf(columns []engine.Column) string {
	parts := make([]string, 0, 2*len(columns))
	for _, c := range columns {
		parts = append(parts, c.Name, c.Type)
	}
	return fingerprint.Strings(parts...)
}
