"""A finished table as CSV, for programs, and as LaTeX, for a paper."""

from pathlib import Path

from ...dataset.csv_text import write_csv
from ...schemas.run import augmentation_text
from ...schemas.study import TableResult

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "\n": " ", "\r": " "}
    | {"[": "{[}", "*": "{*}"}  # At the start of a row, the line break before it would take these as its own.
)


def write_sheet(path: Path, table: TableResult, simulated: bool) -> None:
    """Write a row for each line, with each metric's mean and standard deviation in full."""
    fields = ("label", "origin", "protocol", "appliance", "leaks", "samples", "seeds", "epochs", "missing")
    header = [*fields, "simulated", *(metric + suffix for metric in table.metrics for suffix in ("", "_sd"))]
    header.append("augmentation")
    rows = []
    for line in table.lines:
        spreads = (line.scores.get(metric) for metric in table.metrics)
        numbers = [
            value for spread in spreads for value in ((spread.mean, spread.deviation) if spread else (None, None))
        ]
        augmentation = "" if line.augmentation is None else augmentation_text(line.augmentation)
        rows.append(
            [*(getattr(line, field) for field in fields), simulated and line.origin != "paper", *numbers, augmentation]
        )
    write_csv(path, header, rows)


def latex_table(table: TableResult, simulated: bool) -> str:
    """Return a `table` environment that needs the booktabs package."""
    header, *rows = ([cell.translate(_LATEX) for cell in row] for row in table.grid())
    caption = table.title + (", on simulated data" if simulated else "") + ". Mean ± standard deviation over seeds."
    body, previous = [], None
    for label, *cells in rows:
        if label != previous:
            body.append(r"\midrule")
        body.append(" & ".join([label if label != previous else "", *cells]) + r" \\")
        previous = label
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\footnotesize",
            rf"\caption{{{caption.translate(_LATEX)}}}",
            rf"\begin{{tabular}}{{{'l' * (len(header) - len(table.metrics))}{'r' * len(table.metrics)}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )
