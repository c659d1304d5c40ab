MODEL (
  description "Orders with their prices.",
  columns (
    quantity (audits [at_most (cap @@max_quantity)]),
    sku (audits [relationships (to __seed("teas"), field sku)]),
  ),
);

SELECT o.id, o.placed_at, o.sku, o.quantity, __udf("discounted")(t.price_cents, o.quantity) AS cents
FROM __source("app_orders") o
LEFT JOIN __seed("teas") t USING (sku)
