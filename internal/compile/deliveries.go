package compile

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// linkDeliveries sets the Deliverers of a unit's nodes. The root is linked first.
func (c *Compiler) linkDeliveries(u *Unit) {
	for _, n := range u.Nodes {
		if n.Fault == nil && n.Delivery() {
			u.deliveries = append(u.deliveries, n)
		}
	}
	candidates := u.deliveries
	if u.root != nil {
		candidates = slices.Concat(candidates, u.root.deliveries)
	}
	for _, n := range u.Nodes {
		for _, d := range candidates {
			if n != d && n.Fault == nil && (!d.Rollup || u.root == nil) && (c.readsDelivery(n.Query, d) || c.readsDelivery(n.ProbeQuery, d)) {
				n.Deliverers = append(n.Deliverers, d)
			}
		}
	}
}

func (c *Compiler) readsDelivery(q *Query, d *Node) bool {
	if q == nil || q.Summary == nil {
		return false
	}
	if d.Is(materialize.OutputFile) {
		return slices.ContainsFunc(q.Summary.Files, func(path string) bool { return c.mayMatch(path, d.Traits.Path) })
	}
	to := d.Traits.Destination
	written := [][]string{slices.DeleteFunc([]string{to.Catalog, to.Schema, to.Table}, func(part string) bool { return part == "" })}
	if d.Is(materialize.OutputStatement) && d.Query.Summary != nil {
		for _, ref := range d.Query.Summary.Writes {
			written = append(written, ref.Name)
		}
	}
	return d.Engine == q.Owner.Engine && slices.ContainsFunc(q.External(), func(ref sqltree.TableRef) bool {
		return slices.ContainsFunc(written, func(name []string) bool { return mayBeSameTable(ref.Name, name) })
	})
}

// mayBeSameTable allows for a catalog or a schema that one of the names leaves out.
func mayBeSameTable(a, b []string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	same := func(x, y string) bool { return sqltree.Fold(x) == sqltree.Fold(y) }
	return len(a) > 0 && same(a[len(a)-1], b[len(b)-1]) && !slices.ContainsFunc(a, func(part string) bool {
		return !slices.ContainsFunc(b, func(other string) bool { return same(part, other) })
	})
}

// mayMatch reports whether reading a path, a folder or a pattern may read a file.
func (c *Compiler) mayMatch(read, file string) bool {
	parts := func(p string) []string { return strings.Split(filepath.ToSlash(filepath.Clean(c.Path(p))), "/") }
	pattern, name := parts(read), parts(file)
	for i, part := range pattern {
		if part == "**" || i == len(name) { // the "file" may be a folder of partitions
			return true
		}
		if matches, err := filepath.Match(part, name[i]); part != name[i] && !matches && err == nil {
			return false
		}
	}
	return true
}
