seeds:
  - name: teas
    description: The price list.
    columns:
      - {name: sku, type: VARCHAR, audits: [unique]}
      - {name: price_cents, type: INTEGER}
