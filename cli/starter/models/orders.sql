/* interlace:
  description: One row for each order. Put your own source here, such as FROM 'orders.csv'.
  checks:
    - unique: order_id
    - not_null: customer
*/
SELECT *
FROM (VALUES (1, 'Ada', 1050), (2, 'Grace', 2400), (3, 'Ada', 799)) AS t(order_id, customer, cents)
