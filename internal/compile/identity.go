package compile

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Identity is the hashes by which a change to a model is noticed. How they are
// made is part of the stored format.
type Identity struct {
	Fingerprint string
	// Code, SettingsHash, ParamHashes and Upstreams are the fingerprint's parts.
	Code         string
	SettingsHash string
	ParamHashes  map[string]string
	Upstreams    map[string]string
	// ChecksHash and MetaHash cover what rebuilds nothing.
	ChecksHash, MetaHash string

	checkParts []string
}

// seal computes the identity, once the parents have theirs.
func (n *Node) seal(inheritedSettings string) {
	n.Broken = n.Broken || n.Fault != nil || slices.ContainsFunc(n.Parents, func(p *Node) bool { return p.Broken })
	if n.Broken {
		return
	}
	n.Code = "go:" + n.Version
	if n.Query != nil {
		n.Code = n.Query.Code
	}
	if len(n.Parents) > 0 {
		n.Upstreams = make(map[string]string, len(n.Parents))
	}
	for _, p := range n.Parents {
		n.Upstreams[p.Key] = p.Fingerprint
	}
	settings := n.settings(inheritedSettings)
	n.SettingsHash = fingerprint.Definition{Settings: settings}.Sum()
	n.ParamHashes = n.paramHashes()
	n.Fingerprint = fingerprint.Definition{Code: n.Code, Settings: settings, Params: n.ParamHashes, Upstreams: n.Upstreams}.Sum()
	n.ChecksHash, n.MetaHash = n.checksHash(), n.metaHash()
}

func (n *Node) settings(inherited string) map[string]string {
	s := map[string]string{"strategy": n.Settings.Kind}
	for name, v := range n.Settings.Values {
		s["strategy."+name] = v
	}
	if n.Engine != "" {
		s["engine"] = n.Engine
	}
	if n.Cursor != "" {
		s["cursor"] = sqltree.Fold(n.Cursor)
	}
	if n.Dialect != sqltree.DuckDB {
		s["dialect"] = string(n.Dialect)
	}
	if db, ok := n.DB.(engine.Configured); ok && n.SQL != "" && db.ResultSettings() != inherited {
		s["engine.settings"] = db.ResultSettings()
	}
	for _, p := range n.Parents {
		if part, ok := n.tenantPart(p); ok {
			s["tenant."+p.Key] = part
		}
		if columns := n.ReadsOf(p); columns != nil {
			s["reads."+p.Key] = fingerprint.Strings(columns...)
		}
	}
	if hooks := n.hookParts(def.BeforeWrite, def.AfterWrite); len(hooks) > 0 {
		s["hooks"] = fingerprint.Strings(hooks...)
	}
	return s
}

// ReadsOf returns the columns that a Go model declares of a parent, or nil for all.
func (n *Node) ReadsOf(parent *Node) []string {
	for name, p := range n.Declared {
		for reads, columns := range n.Reads {
			if p == parent && model.Key("", reads) == model.Key("", name) {
				return columns
			}
		}
	}
	return nil
}

func (n *Node) hookParts(phases ...def.Phase) []string {
	var parts []string
	for _, h := range n.Hooks {
		if !slices.Contains(phases, h.Phase) {
			continue
		}
		code := h.Name + "\x00" + h.Version
		if h.Func == nil {
			code = h.SQL
			if canonical, err := sqltree.Canonical(n.DB.Dialect().SQL, h.SQL); err == nil {
				code = canonical
			}
		}
		if len(h.Environments) > 0 {
			code += fmt.Sprintf("\x00%q", h.Environments)
		}
		parts = append(parts, strconv.Itoa(int(h.Phase)), code)
	}
	return parts
}

// paramHashes covers the params that the SQL names, or all of them if Go code
// can see them. State holds the hashes, and never the values.
func (n *Node) paramHashes() map[string]string {
	hashes := map[string]string{}
	if n.Func != nil || slices.ContainsFunc(n.Hooks, func(h def.Hook) bool { return h.Func != nil && h.Phase != def.OnPublish }) {
		for name, v := range n.Bound {
			if literal, err := sqltree.DuckDB.Literal(v); err == nil { // resolve has refused the others
				hashes[sqltree.Fold(name)] = fingerprint.Strings(literal)
			}
		}
	}
	if n.Query != nil {
		for name, literal := range n.Query.Literals {
			hashes[name] = fingerprint.Strings(literal)
		}
	}
	if len(hashes) == 0 {
		return nil
	}
	return hashes
}

func (n *Node) checksHash() string {
	parts := n.checkParts
	for _, up := range n.AllCheckParents() {
		if part, ok := n.tenantPart(up); ok {
			parts = append(parts, part)
		}
	}
	if n.Contract != def.ContractNone && len(n.Columns) > 0 {
		parts = append(parts, strconv.Itoa(int(n.Contract)))
		for _, c := range n.Columns {
			parts = append(parts, c.Name, c.Type)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return fingerprint.Strings(parts...)
}

func (n *Node) metaHash() string {
	notes := fmt.Sprintf("%q %q %q %d %q", n.Owner, n.Schedule.Cron, n.Schedule.TimeZone, n.Schedule.Every, n.Meta)
	parts := []string{n.Name, notes, n.Description, fmt.Sprintf("%q %t", slices.Sorted(slices.Values(n.Tags)), n.Discards())}
	for _, c := range n.Columns {
		if c.Description != "" {
			parts = append(parts, c.Name, c.Description)
		}
	}
	if n.TenantKey != "" || n.Shared {
		parts = append(parts, fmt.Sprintf("tenants %q %t", n.TenantKey, n.Shared))
	}
	parts = append(parts, n.consumerParts()...)
	return fingerprint.Strings(append(parts, n.hookParts(def.OnPublish)...)...)
}
