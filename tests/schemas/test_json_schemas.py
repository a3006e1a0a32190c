from nilmlab.schemas.json_schemas import FOLDER, json_schemas


def test_the_stored_schemas_are_current():
    stored = {path.name: path.read_text("utf-8") for path in FOLDER.iterdir()}
    assert stored == json_schemas(), "run: python -m nilmlab.schemas.json_schemas"
