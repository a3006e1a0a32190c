import pytest

from nilmlab.schemas import called_from


@pytest.fixture(autouse=True)
def errors_name_the_fields_of_the_app():
    with called_from("app"):
        yield
