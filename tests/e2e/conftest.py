import pytest

import postgres
from harness import Daemon, embedded


@pytest.fixture(autouse=True)
def drop_databases():
    """Those of fixtures with a wider scope were made before, and stay."""
    before = set(postgres.databases)
    yield
    for key in set(postgres.databases) - before:
        postgres.drop(key)


@pytest.fixture
def profdb(tmp_path):
    """The command line on a database that does not exist yet."""
    return embedded(tmp_path)


@pytest.fixture
def daemon(tmp_path):
    """A daemon on that same database."""
    with Daemon(tmp_path) as running:
        yield running
