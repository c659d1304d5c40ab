MODEL (
  materialized snapshot,
  unique_key [id],
  snapshot_strategy timestamp,
  updated_at updated_at,
);

SELECT id, name, tier, updated_at FROM __source("app_customers")
