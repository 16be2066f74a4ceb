-- The same with no transaction. It passes as long as nothing crashes.
\set payer random(1, 200)
\set payee random(1, 200)
\set amount random(1, 100)
UPDATE accounts SET balance = balance - :amount WHERE id = :payer;
UPDATE accounts SET balance = balance + :amount WHERE id = :payee;
INSERT INTO transfers VALUES (:payer, :payee, :amount);
