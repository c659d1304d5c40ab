-- @kind: merge
-- @unique_key: order_id
-- @fetch
-- @incremental: revision
-- @incremental_initial: 0
SELECT
    id::BIGINT AS order_id,
    customerName::VARCHAR AS customer,
    amount::DECIMAL(10, 2) AS amount,
    cancelled::BOOLEAN AS cancelled,
    revision::BIGINT AS revision
FROM shop('orders')
