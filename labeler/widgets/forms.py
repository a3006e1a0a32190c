"""A form for any model, made from its JSON Schema, so that the app offers whatever a file can say."""

import json
from collections.abc import Collection
from typing import Any, Generic, TypeVar

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGroupBox, QLineEdit, QWidget

from ...schemas import Model
from .basic import button, column, framed, plain_tip, row, text_label
from .theme import icon

M = TypeVar("M", bound=Model)
Schema = dict[str, Any]

_UNITS = {unit.lower(): unit for unit in ("Hz", "s", "ms", "V", "A", "W", "var", "dB", "deg", "ohm", "mH")}
_UNSET: Any = object()  # Leaves the field to the model: its default, or the complaint that it is missing.


class ModelForm(QWidget, Generic[M]):
    """Fields named in `hidden`, at any depth, are not shown and keep their values."""

    changed = pyqtSignal()
    """After each change by the user."""

    def __init__(self, model: type[M], value: M | None = None, hidden: Collection[str] = ()) -> None:
        super().__init__()
        self._model = model
        schema = model.model_json_schema()
        self._fields = _Fields(_inlined(schema, schema.get("$defs", {})), {"format_version", *hidden})
        self._fields.changed.connect(self.changed)
        self.setLayout(column(self._fields))
        if value:
            self.set_value(value)

    def value(self) -> M:
        """Return what the form says, or raise an `InputError` that names the field at fault."""
        return self._model.checked(self.fields(), "Check the form")

    def set_value(self, value: M) -> None:
        self.set_fields(value.model_dump(mode="json"))

    def fields(self) -> dict[str, Any]:
        """Return what the form says, unchecked."""
        return self._fields.get()

    def set_fields(self, fields: dict[str, Any]) -> None:
        self._fields.set(fields)

    def field(self, name: str) -> QWidget:
        """Return the line edit, combo box or check box of the first field with this name."""
        return self.findChildren(_Editor, name)[0].findChildren((QLineEdit, QComboBox, QCheckBox))[0]


def field_title(name: str) -> str:
    """Turn `sample_rate_hz` into `Sample rate (Hz)`."""
    stem, _, unit = name.rpartition("_")
    words, suffix = (stem, f" ({_UNITS[unit]})") if stem and unit in _UNITS else (name, "")
    return words.replace("_", " ").capitalize() + suffix


class _Editor(QWidget):
    changed = pyqtSignal()

    def get(self) -> Any: ...

    def set(self, value: Any) -> None: ...


class _Text(_Editor):
    """Words, numbers, lists of them with commas between, and JSON for the rest."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self._schema = schema
        self._line = QLineEdit()
        self._line.setPlaceholderText("not set" if "null" in _types(schema) else "")
        self._line.textEdited.connect(self.changed)
        self.setLayout(row(self._line))

    def get(self) -> Any:
        text, types = self._line.text().strip(), _types(self._schema)
        if not text:
            return None if "null" in types else [] if "array" in types else "" if "string" in types else _UNSET
        if "array" in types and not text.startswith("[") and ("," in text or types <= {"array", "null"}):
            items = next(option for option in _options(self._schema) if option.get("type") == "array")
            return [_typed(part.strip(), items.get("items", {})) for part in text.split(",") if part.strip()]
        return _typed(text, self._schema)

    def set(self, value: Any) -> None:
        flat = isinstance(value, list) and not any("," in str(item) for item in value)
        self._line.setText(", ".join(map(_written, value)) if flat else _written(value))
        self._line.setCursorPosition(0)


class _Check(_Editor):
    def __init__(self) -> None:
        super().__init__()
        self._box = QCheckBox()
        self._box.clicked.connect(self.changed)
        self.setLayout(row(self._box, margin=3))

    def get(self) -> bool:
        return self._box.isChecked()

    def set(self, value: Any) -> None:
        self._box.setChecked(bool(value))


class _List(QComboBox):
    def wheelEvent(self, e: QWheelEvent | None) -> None:
        """Leave the wheel to the form's scrolling, which would otherwise change each choice that it passes."""
        if e:
            e.ignore()


class _Choice(_Editor):
    def __init__(self, values: list[Any]) -> None:
        super().__init__()
        self._values = values
        self._box = _List()
        self._box.addItems(["not set" if value is None else str(value) for value in values])
        self._box.activated.connect(self.changed)
        self.setLayout(row(self._box))

    def get(self) -> Any:
        return self._values[self._box.currentIndex()]

    def set(self, value: Any) -> None:
        self._box.setCurrentIndex(self._values.index(value) if value in self._values else 0)


class _Fields(_Editor):
    """A model: plain fields beside their names, nested ones under a heading."""

    def __init__(self, schema: Schema, hidden: Collection[str]) -> None:
        super().__init__()
        self._editors: dict[str, _Editor] = {}
        self._defaults = {name: field.get("default") for name, field in schema["properties"].items()}
        self._kept: dict[str, Any] = {}
        self._constants = {name: field["const"] for name, field in schema["properties"].items() if "const" in field}
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        sections = []
        for name, field in schema["properties"].items():
            if name in hidden or name in self._constants:
                continue
            editor = self._editors[name] = _editor_for(field, hidden)
            editor.setObjectName(name)
            editor.setToolTip(tip := plain_tip(" ".join(field.get("description", "").split())))
            editor.changed.connect(self.changed)
            if isinstance(editor, _Fields | _Variants | _RowsEditor):
                sections.append(section := QGroupBox(field_title(name)))
                section.setLayout(column(editor))
            else:
                (title := text_label(field_title(name))).setToolTip(tip)
                layout.addRow(title, editor)
        for section in sections:
            layout.addRow(section)
        self.set({})

    def get(self) -> dict[str, Any]:
        values = self._kept | self._constants | {name: editor.get() for name, editor in self._editors.items()}
        return {name: value for name, value in values.items() if value is not _UNSET}

    def set(self, value: Any) -> None:
        self._kept = dict(value or {})
        for name, editor in self._editors.items():
            editor.set(self._kept.get(name, self._defaults[name]))


class _Variants(_Editor):
    """One of several models, told apart by their constant field; or none."""

    def __init__(self, options: list[Schema], hidden: Collection[str]) -> None:
        super().__init__()
        self._forms = {_tag(option): _Fields(option, hidden) if "properties" in option else None for option in options}
        self._choice = _Choice(list(self._forms))
        self._choice.changed.connect(self._show_chosen)
        self._choice.changed.connect(self.changed)
        self.setLayout(column(self._choice, *filter(None, self._forms.values())))
        for form in filter(None, self._forms.values()):
            form.changed.connect(self.changed)

    def get(self) -> Any:
        form = self._forms[self._choice.get()]
        return form.get() if form else None

    def set(self, value: Any) -> None:
        tags = [tag for tag in self._forms if tag]
        fallback = "other" if "other" in tags else tags[0]
        self._choice.set(value and next((tag for tag in tags if tag == value.get("kind")), fallback))
        if form := self._forms[self._choice.get()]:
            form.set(value)
        self._show_chosen()

    def _show_chosen(self) -> None:
        for tag, form in self._forms.items():
            if form:
                form.setVisible(tag == self._choice.get())


class _RowsEditor(_Editor):
    """A list of models that can grow and shrink."""

    def __init__(self, item: Schema, hidden: Collection[str]) -> None:
        super().__init__()
        self._item, self._hidden = item, hidden
        self._panels: dict[_Editor, QWidget] = {}
        self._list = column()
        add = button("+ Add", lambda: self._add(None), "link")
        add.clicked.connect(self.changed)
        self.setLayout(column(self._list, row(add, None), spacing=2))

    def get(self) -> list[Any]:
        return [editor.get() for editor in self._panels]

    def set(self, value: Any) -> None:
        for editor in list(self._panels):
            self._remove(editor)
        for item in value or ():
            self._add(item)

    def _add(self, value: Any) -> None:
        editor = _editor_for(self._item, self._hidden)
        editor.set(value)
        editor.changed.connect(self.changed)
        remove = button("", lambda: self._remove(editor), "link")
        remove.setIcon(icon("close"))
        remove.setToolTip("Remove")
        remove.clicked.connect(self.changed)
        self._panels[editor] = framed(row(editor, column(remove, None), margin=2), "entry")
        self._list.addWidget(self._panels[editor])

    def _remove(self, editor: _Editor) -> None:
        panel = self._panels.pop(editor)
        panel.setParent(None)
        panel.deleteLater()


def _editor_for(schema: Schema, hidden: Collection[str]) -> _Editor:
    options = _options(schema)
    if "properties" in schema:
        return _Fields(schema, hidden)
    if all("properties" in option or option.get("type") == "null" for option in options):
        return _Variants(options, hidden)
    if any("properties" in option for option in _options(schema.get("items", {}))):
        return _RowsEditor(schema["items"], hidden)
    if schema.get("type") == "boolean":
        return _Check()
    choices = [_choices(option) for option in options]
    return _Choice([value for values in choices for value in values]) if all(choices) else _Text(schema)


def _inlined(schema: Any, definitions: Schema) -> Any:
    """Replace references by what they refer to."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    target = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    return {key: _inlined(item, definitions) for key, item in (target | schema).items() if key[0] != "$"}


def _options(schema: Schema) -> list[Schema]:
    inner = schema.get("anyOf") or schema.get("oneOf")
    return [option for each in inner for option in _options(each)] if inner else [schema]


def _types(schema: Schema) -> set[str | None]:
    return {option.get("type") for option in _options(schema)}


def _choices(schema: Schema) -> list[Any]:
    if "const" in schema:
        return [schema["const"]]
    return schema.get("enum") or {"null": [None], "boolean": [True, False]}.get(schema.get("type", ""), [])


def _tag(option: Schema) -> str | None:
    """Return the name of a variant. One whose `kind` is free text takes every other kind."""
    if "properties" not in option:
        return None
    return option["properties"].get("kind", {"const": "on"}).get("const", "other")


def _typed(text: str, schema: Schema) -> Any:
    if _types(schema) <= {"string", "null"}:
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text


def _written(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")
