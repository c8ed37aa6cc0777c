"""A Flight SQL server on loopback, with the table `sales` in five partitions: `python warehouse.py LOG`.

It prints its port, and notes each query and each read of a partition in the log.
"""

import contextlib
import functools
import json
import sqlite3
import sys

import pyarrow as pa
from pyarrow import flight

ROWS = 5000
PARTITIONS = 5


def fields_of(message):
    """Of a protobuf message in which all are bytes."""
    found, place = {}, 0
    while place < len(message):
        number, length, shift = message[place] >> 3, 0, 0
        while True:
            place += 1
            length, shift = length | (message[place] & 127) << shift, shift + 7
            if message[place] < 128:
                break
        found[number], place = message[place + 1 : place + 1 + length], place + 1 + length
    return found


@functools.cache
def answer(sql):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE sales (n, store)")
        database.executemany("INSERT INTO sales VALUES (?, ?)", ((n, f"s{n % 3}") for n in range(ROWS)))
        cursor = database.execute(sql)
        rows, names = cursor.fetchall(), [column[0] for column in cursor.description]
    schema = pa.schema([(name, "string" if name == "store" else "int64") for name in names])
    return pa.table([[row[place] for row in rows] for place in range(len(names))], schema)


class Warehouse(flight.FlightServerBase):
    def note(self, **event):
        with open(sys.argv[1], "a") as log:
            log.write(json.dumps(event) + "\n")

    def do_action(self, context, action):
        raise pa.ArrowNotImplementedError(action.type)

    def get_flight_info(self, context, descriptor):
        command = fields_of(descriptor.command)
        if not command[1].endswith(b"CommandStatementQuery"):
            raise pa.ArrowNotImplementedError("it only answers queries")
        sql = fields_of(command[2])[1].decode()
        self.note(query=sql)
        table = answer(sql)
        tickets = [json.dumps([sql, part]) for part in range(PARTITIONS if len(table) == ROWS else 1)]
        endpoints = [flight.FlightEndpoint(ticket, []) for ticket in tickets]
        return flight.FlightInfo(table.schema, descriptor, endpoints)

    def do_get(self, context, ticket):
        sql, part = json.loads(ticket.ticket)
        self.note(part=part, reader=dict(context.get_middleware("headers").headers)["reader"][0])
        rows = answer(sql).slice(part * ROWS // PARTITIONS, ROWS // PARTITIONS)

        def batches():
            yield from rows.to_batches(300)
            if part == 4 and 'SELECT "store" FROM' in sql:
                raise flight.FlightUnavailableError("the warehouse is stopping")

        return flight.GeneratorStream(rows.schema, batches())


class Headers(flight.ServerMiddleware):
    def __init__(self, headers):
        self.headers = headers


class KeepingHeaders(flight.ServerMiddlewareFactory):
    def start_call(self, info, headers):
        return Headers(headers)


if __name__ == "__main__":
    server = Warehouse("grpc://127.0.0.1:0", middleware={"headers": KeepingHeaders()})
    print(server.port, flush=True)
    server.serve()
