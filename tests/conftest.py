from pathlib import Path

import numba
import pytest
from hypothesis import HealthCheck, settings

from ncutws.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,  # the first example compiles
    max_examples=10 if numba.config.DISABLE_JIT else 60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "compiled: too slow to run with the JIT off")


def pytest_runtest_setup(item):
    if numba.config.DISABLE_JIT and item.get_closest_marker("compiled"):
        pytest.skip("too slow with the JIT off")


@pytest.fixture(scope="session")
def shared():
    """The data folder beside the checkout, which is not part of the project."""
    if not SHARED.is_dir() or numba.config.DISABLE_JIT:
        pytest.skip("needs ../shared and the JIT")
    return SHARED


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(out):
    return lambda *arguments: main(["segment", "-o", str(out), *map(str, arguments)])
