import pytest
from harness import Harness


@pytest.fixture(scope="session")
def harness():
    harness = Harness()
    yield harness
    harness.close()
