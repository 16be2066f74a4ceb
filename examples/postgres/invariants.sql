-- For --pg-check. No money comes or goes.
SELECT sum(balance) = 200 * 1000 FROM accounts;

-- No account disagrees with the log.
SELECT id, balance FROM accounts
WHERE balance <> 1000 + (SELECT coalesce(sum(amount), 0) FROM transfers WHERE payee = id)
                      - (SELECT coalesce(sum(amount), 0) FROM transfers WHERE payer = id);
