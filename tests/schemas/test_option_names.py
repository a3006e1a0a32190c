import pytest

from nilmlab.dataset import import_files
from nilmlab.schemas import InputError, called_from


@pytest.mark.parametrize(
    ("command", "python", "app"),
    [
        ("choose another name or pass --force.", "choose another name or pass force=True.", "choose another name."),
        ("pass --force to replace it", "pass force=True to replace it", 'tick "Replace" to replace it'),
        ("pass --sample-rate.", "pass sample_rate=VALUE.", 'set "Sample rate".'),
        ("pass --device cpu.", "pass device='cpu'.", 'set "Device" = cpu.'),
        ("lower --set batch_size=NUMBER.", "lower settings={'batch_size': NUMBER}.", 'lower "Batch size".'),
    ],
)
def test_an_error_names_the_callers_flag_argument_or_field(command, python, app):
    error = InputError(command)
    assert str(error) == python
    with called_from("command"):
        assert str(error) == command
    with called_from("app"):
        assert str(error) == app


@pytest.mark.parametrize(
    "message", ["'kettle --force' is unknown.", "a--force.csv is empty.", "Run: nilmlab devices --example NAME"]
)
def test_a_users_text_and_a_whole_command_stay_as_they_are(message):
    assert str(InputError(message)) == message


def test_one_mistake_is_worded_for_python_and_for_the_command(cli, tmp_path):
    (file := tmp_path / "no_rate.csv").write_text("V,I\n" + "1.5,2.5\n" * 50)
    assert "--sample-rate" in cli.refusal("import", tmp_path / "lab", file)
    with pytest.raises(InputError, match="pass sample_rate="):
        import_files(tmp_path / "lab", file)
    assert import_files(tmp_path / "lab", file, sample_rate=5000).imported[0].sample_rate == 5000
