"""Changing a lab's appliances without breaking the labels that refer to them."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...schemas import (
    LABELS_SUFFIX,
    Appliance,
    ConflictError,
    Ids,
    Lab,
    Label,
    Labels,
    LabSettings,
    Load,
    fresh_id,
    parse_loads,
)

Fields = dict[str, Any]


def with_ids(drafts: Sequence[Fields], before: LabSettings) -> list[Appliance]:
    """Return the appliances that a form describes. New units and states get ids that no label can refer to yet."""
    known = _all_ids(before.appliances)
    unit_ids, appliances = {unit for unit, _ in known}, []
    for draft in drafts:
        units = _identified(draft["units"], unit_ids, f"{draft['name']}#")
        state_ids = {state for unit, state in known if any(unit == each["id"] for each in units)}
        fields = draft | {"units": units, "states": _identified(draft["states"], state_ids, "")}
        appliances.append(Appliance.checked(fields, draft["name"] or "The new appliance"))
    return appliances


def save_settings(lab: Lab, before: LabSettings, after: LabSettings) -> None:
    """Write lab.toml, unless it is no longer `before` or a label needs something that `after` lacks."""
    if dropped := _all_ids(before.appliances) - _all_ids(after.appliances):
        for path in sorted(lab.recordings_folder.glob(f"[!.]*{LABELS_SUFFIX}")):
            if used := dropped & {(label.unit, label.state) for label in Labels.load(path).labels}:
                name = path.name.removesuffix(LABELS_SUFFIX)
                raise ConflictError(
                    f"{before.load_of(*min(used))} is labelled in {name}; delete or change those labels first."
                )

    def exchange(latest: LabSettings) -> LabSettings:
        if latest != before:
            raise ConflictError("lab.toml was changed elsewhere meanwhile; close this form and open it again.")
        return after

    lab.settings_file.update(exchange)


def typed_loads(lab: Lab, text: str) -> tuple[Load, ...]:
    """Return the loads that a person has typed beside the lab's list, where a new name is meant to be new."""
    return parse_loads(text, known=[one.name for one in lab.settings.appliances])


def require_listed(lab: Lab, labels: Iterable[Label]) -> None:
    """Refuse labels of what has been removed since they were deleted, undone or suggested."""
    lab.settings_file.reload()
    if gone := {(label.unit, label.state) for label in labels} - _all_ids(lab.settings.appliances):
        unit, state = min(gone)
        raise ConflictError(f"The lab no longer has '{unit}' with the state '{state}'; choose another appliance.")


def _all_ids(appliances: Sequence[Appliance]) -> set[Ids]:
    return {(unit.id, state.id) for each in appliances for unit in each.units for state in each.states}


def _identified(entries: Sequence[Fields], taken: set[str], prefix: str) -> list[Fields]:
    """Give each entry without an id one that is not `taken`, and add it to those."""
    completed = []
    for entry in entries:
        completed.append({"id": fresh_id(prefix + entry["name"] or "new", taken)} | entry)
        taken.add(completed[-1]["id"])
    return completed
