-- Indexes, joins, windows, triggers, floats and an integrity check.
CREATE TABLE maker (id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE, region TEXT);
CREATE TABLE part (id INTEGER PRIMARY KEY, maker REFERENCES maker, weight REAL, code BLOB, note TEXT);
CREATE TABLE sale (part INT, day TEXT, count INT, PRIMARY KEY (part, day)) WITHOUT ROWID;
CREATE TABLE audit (what TEXT);
CREATE TRIGGER removed AFTER DELETE ON part BEGIN INSERT INTO audit VALUES (printf('%d:%.3f', old.id, old.weight)); END;

BEGIN;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
INSERT INTO maker SELECT i, 'Maker ' || char(65 + i % 26) || i, substr('NESW', 1 + i % 4, 1) FROM n;
WITH RECURSIVE n(i, x) AS (SELECT 1, 12345 UNION ALL SELECT i + 1, (x * 1103515245 + 12345) % 2147483648 FROM n WHERE i < 1500)
INSERT INTO part SELECT i, 1 + x % 40, x / 7919.0, CAST(hex(x) AS BLOB), replace(hex(zeroblob(i % 90)), '00', 'é') FROM n;
INSERT INTO sale SELECT id, date('2020-01-01', (id * 37 % 900) || ' days'), id * id % 17 FROM part WHERE id % 3;
COMMIT;
CREATE INDEX by_maker ON part (maker, weight DESC);
CREATE INDEX by_month ON sale (substr(day, 1, 7)) WHERE count > 2;
ANALYZE;

SELECT region, count(*), sum(count), round(avg(weight), 6), max(day) FROM maker JOIN part ON maker.id = maker
JOIN sale ON part = part.id GROUP BY region HAVING total(count) > 0 ORDER BY 3 DESC;
SELECT name, (SELECT min(weight) FROM part WHERE maker = maker.id) FROM maker WHERE name LIKE 'maker _1%' ORDER BY name;
SELECT count(*), count(day) FROM part LEFT JOIN sale ON part = id WHERE weight BETWEEN 1e4 AND 1.5e5;
SELECT id, rank() OVER w, sum(weight) OVER w, ntile(3) OVER w FROM part WHERE maker = 7 WINDOW w AS (ORDER BY weight) LIMIT 12;
SELECT maker FROM part WHERE id < 60 EXCEPT SELECT id FROM maker WHERE region IN ('N', 'S');
SELECT json_group_object(region, n) FROM (SELECT region, count(*) n FROM maker GROUP BY 1);
SELECT json_extract('{"a":[1,2.5e-3,{"b":null}]}', '$.a[1]'), julianday('2000-02-29 12:34:56'), strftime('%j %s', '2024-12-31');
SELECT 9223372036854775807 + 1, -9223372036854775807 / 3, CAST(1e19 AS INTEGER), CAST('12.5e2x' AS REAL), 1.0 / 3, 5e-324, 1 << 62;
SELECT printf('%,d %10.4e %g %08x %Q', 1234567890123, 6.02214076e23, 0.1 + 0.2, 48879, 'it''s'), quote(x'00ff'), unicode('€');

SAVEPOINT trial;
UPDATE part SET weight = -weight, note = note || note WHERE id % 2;
ROLLBACK TO trial;
RELEASE trial;
DELETE FROM part WHERE id % 5 = 0;
INSERT INTO maker VALUES (1, 'again', 'X') ON CONFLICT (id) DO UPDATE SET region = excluded.region RETURNING *;
ALTER TABLE part RENAME COLUMN note TO remark;
VACUUM;
SELECT count(*), min(what), max(what) FROM audit;
SELECT count(*), total(weight), sum(length(remark)), hex(max(code)) FROM part;
PRAGMA integrity_check;
