"""The tables of docs/results.md: every model on real recordings, through `nilmlab study`.

python benchmarks/results.py DATA WORK [--only SECTION ...] [--seeds 3] [--jobs N] [--page docs/results.md]

DATA holds the public recordings. Labs, sets and trainings are kept in WORK, so the same command goes on after
an interruption. Sections can run in separate processes, or on another computer that has WORK/sets.
"""

import argparse
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nilmlab.cli.console import progress_display
from nilmlab.dataset import build, import_files
from nilmlab.schemas import ImportOptions, Progress
from nilmlab.schemas.recipe import Recipe, SplitRecipe
from nilmlab.schemas.study import Line, Protocol, Row, Study, StudyResult, Table, TableResult
from nilmlab.training import run_study, train
from nilmlab.training.studies.publishing import RESULT

PLAID_CLASSES = (
    "1=cfl,2=bulb,3=kettle,5=fan,6=air_conditioner,7=hair_iron,8=laptop,9=soldering_iron,10=fridge,11=vacuum,"
    "12=coffee_maker,13=defroster"
)
# By folder in DATA. Windows of one steady stretch are near copies of one another, so a few of each are kept.
RECIPES = {
    "tabanelli": Recipe(max_per_stretch=12, split=SplitRecipe(by="day")),
    "hfhad_c": Recipe(max_per_stretch=2),
    "aku_rli": Recipe(split=SplitRecipe(by="combination")),
    "plaid_cycles_awrg": Recipe(kind="events"),
    "three_phase": Recipe(kind="events"),
}
TRANSFER_FROM = "hfhad_c"


@dataclass(frozen=True)
class Section:
    heading: str
    study: str | Study
    data: str
    options: dict[str, Any] = field(default_factory=dict)
    """For `run_study`."""


def as_shipped(*models: str) -> Study:
    """Return a study of models with the settings that plain `nilmlab train` uses."""
    rows = tuple(Row(label=model, model=model, published=False) for model in models)
    table = Table(name="main", title="Each model with its default settings", metrics=("f1",), rows=rows)
    return Study(title="As shipped", protocols=(Protocol(label="Grouped"),), tables=(table,))


SECTIONS = {
    "fd2dcnn": Section("FD-2DCNN on tabanelli", "fd2dcnn", "tabanelli", {"only": ("main", "ablations")}),
    "baselines": Section("Its baselines on tabanelli", "fd2dcnn", "tabanelli", {"only": ("baselines",), "epochs": 20}),
    "eca-resnet34": Section(
        f"ECA-ResNet34 on PLAID cycles, with transfer from {TRANSFER_FROM}",
        "eca-resnet34",
        "plaid_cycles_awrg",
        {"only": ("main", "transfer"), "folds": 3, "epochs": 30},
    ),
    "eca-sam": Section(
        "ECA-SAM on PLAID cycles", "eca-sam", "plaid_cycles_awrg", {"only": ("ablations", "trajectory"), "folds": 3}
    ),
    "graphs": Section(
        "Recurrence graphs on PLAID cycles",
        "recurrence-graphs",
        "plaid_cycles_awrg",
        {"only": ("main",), "folds": 3, "device": "cpu"},
    ),
    "sweeps": Section(
        "WRG's settings on PLAID cycles",
        "recurrence-graphs",
        "plaid_cycles_awrg",
        {"only": ("lambda", "delta", "width"), "folds": 3, "seeds": 1, "device": "cpu"},
    ),
    "fortescue": Section(
        "Recurrence graphs on three_phase",
        "recurrence-graphs",
        "three_phase",
        {"only": ("fortescue",), "folds": 3, "device": "cpu"},
    ),
    "hfhad": Section(
        "Default settings on hfhad_c",
        as_shipped("default", "fd2dcnn", "resnet18", "eca-resnet34", "eca-sam", "vi-cnn", "wrg", "awrg"),
        "hfhad_c",
    ),
    "aku": Section(
        "Default settings on aku_rli", as_shipped("default", "fd2dcnn", "resnet18"), "aku_rli", {"folds": 3}
    ),
}


def prepared_set(name: str, data: Path, work: Path, progress: Progress) -> Path:
    lab, path = work / "labs" / name, work / "sets" / f"{name}.h5"
    if not path.exists():
        options = ImportOptions(classes=PLAID_CLASSES if name.startswith("plaid") else "")
        import_files(lab, data / name, options=options, progress=progress)
        build(lab, path, RECIPES[name], progress=progress)
    return path


def measure(name: str, data: Path, work: Path, seeds: int, jobs: int, progress: Progress) -> None:
    section, source = SECTIONS[name], work / "transfer-source"
    options = {"seeds": seeds, "jobs": jobs, "progress": progress} | section.options
    if "transfer" in options.get("only", ()):
        if not source.exists():
            train(prepared_set(TRANSFER_FROM, data, work, progress), source, section.study, progress=progress)
        options["transfer"] = source
    run_study(section.study, prepared_set(section.data, data, work, progress), work / name, **options)


def markdown(table: TableResult, hardware: str) -> list[str]:
    """Return one row for each method, with its F1 under each protocol side by side."""
    measured = [line for line in table.lines if line.origin != "paper" and line.scores]
    protocols = list(dict.fromkeys(line.setting for line in measured))
    published = any(line.origin == "paper" for line in table.lines)
    rows = [["Method", *protocols, *["Published, on other data"] * published, "Budget"]]
    rows.append(["---"] * len(rows[0]))
    for label in dict.fromkeys(line.label for line in measured):
        own: dict[str, Line] = {line.setting: line for line in measured if line.label == label}
        paper = [line for line in table.lines if (line.label, line.origin) == (label, "paper")]
        first, epochs = next(iter(own.values())), max(line.epochs for line in own.values())
        rows.append(
            [
                label,
                *(own[protocol].text("f1") for protocol in protocols),
                *["; ".join(f"{line.text('f1')} ({line.protocol})" for line in paper)] * published,
                f"{first.seeds} × {epochs} epochs, {hardware}" if first.origin == "model" else "CPU",
            ]
        )
    verdicts = [f"- {note}" for note in table.notes if "ranking" in note]
    return [
        f"**{table.title}**",
        "",
        *(f"| {' | '.join(row)} |" for row in rows),
        "",
        *verdicts,
        *[""] * bool(verdicts),
    ]


def write_page(page: Path, work: Path) -> None:
    """Put each finished section between its two marks in the page."""
    text = page.read_text("utf-8")
    for name, section in SECTIONS.items():
        if (work / name / RESULT).exists():
            result = StudyResult.load(work / name / RESULT)
            hardware = "; ".join(result.hardware).replace("NVIDIA ", "").replace(" 80GB HBM3", "")
            lines = [f"### {section.heading}", "", " ".join(result.data), ""]
            lines += [line for table in result.tables.values() for line in markdown(table, hardware)]
            before, _, after = re.split(f"(?s)(?<=<!-- {name} -->)(.*?)(?=<!-- end -->)", text, maxsplit=1)
            text = "\n".join([before, *lines, after])
    page.write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "--only", nargs="*", choices=SECTIONS, default=list(SECTIONS), help="None just builds the sets."
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--page", type=Path, help="The page whose tables to renew.")
    arguments = parser.parse_args()
    with progress_display() as progress:
        for name in RECIPES:
            prepared_set(name, arguments.data, arguments.work, progress)
        for name in arguments.only:
            measure(name, arguments.data, arguments.work, arguments.seeds, arguments.jobs, progress)
    if arguments.page:
        write_page(arguments.page, arguments.work)


if __name__ == "__main__":
    main()
