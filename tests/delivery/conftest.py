import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.delivery.letters import train


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A model that no test changes."""
    return train(tmp_path_factory.mktemp("trained") / "model.db")


@pytest.fixture
def model(trained, tmp_path):
    return Path(shutil.copy(trained, tmp_path))


@contextmanager
def open_folder():
    """Unlike pytest's, it is short enough for a socket's path, and daemons' users may enter it."""
    with tempfile.TemporaryDirectory(prefix="spamnb") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def folder():
    with open_folder() as path:
        yield path
