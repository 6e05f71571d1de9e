import pytest

from spamnb.cli import run


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file and return its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def table(capsys):
    """Run `spamnb table ...` in this process, which spares importing scikit-learn each time."""

    def command(*arguments, status=0):
        returned = run(["table", *map(str, arguments)])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        assert "unexpected" not in printed.err
        return printed

    return command
