"""Databases for tests, on the server of tests/with-postgres. Outside that script, the first use starts one."""

import atexit
import contextlib
import ctypes
import functools
import os
import subprocess
import uuid
from pathlib import Path

PROGRAMS = Path(os.environ.get("PROFDB_POSTGRES_BIN", "/usr/lib/postgresql/15/bin"))
IS_INSTALLED = (PROGRAMS / "postgres").exists()
INTEGER_TYPES = {20, 21, 23, 26, 1700}
BYTEA = 17

databases = {}


@functools.cache
def server():
    """Its URL, without a database."""
    if "PROFDB_TEST_SERVER" in os.environ:
        return os.environ["PROFDB_TEST_SERVER"]
    # The server lasts until the pipe closes, so it ends with this process however that ends.
    script = Path(__file__).resolve().parents[1] / "with-postgres"
    keeper = subprocess.Popen([script, "sh", "-c", 'echo "$PROFDB_TEST_SERVER"; cat'], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True)
    atexit.register(keeper.communicate)
    url = keeper.stdout.readline().strip()
    assert url, "PostgreSQL did not start"
    return url


@functools.cache
def libpq():
    library = ctypes.CDLL("libpq.so.5")
    handle = type("Handle", (ctypes.c_void_p,), {})
    library.PQconnectdb.restype = library.PQexec.restype = library.PQgetResult.restype = handle
    library.PQerrorMessage.restype = library.PQgetvalue.restype = ctypes.c_char_p
    return library


def _value(result, row, column):
    if libpq().PQgetisnull(result, row, column):
        return None
    text, kind = libpq().PQgetvalue(result, row, column).decode(), libpq().PQftype(result, column)
    return int(text) if kind in INTEGER_TYPES else bytes.fromhex(text[2:]) if kind == BYTEA else text


@contextlib.contextmanager
def session(url):
    """Gives a function that runs statements on one connection, and returns the rows of the last."""
    connection = libpq().PQconnectdb(url.encode())

    def run(statements):
        assert libpq().PQstatus(connection) == 0, libpq().PQerrorMessage(connection)
        result = libpq().PQexec(connection, statements.encode())
        rows = [[_value(result, row, column) for column in range(libpq().PQnfields(result))]
                for row in range(libpq().PQntuples(result))]
        libpq().PQclear(result)
        assert not libpq().PQerrorMessage(connection), libpq().PQerrorMessage(connection)
        return rows

    try:
        yield run
    finally:
        libpq().PQfinish(connection)


@contextlib.contextmanager
def frozen_in_a_pipeline(url, statement):
    """A client that has had a statement run, and then neither goes on nor says that it has finished."""
    connection = libpq().PQconnectdb(url.encode())
    try:
        assert libpq().PQenterPipelineMode(connection)
        assert libpq().PQsendQueryParams(connection, statement.encode(), 0, None, None, None, None, 0)
        assert libpq().PQsendFlushRequest(connection) and libpq().PQflush(connection) == 0
        result = libpq().PQgetResult(connection)
        assert libpq().PQntuples(result) == 1, libpq().PQerrorMessage(connection)
        libpq().PQclear(result)
        yield
    finally:
        libpq().PQfinish(connection)


def sql(url, statements):
    """Finds the program's tables by their bare names."""
    with session(url) as run:
        return run(f"SET search_path = profdb; {statements}")


def as_superuser(url):
    return url.replace("//profdb@", "//postgres@")


def administer(statement):
    with session(as_superuser(f"{server()}/postgres")) as run:
        run(statement)


def database(key):
    """The URL of a database that is empty when its key is first named. Its owner is no superuser."""
    if key not in databases:
        databases[key] = f"test_{uuid.uuid4().hex}"
        administer(f"CREATE DATABASE {databases[key]} OWNER profdb")
    return f"{server()}/{databases[key]}"


def drop(key):
    administer(f"DROP DATABASE {databases.pop(key)} WITH (FORCE)")
