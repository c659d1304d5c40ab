CREATE TABLE customers (id bigint PRIMARY KEY, tenant text NOT NULL, country text);
CREATE TABLE orders (id bigint PRIMARY KEY, tenant text NOT NULL, customer_id bigint, cents bigint, paid boolean);
