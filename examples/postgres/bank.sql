-- For --pg-init: 200 accounts of 1,000 each, and a log of transfers with an index of an extension.
CREATE EXTENSION bloom;

CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
INSERT INTO accounts SELECT id, 1000 FROM generate_series(1, 200) id;

CREATE TABLE transfers (payer int NOT NULL, payee int NOT NULL, amount int NOT NULL);
CREATE INDEX ON transfers USING bloom (payer, payee);
