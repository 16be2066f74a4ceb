-- For --pg-workload: moves money from one account to another.
\set payer random(1, 200)
\set payee random(1, 200)
\set amount random(1, 100)
BEGIN;
UPDATE accounts SET balance = balance - :amount WHERE id = :payer;
UPDATE accounts SET balance = balance + :amount WHERE id = :payee;
INSERT INTO transfers VALUES (:payer, :payee, :amount);
COMMIT;
