-- @kind: tracked
-- @group_key: customer
-- @push: crm
SELECT customer::VARCHAR AS customer, sum(amount)::DECIMAL(12, 2) AS spent
FROM raw.orders
WHERE NOT cancelled
GROUP BY customer
