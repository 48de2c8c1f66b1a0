import pytest

from harness import Daemon, embedded


@pytest.fixture
def profdb(tmp_path):
    """The command line on a database that does not exist yet."""
    return embedded(tmp_path)


@pytest.fixture
def daemon(tmp_path):
    """A daemon on that same database."""
    with Daemon(tmp_path) as running:
        yield running
