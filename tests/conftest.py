from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from xysieve.core.errors import InputError
from xysieve.study import load_study

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which cannot be distributed with the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not here")
    return folder


@pytest.fixture
def refusal():
    """The one-line message with which `load_study` refuses its arguments."""

    def refusal(*arguments, **options):
        with pytest.raises(InputError) as caught:
            load_study(*arguments, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
