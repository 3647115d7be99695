"""Decides which columns of a table of probes hold the samples' values, and which hold further signals."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from parsicnv.errors import InputError, listed
from parsicnv.io.read import columns as names
from parsicnv.io.read.formats.base import Format
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.roles import Roles, chosen_columns, describe_columns
from parsicnv.io.read.scales import COVERAGE_COLUMNS, DESCRIPTIONS, look_like_log_ratios
from parsicnv.io.table import Kind, Table, cells

# These describe the genome, so all samples of a wide table share them.
SHARED_SIGNALS = ("gc", "mappability")


def _marked_by(words: str) -> re.Pattern[str]:
    """Finds the sample in headings such as `S1.Log R Ratio`, `log2_S1` and `Log2Ratio (S1.OSCHP)`."""
    return re.compile(rf"(.+?)[ ._:-]+(?:{words})|(?:{words})[ ._:(-]+(.+?)\)?", re.IGNORECASE)


_MARKS = {
    "log2": _marked_by(r"log[ ._]?r[ ._]?ratio|log[ ._]?(?:2|10)?[ ._]?ratio|log2r?|log10|log[ ._]?r|lrr"),
    "baf": _marked_by(r"b[ ._]?allele[ ._]?freq(?:uency)?|baf"),
    "count": _marked_by(r"(?:read[ ._]?)?counts?|reads"),
    "depth": _marked_by(r"depth|coverage"),
}
# In `Weighted Log2 Ratio`, the first word is no sample.
_DERIVED = re.compile(r"weighted|smooth(ed)?|segmented|error|pvalue|sd|stdev|stddev")
# A program's heading says what it measured, between which dyes, in which bins or in which version.
_MEASUREMENT = re.compile(
    r"(?<![a-z])(log|lrr|l2r|base|gc|cn|raw)(?![a-z])|ratio(?!n)|logr|correct|normali[sz]"
    r"|cy[35]|(635|532)/|^[0-9]+ ?(kb|mb|bp)$|(?-i:^v[0-9]$)",
    re.I,
)
# The steps of a column that was computed from another follow its steps far more closely than a sample's do.
_CORRELATION_OF_DERIVED = 0.7


@dataclass
class Values:
    """The columns that are read from a table of probes, beside those that have a role."""

    samples: dict[int, str | None]
    """The columns of values, each with the name of its sample, or None if its heading names none."""
    scale: str | None = None
    """`counts` or `depths`, where the headings say that the values are coverage."""
    signals: dict[str, int] = field(default_factory=dict)
    """The further signals that belong to every sample of a row."""
    own_signals: dict[int, dict[str, int]] = field(default_factory=dict)
    """For a column of values, the signals that are headed by the same sample."""
    notes: list[str] = field(default_factory=list)

    def all_columns(self) -> set[int]:
        own = (column for signals in self.own_signals.values() for column in signals.values())
        return {*self.samples, *self.signals.values(), *own}


def find_values(table: Table, roles: Roles, format: Format, options: ReadOptions) -> Values:
    """A column's name is evidence of what it holds, and so are its values."""
    picked = chosen_columns(table, options.columns, "value")
    taken = {*roles.values(), *picked, *chosen_columns(table, options.columns, "ignore")}
    free = [column for column in range(len(table.names)) if column not in taken]
    is_picked = bool(picked) or "ignore" in options.columns
    notes: list[str] = []
    scale = None
    if picked or "value" in roles:
        columns = picked or [roles["value"]]
        scale = _coverage_scale(table.keys[columns[0]]) if picked else None
    elif not (columns := _marked_log_ratios(table, free)):
        columns, scale = _unmarked_values(table, roles, free, options, notes)
    if "sample" in roles and len(columns) > 1:
        raise InputError(
            f"a table with a sample column has one column of values, not {listed(map(table.label, columns))};"
            " choose with --column value=NAME"
        )

    is_marked = scale or picked or columns == _marked(table, columns, "log2")
    samples = _sample_names(table, columns, COVERAGE_COLUMNS.get(scale or "", "log2") if is_marked else "")
    free = [column for column in free if column not in samples]
    values = Values(samples, scale, _signals(table, free, shared_only=len(samples) > 1), notes=notes)
    for signal in {"baf", "count", "depth"} - {*values.signals, COVERAGE_COLUMNS.get(scale or "")}:
        headed = {marked_sample(table.names[column], signal): column for column in free}
        for column, sample in samples.items():
            if sample and sample in headed:
                values.own_signals.setdefault(column, {})[signal] = headed[sample]
    if len(samples) == 1 and ("sample" in roles or not _heading_is_sample(table, values, format, is_picked)):
        values.samples = {columns[0]: None}
    if "sample" not in roles and not picked and not format.columns and not format.scale:
        _note_unused_measurements(
            table, [column for column in free if column not in values.all_columns()], values
        )
    return values


def _marked_log_ratios(table: Table, free: list[int]) -> list[int]:
    """The columns such as `A_log2`. Beside samples without such a mark, `LRR-1` is a sample's whole name."""
    marked = _marked(table, free, "log2")
    if all(re.fullmatch("lrr[0-9]+", table.keys[column]) for column in marked) and any(
        look_like_log_ratios(table.top(column)) and not _is_annotation(table, column)
        for column in free
        if marked and column not in marked
    ):
        return []
    return marked


def _unmarked_values(
    table: Table, roles: Roles, free: list[int], options: ReadOptions, notes: list[str]
) -> tuple[list[int], str | None]:
    """The columns of values and their scale, where no heading says that it holds log-ratios."""
    candidates = [column for column in free if not _is_annotation(table, column)] if table.has_header else []
    examples = table.examples(candidates)
    numeric = [column for column in candidates if cells.mostly_numbers(examples[column])]
    vague = [
        column
        for column in numeric
        if table.keys[column] in names.VAGUE_VALUES and len(table.keys[column]) > 2
    ]

    are_ratios = vague or options.scale not in (None, *COVERAGE_COLUMNS)
    if not numeric or not (are_ratios or any(look_like_log_ratios(table.scattered(c)) for c in numeric)):
        signals = _signals(table, free, shared_only=False)
        if "alt_count" not in signals:
            signals.pop("ref_count", None)
        for scale, signal in COVERAGE_COLUMNS.items():
            if coverage := [signals[signal]] if signal in signals else _marked(table, numeric, signal):
                if others := [table.label(column) for column in numeric if column not in coverage]:
                    notes.append(f"the values are {DESCRIPTIONS[scale]}, and {listed(others)} are not used")
                return coverage, scale
    if not numeric:
        raise InputError(
            f"there is no column of log-ratios or counts; {describe_columns(table)};"
            " name it with --column value=NAME"
        )
    if len(numeric) > 1 and ("sample" in roles or vague):
        raise InputError(
            f"the log-ratios could be in any of {listed(map(table.label, numeric))};"
            " name them with --column value=NAME"
        )
    return numeric, None


def _is_annotation(table: Table, column: int) -> bool:
    """Whether both name and values say that a column is no sample. Samples are called Col and MAF-1 too."""
    name = table.names[column]
    if not names.names_annotation(name):
        return False
    top = cells.numbers_among(table.top(column))
    if not name or table.keys[column] in names.ALLELE_DIFFERENCES or (table.top(column) and not top):
        return True
    if table.keys[column] in names.SIGNED_ANNOTATIONS and _is_derived(table, column):
        return True
    scattered = table.scattered(column)
    if not look_like_log_ratios(scattered):
        return True
    # Allele frequencies dip a little below 0, but unlike log-ratios they also reach far above it.
    numbers = sorted(cells.numbers_among(scattered))
    low, high = numbers[len(numbers) // 50], numbers[len(numbers) * 4 // 5]
    return names.names_alleles(name) and low > -0.15 and high > 0.4


def _is_derived(table: Table, column: int) -> bool:
    """Whether a column moves in steps, as a fitted level does, or follows another, as a z-score does."""
    for other in range(len(table.names)):
        pairs = (cells.numbers_among([row[column], row[other]]) for row in table.rows)
        steps = np.diff(np.reshape([pair for pair in pairs if len(pair) == 2], (-1, 2)), axis=0).T
        if other == column and 2 * np.count_nonzero(steps[0]) <= len(steps[0]):
            return True
        lengths = np.linalg.norm(steps, axis=1)
        if other != column and abs(steps[0] @ steps[1]) > _CORRELATION_OF_DERIVED * lengths.prod():
            return True
    return False


def _signals(table: Table, free: list[int], *, shared_only: bool) -> dict[str, int]:
    keys = [table.keys[column] for column in free]
    signals = {}
    for signal in SHARED_SIGNALS if shared_only else names.SIGNALS:
        index = names.first_of(keys, names.SIGNALS[signal])
        if index is not None and cells.mostly_numbers(table.top(free[index])):
            signals[signal] = free[index]
    return signals


def number_kind(table: Table, column: int, signal: str) -> Kind:
    """How to parse a signal. Spreadsheets group the digits of counts, which must not become decimals."""
    has_decimals = not all(cell.isdigit() or cells.has_thousands_marks(cell) for cell in table.top(column))
    if has_decimals or not signal.endswith(("count", "depth")):
        return "number"
    marked = [cell for cell in table.scattered(column) if not cell.isdigit()]
    has_plain_cells = len(marked) < len(table.scattered(column))
    has_points = any("." in cell for cell in marked)
    # A count has no decimals and a depth often has three, so a depth needs more evidence.
    is_likely = (
        (has_plain_cells and not has_points) if signal == "depth" else (has_plain_cells or not has_points)
    )
    is_grouped = is_likely and all(map(cells.has_thousands_marks, marked))
    return "count" if is_grouped and (marked or signal != "depth") else "number"


def _coverage_scale(key: str) -> str | None:
    return next((scale for scale, signal in COVERAGE_COLUMNS.items() if key in names.SIGNALS[signal]), None)


def _marked(table: Table, columns: list[int], signal: str) -> list[int]:
    return [column for column in columns if marked_sample(table.names[column], signal)]


def marked_sample(heading: str, signal: str) -> str | None:
    """The sample in a heading that also names the signal: `log2`, `baf`, `count` or `depth`."""
    marked = _MARKS[signal].fullmatch(heading) if signal in _MARKS else None
    if not marked or names.key(heading) in names.ROLES["value"] or names.names_signal(heading):
        return None
    sample = marked[1] or marked[2]
    return None if _DERIVED.fullmatch(names.key(sample)) else sample


def _sample_names(table: Table, columns: list[int], signal: str) -> dict[int, str | None]:
    found: dict[int, str | None] = {
        column: marked_sample(table.names[column], signal) or table.names[column] or str(column + 1)
        for column in columns
    }
    if twice := [str(name) for name, count in Counter(found.values()).items() if count > 1]:
        raise InputError(f"several columns are called {listed(twice)}; each sample needs a name of its own")
    return found


def _heading_is_sample(table: Table, values: Values, format: Format, is_picked: bool) -> bool:
    """Whether a lone column of values is headed by its sample, rather than by what was measured."""
    [(column, name)] = values.samples.items()
    key = table.keys[column]
    is_generic = key in names.ROLES["value"] + names.VAGUE_VALUES or _coverage_scale(key) is not None
    if not table.has_header or is_generic or key in format.columns.get("value", "").split():
        return False
    if format.heads_columns_by_sample or values.own_signals:
        return True
    # Programs head their one column alike for every sample. Unlike such a heading, an identifier has a
    # digit or is a letter or two.
    return not _MEASUREMENT.search(str(name)) and (
        is_picked or re.search("[0-9]|^..?$", str(name)) is not None
    )


def _note_unused_measurements(table: Table, unused: list[int], values: Values) -> None:
    """In a table without a sample column, any column of decimals that is left out could be a sample."""
    is_wide = any(values.samples.values())
    doubtful = [
        table.label(column)
        for column in unused
        if look_like_log_ratios(table.top(column))
        or (is_wide and any(number % 1 for number in cells.numbers_among(table.top(column))))
    ]
    if doubtful and not values.notes:
        values.notes.append(f"these columns are not taken as samples: {listed(doubtful)}")
