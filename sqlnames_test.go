package interlace_test

import "testing"

func TestWholeRowByFullName(t *testing.T) {
	f := newFixture(t,
		sql("shop.items", "SELECT 1 AS id, 2 AS items"),
		sql("shop.boxes", "SELECT {boxes: 7} AS shop"),
		sql("plain", "SELECT 3 AS plain"),
		sql("whole", "SELECT shop.items, items.id, shop.items.to_json() AS j, (SELECT shop.items.items) AS n FROM shop.items"),
		sql("in_main", "SELECT main.plain FROM plain"),
		sql("field", "SELECT shop.boxes FROM shop.boxes"),
		sql("other", "SELECT shop.items FROM shop.items, (SELECT {items: 8} AS shop)"),
	)
	f.apply(options{})
	f.rows("SELECT items, id, j, n FROM whole", `{'id': 1, 'items': 2}|1|{"id":1,"items":2}|2`)
	f.rows("SELECT plain.plain.plain FROM in_main plain", "3")
	f.rows("SELECT boxes FROM field", "7")
	f.rows("SELECT items FROM other", "8")

	f.set(sql("shop.items", "SELECT 1 AS id, 2 AS items, 3 AS more"))
	f.apply(options{}, "whole built")
	f.rows("SELECT j FROM whole", `{"id":1,"items":2,"more":3}`)
}

func TestQueryTableTakesAModelBeforeAFile(t *testing.T) {
	f := newFixture(t, sql("raw.json", "SELECT 1 AS id"), sql("m", "FROM query_table(['raw.json', 'raw.csv'])"))
	f.file("raw.json", `{"id": 666}`)
	f.file("raw.csv", "id", "2")
	f.apply(options{})
	f.rows("FROM m", "1", "2")
	f.apply(refresh, "m skipped")

	f.file("raw.csv", "id", "3")
	f.apply(refresh, "m built")
	f.set(sql("raw.json", "SELECT 4 AS id"))
	f.apply(options{}, "m built")
	f.rows("FROM m", "3", "4")
}
