import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def files(pytestconfig):
    return pytestconfig.rootpath / "tests" / "files"


@pytest.fixture
def X(files):
    return pd.read_csv(files / "clean" / "X.csv", index_col=0)


@pytest.fixture
def Y(files):
    return pd.read_csv(files / "clean" / "Y.csv", index_col=0)


@pytest.fixture
def write(tmp_path):
    """Save text, or a frame as CSV, and return the path."""

    def write(content, name="table.csv", **options):
        text = content if isinstance(content, str) else content.to_csv(**options)
        path = tmp_path / name
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def holds():
    """Assert that a study has these frames' numbers, by `take` and by `blocks`, and their names."""

    def holds(study, X, Y, names=True):
        np.testing.assert_array_equal(study.X.take(np.arange(study.X.shape[1])), X)
        blocks = [load() for load in study.X.blocks(5)]
        assert all(block.dtype in (np.float32, np.float64) for block in blocks)
        np.testing.assert_array_equal(np.hstack(blocks), X)
        np.testing.assert_array_equal(study.Y, Y)
        if names:
            assert list(study.predictor_names) == list(X.columns)
            assert list(study.response_names) == list(Y.columns)

    return holds
