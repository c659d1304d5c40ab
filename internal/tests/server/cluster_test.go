package server

import (
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/testserver"
)

func TestBuildRunsOnEveryTrinoNode(t *testing.T) {
	w := newWorld(t, testserver.Trino, false, nil)
	nodes := text(t, w.server, "SELECT node_id FROM system.runtime.nodes WHERE state = 'active' ORDER BY 1")
	if text(t, w.server, "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'") == "1" {
		t.Skip("the cluster has one node; run: scripts/servers start trino-worker")
	}
	w.define(interlace.Model{Name: "~.spend", SQL: "SELECT custkey, count(*) AS orders FROM tpch.sf1.orders GROUP BY custkey"})
	w.build()
	const tasks = ` FROM system.runtime.tasks t JOIN system.runtime.queries q ON q.query_id = t.query_id
		WHERE regexp_like(q.query, '^(CREATE TABLE|INSERT INTO) .*interlace__~.*spend') AND t.processed_input_rows > 0 GROUP BY 1 ORDER BY 1`
	t.Log("node, tasks, rows:", text(t, w.server, w.fill("SELECT node_id, count(*), sum(processed_input_rows)"+tasks)))
	w.want("SELECT node_id"+tasks, nodes)
	w.want("SELECT sum(orders) FROM ~.spend", "1500000")
	if n := w.loads.Load(); n != 0 {
		t.Errorf("%d tables passed through this process", n)
	}
}
