-- Naming another model makes this one depend on it.
SELECT customer, count(*) AS orders, dollars(sum(cents)) AS revenue
FROM orders
GROUP BY customer
