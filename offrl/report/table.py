"""The table of a report, as terminal text, Markdown, LaTeX and CSV. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from tabulate import tabulate

from offrl.report.runs import Run
from offrl.report.scores import Cell, interquartile_mean

UNITS = {"return_mean": " (raw return)", "action_error": " (held-out action error)"}
LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}


class Table:
    def __init__(self, runs: Mapping[str, Mapping[str, Sequence[Run]]]) -> None:
        self.cells = {row: {column: Cell.of(seeds) for column, seeds in cells.items()} for row, cells in runs.items()}
        self.columns = sorted({column for cells in runs.values() for column in cells})
        every_cell = [cell for cells in self.cells.values() for cell in cells.values()]
        self.sources = sorted(
            {(cell.published.source, cell.published.version) for cell in every_cell if cell.published}
        )
        self.header = ["dataset", *self.columns]
        self.rows = [self._row(row, cells) for row, cells in self.cells.items()] + self._summary()
        self.notes = self._notes(
            [run for cells in runs.values() for seeds in cells.values() for run in seeds], every_cell
        )

    def _row(self, name: str, cells: Mapping[str, Cell]) -> list[str]:
        unit = next((UNITS[cell.measure] for cell in cells.values() if cell.measure in UNITS), "")
        borrowed = "*" if any(cell.borrowed for cell in cells.values()) else ""
        return [
            name + borrowed + unit,
            *(self._cell(cells[column]) if column in cells else "" for column in self.columns),
        ]

    def _cell(self, cell: Cell) -> str:
        form = ".3g" if cell.measure == "action_error" else ".1f"
        text = " ± ".join(format(value, form) for value in (cell.mean, cell.deviation) if value is not None) or "none"
        text += (
            f" (n={cell.planned})" if len(cell.values) == cell.planned else f" ({len(cell.values)} of {cell.planned})"
        )
        if figure := cell.published:
            text += f", published {figure.mean:.1f} [{self.sources.index((figure.source, figure.version)) + 1}]"
        return text

    def _summary(self) -> list[list[str]]:
        """A method gets an interquartile mean only if it has finished runs on every task that has scores."""
        tasks = [
            cells for cells in self.cells.values() if any(cell.measure == "normalized_score" for cell in cells.values())
        ]
        if len(tasks) < 2:
            return []
        row = [f"Interquartile mean of {len(tasks)} tasks"]
        for column in self.columns:
            scores = [cells[column].values if column in cells else [] for cells in tasks]
            mean, low, high = interquartile_mean(scores) if all(scores) else (None, 0, 0)
            interval = f" [{low:.1f}, {high:.1f}]" if min(map(len, scores)) > 1 else ""
            row.append("" if mean is None else f"{mean:.1f}{interval}")
        return [row] if any(row[1:]) else []

    def _notes(self, runs: Sequence[Run], cells: Sequence[Cell]) -> list[str]:
        protocols = sorted(
            {(run.protocol["train.steps"], run.protocol["eval.last"], run.protocol["eval.episodes"]) for run in runs}
        )
        windows = "; ".join(
            f"the last {last:.0%} of {steps:,} updates, {episodes} episodes each" for steps, last, episodes in protocols
        )
        notes = [
            "Normalized score: mean ± sample deviation over the n finished seeds.",
            f"A run's score is the mean of its evaluations in {windows}. It is never the best one.",
        ]
        if simulators := sorted({run.result["env_id"] for run in runs if run.result["env_id"]}):
            notes.append(f"Simulators: {', '.join(simulators)}.")
        if len(self.rows) > len(self.cells):
            notes.append("The interquartile mean's interval is a 95% bootstrap over the seeds within each task.")
        if any(cell.borrowed for cell in cells):
            notes.append("* The reference returns are borrowed from another simulator.")
        notes += [
            f"[{i}] {source}, on D4RL (version {version})." for i, (source, version) in enumerate(self.sources, 1)
        ]
        if any("generated/" in name for name in self.cells):
            notes.append(
                "Generated data is this project's own and is not D4RL's: published figures are only a guide to it."
            )
        if any(column.startswith("uwac") for column in self.columns):
            notes.append("The UWAC paper's own tables are not among the published figures: others measured UWAC's.")
        return notes

    def text(self) -> str:
        return "\n".join([as_text(self.header, self.rows), "", *map(_printable, self.notes)]) + "\n"

    def markdown(self) -> str:
        header, *rows = ([_markdown(text) for text in row] for row in (self.header, *self.rows))
        return (
            "\n\n".join([tabulate(rows, header, "github", disable_numparse=True), *map(_markdown, self.notes)]) + "\n"
        )

    def latex(self) -> str:
        header, *rows = ([_latex(text) for text in row] for row in (self.header, *self.rows))
        table = tabulate(rows, header, "latex_raw", disable_numparse=True)
        return f"{table}\n\n{{\\footnotesize {' '.join(map(_latex, self.notes))}\\par}}\n"

    def csv(self) -> str:
        header = "dataset method measure mean deviation n planned borrowed published published_source published_version"
        rows = [
            [row, column, cell.measure, cell.mean, cell.deviation, len(cell.values), cell.planned, cell.borrowed]
            + (list(vars(cell.published).values()) if cell.published else [None] * 3)
            for row, cells in self.cells.items()
            for column, cell in cells.items()
        ]
        return as_csv(header.split(), rows)


def as_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cleaned = [[_printable(str(value)) if value is not None else "" for value in row] for row in rows]
    return tabulate(cleaned, list(map(_printable, header)), disable_numparse=True)


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """An apostrophe keeps a spreadsheet from reading a name as a formula."""
    output = io.StringIO()
    safe = (
        [f"'{value}" if isinstance(value, str) and re.match(r"[=+\-@\s]", value) else value for value in row]
        for row in rows
    )
    csv.writer(output, lineterminator="\n").writerows([header, *safe])
    return output.getvalue()


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", _printable(text))


def _latex(text: str) -> str:
    return _printable(text).translate(str.maketrans(LATEX))
