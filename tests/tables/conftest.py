import pandas as pd
import pytest

from gpdit.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Read a file that holds the given lines, text or bytes."""

    def read(content, **options):
        content = "\n".join(content) if isinstance(content, list) else content
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture(params=["python", "pyarrow"])
def either_string_engine(request):
    """pandas keeps its strings in pyarrow if that is installed, with other regular expressions."""
    with pd.option_context("mode.string_storage", request.param):
        yield
