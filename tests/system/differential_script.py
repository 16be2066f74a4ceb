"""Prints a psql script of random statements, good and bad: differential_script.py SEED COUNT

Tables have the columns id, n, big and s, and a script leaves none behind. It keeps clear of the
differences that docs/engine.md lists, and of results that depend on the order of a scan.
"""

import random
import sys

draw = random.Random(int(sys.argv[1]))
TABLES = ["a", "b", "c", "p"]
PARTITIONS = ["p0", "p1", "p2"]
WORDS = ["", "a", "b", "ab", "B", " ", "é", "it's", 'say "hi"', "x,y", "a\tb", "1\n2", "\\N", "7"]
SPELLINGS = [" 7 ", "+7", "007", "1_000", "0x1F", "0o17", "0b101"]
MISSPELLINGS = ["1.0", "1e3", "-", "", "1__0", "99999999999", "x"]


def one_in(odds):
    return draw.randrange(odds) == 0


def table():
    return "missing" if one_in(60) else draw.choice(TABLES * 3 + PARTITIONS)


def quoted(word):
    return "'" + word.replace("'", "''") + "'"


def literal(column):
    if one_in(25 if column == "id" else 8):
        return "null"
    if column == "s":
        return quoted(draw.choice(WORDS))
    if one_in(60):
        return quoted(draw.choice(SPELLINGS + MISSPELLINGS))
    if column == "big":
        return str(draw.choice([0, -1, 2**31, 2**63 - 1, 1 - 2**63, draw.randrange(-99, 99)]))
    return str(draw.randrange(-300, 3000) if column == "id" else draw.randrange(-5, 20))


def condition(depth=0):
    if depth < 2 and one_in(3):
        joint = draw.choice(["and", "and", "or", "and not"])
        return f"({condition(depth + 1)} {joint} {condition(depth + 1)})"
    column = "nothing" if one_in(80) else draw.choice(["id", "id", "n", "big", "s"])
    if one_in(10):
        return f"{column} is {draw.choice(['', 'not '])}null"
    if one_in(8):
        return f"{column} between {literal(column)} and {literal(column)}"
    sides = [column, literal("n" if one_in(60) else column)]
    draw.shuffle(sides)
    return f" {draw.choice(['=', '=', '<>', '<', '<=', '>', '>='])} ".join(sides)


def where():
    return "" if one_in(8) else " where " + condition()


def create():
    name = draw.choice(TABLES)
    key = draw.choice(["", "", " primary key", " unique", " not null"])
    more = draw.choice(["", "", "", ", unique (id, s)", ", primary key (n, id)"])
    head = "create" if name == "p" else draw.choice(["create", "create unlogged", "create temp"])
    columns = f"(id int{key}, n int default 7, big bigint, s text{more})"
    tail = " partition by range (id)" if name == "p" else ""
    return f"{head} table {'if not exists ' * one_in(4)}{name} {columns}{tail};"


def partition():
    bounds = ["minvalue", "0", "1000", "maxvalue"]
    number = draw.randrange(3)
    upper = draw.choice(bounds) if one_in(8) else bounds[number + 1]
    return f"create table p{number} partition of p for values from ({bounds[number]}) to ({upper});"


def clone():
    tail = draw.choice([f"table {table()}", f"select * from {table()}{where()}"])
    name = draw.choice(["b", "c"])
    return f"drop table if exists {name};\n" * one_in(3) + f"create table {name} as {tail};"


def index():
    name = f"i{draw.randrange(6)}"
    if one_in(3):
        return f"drop index {'if exists ' * one_in(2)}{name};"
    columns = ", ".join(draw.sample(["id", "n", "big", "s"], draw.choice([1, 1, 2])))
    return f"create {'unique ' * one_in(4)}index {name} on {table()} ({columns});"


def insert():
    columns = ["id"] + draw.sample(["n", "big", "s"], draw.randrange(4))
    rows = [", ".join(map(literal, columns)) for _ in range(draw.choice([1, 1, 3]))]
    return f"insert into {table()} ({', '.join(columns)}) values ({'), ('.join(rows)});"


def update():
    change = draw.choice(["big = big + 1", "big = n * id", "big = id / n"])
    return f"update {table()} set {change}{where()};"


def move():
    first = draw.randrange(-300, 3000)
    change = draw.choice([f"id = {draw.randrange(-300, 3000)}", "n = default", "s = 'new' || n"])
    return f"update {table()} set {change} where id between {first} and {first + 9};"


def select():
    if one_in(4):
        return f"select count(*) from {table()}{where()};"
    extra = draw.choice(["n + 1", "big - 2", "id % n", "s || '!'", "n < 3", "-id", "n * 3 as m"])
    order = [c + draw.choice(["", " desc", " nulls first"]) for c in ["id", "n", "big", "s"]]
    draw.shuffle(order)
    # With a limit, PostgreSQL may not get to a row on which an expression fails.
    limit = f" limit {draw.randrange(-1, 30)} offset {draw.randrange(3)}" if one_in(3) else ""
    targets = "*" if limit else "*, " + extra
    return f"select {targets} from {table()}{where()} order by {', '.join(order)}{limit};"


def copy_field(value, csv):
    if value is None:
        return "" if csv else "\\N"
    if csv:
        return '"' + value.replace('"', '""') + '"' if one_in(3) or not value.isalnum() else value
    return value.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n")


def copy_in():
    csv, header = one_in(2), one_in(4)
    delimiter = draw.choice([",", "|", ";"]) if csv else draw.choice(["\t", "|"])
    ids = draw.sample(range(-300, 3000), draw.choice([0, 2, 5, 20, 150]))
    rows = [[str(i), str(i % 17), str(i * 999), draw.choice(WORDS + [None])] for i in ids]
    # A flaw comes first, since PostgreSQL's batches decide which of two it meets.
    if rows and one_in(4):
        rows[0][1] = draw.choice(SPELLINGS + MISSPELLINGS + [None])
    elif rows and one_in(10):
        rows[0] = rows[0][:3] if one_in(2) else rows[0] + ["more"]
    lines = [delimiter.join(copy_field(value, csv) for value in row) for row in rows]
    with open(f"{draw.getrandbits(64):x}.data", "w", encoding="utf-8", newline="") as file:
        end = draw.choice(["\n", "\n", "\r\n"])
        file.writelines(line + end for line in [delimiter.join("wxyz")] * header + lines)
    options = f"format {'csv' if csv else 'text'}, header {header}, delimiter '{delimiter}'"
    return f"\\copy {table()} from {file.name} ({options}){' where n > 3' * one_in(5)}"


def copy_out():
    query = f"(select * from {table()}{where()} order by id, n, big, s)"
    if one_in(3):
        return f"\\copy {query} to binary.data (format binary)\n\\! cksum <binary.data"
    options = ["format text", "format csv, header", "format csv, quote '#', null 'nil'"]
    return f"copy {query} to stdout ({draw.choice(options)});"


def constant():
    numbers = ["0", "1", "-7", "2147483647", "9223372036854775807", "null"]
    return f"select {draw.choice(numbers)} {draw.choice('+-*/%')} {draw.choice(numbers[:-1])};"


KINDS = [
    (5, create),
    (5, partition),
    (1, clone),
    (4, index),
    (14, insert),
    (12, copy_in),
    (4, copy_out),
    (6, update),
    (4, move),
    (24, select),
    (2, constant),
    (5, lambda: f"delete from {table()}{where()};"),
    (2, lambda: f"vacuum {table()};"),
    (1, lambda: f"truncate {table()};"),
    (1, lambda: f"drop table {table()};"),
    (3, lambda: "begin;"),
    (12, lambda: draw.choice(["commit;", "commit;", "rollback;"])),
]

for _, make in draw.choices(KINDS, [weight for weight, _ in KINDS], k=int(sys.argv[2])):
    print(make())
# Twice, since a temporary table hides another of its name.
print("rollback;", *[f"drop table if exists {', '.join(TABLES)};"] * 2, sep="\n")
