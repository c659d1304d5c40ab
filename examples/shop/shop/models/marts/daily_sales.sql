MODEL (
  materialized incremental,
  incremental_strategy delete_insert,
  cursor day,
  cursor_type timestamp,
  cursor_grain day,
  cursor_inputs (orders placed_at),
  columns (cents (type BIGINT)),
  audits [expression_is_true (name "sales are positive", expression "cents > 0", run_scope delta_and_final)],
  post_hooks [
    sql("ANALYZE @@CTX:destination.qualified"),
    go("announce", room: "sales"),
  ],
);

SELECT date_trunc('day', placed_at) AS day, count(*) AS orders, sum(cents) AS cents
FROM __ref("orders")
GROUP BY ALL
