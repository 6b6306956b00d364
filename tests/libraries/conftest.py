import pytest


@pytest.fixture
def needs():
    return lambda name: None
