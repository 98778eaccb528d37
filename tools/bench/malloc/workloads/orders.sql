-- Fills, indexes, queries, rewrites and thins out a database in memory.
CREATE TABLE orders(
  id INTEGER PRIMARY KEY, customer TEXT NOT NULL, amount INTEGER NOT NULL, note TEXT NOT NULL);

-- random() takes no seed, so this is a Lehmer generator.
WITH RECURSIVE draw(id, bits) AS (
  SELECT 1, @seed + 1
  UNION ALL SELECT id + 1, bits * 48271 % 2147483647 FROM draw WHERE id < @rows)
INSERT INTO orders
SELECT id, 'customer ' || (bits % (@rows / 8 + 1)), bits % 997, hex(zeroblob(bits % @longest / 2))
FROM draw;

CREATE INDEX by_customer ON orders(customer, amount);
SELECT count(*), sum(length(notes))
FROM (SELECT group_concat(note) AS notes FROM orders GROUP BY customer);
SELECT sum(length(line))
FROM (SELECT json_object('customer', upper(customer), 'amount', amount) AS line
      FROM orders ORDER BY amount, customer LIMIT -1);
UPDATE orders SET note = note || customer WHERE amount % 3 = 0;
DELETE FROM orders WHERE amount % 2 = 0;
VACUUM;
SELECT count(*) FROM orders AS a JOIN orders AS b USING (customer) WHERE a.amount < b.amount;
