sources:
  - name: app_orders
    schema: app
    table: orders
    freshness: {strategy: column, column: placed_at, type: timestamp}
    columns:
      - {name: id, audits: [not_null, unique]}
  - name: app_customers
    schema: app
    table: customers
