"""Talks protocol 3 to the server on $PORT."""

import os
import random
import socket
import struct
import time
import unittest

ROWS = b"".join(b"%d\tsome text to fill the pages\n" % n for n in range(30000))


def text(value):
    return value.encode() + b"\0"


def connect():
    return socket.create_connection(("127.0.0.1", int(os.environ["PORT"])), timeout=120)


class Client:
    def __init__(self):
        self.socket = connect()
        self.answers = self.socket.makefile("rb")
        body = struct.pack("!i", 3 << 16) + text("user") + text("test") + b"\0"
        self.socket.sendall(struct.pack("!i", len(body) + 4) + body)
        self.key = dict(self.until("Z"))["K"]

    def close(self):
        self.answers.close()
        self.socket.close()

    def send(self, kind, body=b""):
        self.socket.sendall(kind.encode() + struct.pack("!i", len(body) + 4) + body)

    def until(self, last):
        """The messages up to one of that type, or to the end of the connection."""
        messages = []
        while not messages or messages[-1][0] != last:
            header = self.answers.read(5)
            if len(header) < 5:
                break
            (length,) = struct.unpack("!i", header[1:])
            messages.append((chr(header[0]), self.answers.read(length - 4)))
        return messages

    def query(self, sql):
        self.send("Q", text(sql))
        return self.until("Z")

    def value(self, sql):
        return int(dict(self.query(sql))["D"][6:])

    def count(self, name):
        return self.value(f"select value from unplug_stat_activity where name = '{name}'")

    def parse(self, name, sql):
        self.send("P", text(name) + text(sql) + b"\0\0")

    def bind(self, portal, statement, values=(), binary=False):
        formats = struct.pack("!hh", 1, binary)
        packed = b"".join(struct.pack("!i", len(value)) + value for value in values)
        count = struct.pack("!h", len(values))
        self.send("B", text(portal) + text(statement) + formats + count + packed + formats)

    def execute(self, portal, rows=0):
        self.send("E", text(portal) + struct.pack("!i", rows))

    def sync(self):
        self.send("S")
        return self.until("Z")

    def begin_copy(self):
        self.send("Q", text("copy t from stdin"))
        self.until("G")
        self.send("d", ROWS)


def kinds(messages):
    return "".join(kind for kind, _ in messages)


def sqlstate(messages):
    fields = dict(messages)["E"].split(b"\0")
    return next(field[1:].decode() for field in fields if field.startswith(b"C"))


class ProtocolTest(unittest.TestCase):
    def setUp(self):
        self.other = self.client()
        self.other.query("drop table if exists t; create table t (a int primary key, b text)")
        self.other.query("insert into t values (-1, 'x'), (-2, 'y'), (-3, null)")

    def client(self):
        client = Client()
        self.addCleanup(client.close)
        return client

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def assert_nothing_is_left(self):
        self.wait_for(lambda: self.other.count("table_locks") == 0)
        self.assertEqual(self.other.count("pins"), 0)
        self.assertEqual(self.other.value("select count(*) from t"), 3)
        self.assertEqual(kinds(self.other.query("truncate t")), "CZ")

    def test_parameters_get_their_types_and_may_be_binary(self):
        client = self.client()
        client.parse("s", "select a, b = $2 from t where a = $1")
        client.send("D", b"S" + text("s"))
        client.bind("", "s", [struct.pack("!i", -2), b"y"], binary=True)
        client.execute("")
        answers = client.sync()
        self.assertEqual(kinds(answers), "1tT2DCZ")
        self.assertEqual(dict(answers)["t"], struct.pack("!hii", 2, 23, 25))
        self.assertEqual(dict(answers)["D"], struct.pack("!hiii?", 2, 4, -2, 1, True))

    def test_a_set_is_reported(self):
        client = Client()
        self.addCleanup(client.close)
        self.assertIn(("S", text("TimeZone") + text("UTC")), client.query("set timezone = 'UTC'"))
        self.assertIn(("S", text("TimeZone") + text("")), client.query("reset all"))
        self.assertNotIn("S", dict(client.query("select 1")))

    def test_only_executing_takes_a_snapshot(self):
        client = self.client()
        before = self.other.count("snapshots_taken")
        client.parse("", "select * from t where a = $1")
        client.bind("", "", [b"-1"])
        client.send("H")
        self.assertEqual(kinds(client.until("2")), "12")
        self.assertEqual(self.other.count("snapshots_taken"), before)
        client.execute("")
        client.sync()
        self.assertEqual(self.other.count("snapshots_taken"), before + 1)

    def test_a_portal_is_fetched_in_parts(self):
        client = self.client()
        client.parse("", "select * from t")
        client.bind("p", "")
        client.execute("p", 2)
        client.execute("p", 2)
        self.assertEqual(kinds(client.sync()), "12DDsDCZ")

    def test_an_error_undoes_its_batch_and_skips_to_the_sync(self):
        client = self.client()
        client.parse("s", "insert into t values ($1)")
        for value in (b"1", b"one", b"2"):
            client.bind("", "s", [value])
            client.execute("")
        answers = client.sync()
        self.assertEqual((kinds(answers), sqlstate(answers)), ("12C2EZ", "22P02"))
        self.assert_nothing_is_left()

    def test_a_wait_is_cancelled_by_its_own_key_alone_and_shows_in_the_profile(self):
        holder, waiter = self.client(), self.client()
        holder.query("begin; select * from t")
        profile = "select {} from unplug_stat_waits where event = 'table_lock'"
        waiter.send("Q", text("drop table t"))
        self.wait_for(lambda: self.other.value(profile.format("waiting")) == 1)
        for key in (waiter.key[:4] + holder.key[4:], waiter.key):
            samples = self.other.value(profile.format("samples"))
            self.wait_for(lambda: self.other.value(profile.format("samples")) > samples + 5)
            with connect() as request:
                request.sendall(struct.pack("!ii", 16, 80877102) + key)
                request.recv(1)
        self.assertEqual(sqlstate(waiter.until("Z")), "57014")
        self.assertEqual(waiter.value("select count(*) from t"), 3)

    def test_clients_that_wait_or_work_for_long_keep_nobody_else_waiting(self):
        more_than_the_turns = 4 * os.cpu_count() + 8
        holder = self.client()
        holder.query("begin; truncate t")
        waiters = [self.client() for _ in range(more_than_the_turns)]
        for waiter in waiters:
            waiter.send("Q", text("select count(*) from t"))
        waiting = "select waiting from unplug_stat_waits where event = 'table_lock'"
        self.wait_for(lambda: self.other.value(waiting) == len(waiters))
        holder.query("rollback")
        for waiter in waiters:
            self.assertEqual(kinds(waiter.until("Z")), "TDCZ")

        # These never sleep, and would take minutes.
        holder.begin_copy()
        holder.send("c")
        holder.until("Z")
        slow = "select count(*) from t where " + " and ".join(["b <> 'no'"] * 200)
        for waiter in waiters:
            waiter.send("Q", text(f"{slow};" * 100))
        self.wait_for(lambda: self.other.count("table_locks") == len(waiters))
        for waiter in waiters:
            with connect() as request:
                request.sendall(struct.pack("!ii", 16, 80877102) + waiter.key)
                request.recv(1)
        for waiter in waiters:
            self.assertEqual(sqlstate(waiter.until("Z")), "57014")

    def test_a_client_that_leaves_in_a_copy_leaves_nothing(self):
        client = self.client()
        client.begin_copy()
        self.wait_for(lambda: self.other.count("pins") > 0)
        client.close()
        self.assert_nothing_is_left()

    def test_a_client_that_stalls_in_a_copy_is_disconnected(self):
        client = self.client()
        client.begin_copy()
        self.assertEqual(self.other.value("select count(*) from t"), 3)
        self.assertEqual(sqlstate(client.until("Z")), "08006")
        self.assert_nothing_is_left()

    def test_a_copy_can_be_called_off_after_its_end_marker(self):
        client = self.client()
        client.begin_copy()
        client.send("d", b"\\.\n")
        client.send("f", text("no"))
        self.assertEqual(sqlstate(client.until("Z")), "57014")
        self.assert_nothing_is_left()

    def test_a_client_that_takes_no_results_is_disconnected(self):
        client = self.client()
        client.query("begin; select * from t")
        client.send("Q", text(f"select '{'x' * 8000}' from t;" * 2000))
        self.assert_nothing_is_left()

    def test_a_message_past_the_limit_is_refused_before_its_body(self):
        client = self.client()
        client.socket.sendall(b"Q" + struct.pack("!i", 1 << 30))
        self.assertEqual(sqlstate(client.until("Z")), "08P01")

    def test_garbage_harms_nobody(self):
        draw = random.Random(1)
        for turn in range(60):
            client = Client()
            client.query("begin; insert into t values (-4)")
            if turn % 3 == 0:
                client.send("Q", text("copy t from stdin"))
            client.send(draw.choice("QPBDECdz"), draw.randbytes(draw.randrange(30)))
            client.close()
            with connect() as stranger:
                stranger.sendall(draw.randbytes(draw.randrange(100)))
        self.assert_nothing_is_left()


if __name__ == "__main__":
    unittest.main()
