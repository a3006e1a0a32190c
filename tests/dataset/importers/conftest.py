import pytest

from nilmlab.schemas import called_from


@pytest.fixture(autouse=True)
def options_are_named_as_flags():
    """These tests check each refusal's advice as `nilmlab import` prints it."""
    with called_from("command"):
        yield
