"""Numbers in cells, with either decimal mark."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import nan
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from rootward.analysis.cluster.quantities import amount
from rootward.errors import BadInput
from rootward.formats.tables.sheet import Cells, Sheet
from rootward.formats.text import quoted

_GAPS = frozenset({"", "-", "nan", "na", "n/a", "#n/a", "null", "none", "nil", "undefined", "\\n"})
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: re.compile(rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d{{1,3}})?")
    for mark in ".,"
}
_WITH_UNIT = re.compile(r"[-+\d.,]{1,40}\s?([mun\N{MICRO SIGN}]?s|m|[KMGT]i|[kKMGT]?i?B)")
# Kubernetes writes 1 among 250m, and 1Gi among 900Mi.
_ALSO = {
    "m": re.compile(r"\d{1,9}"),
    **dict.fromkeys(("Ki", "Mi", "Gi", "Ti"), re.compile(r"\d{1,12}[KMGT]i")),
}


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in _GAPS


def plain_number(cell: str, mark: str) -> str | None:
    """The number as Python spells it, if it is one when `mark` is the decimal mark."""
    text = normalize("NFKC", cell).strip().lower().replace("\N{MINUS SIGN}", "-")
    text = text.removesuffix("%").rstrip()
    if len(text) > 60 or not (_PLAIN[mark].fullmatch(text) or _GROUPED[mark].fullmatch(text)):
        return None
    return re.sub(rf"[^\de+{mark}-]", "", text).replace(",", ".")


def holds_numbers(cells: Cells) -> bool:
    """Whether most cells do. A column that is empty so far may yet."""
    filled = [cell for cell in cells[:: max(len(cells) // 20, 1)] if not is_gap(cell)]
    filled = filled or [cell for cell in cells if not is_gap(cell)]
    numbers = sum(bool(plain_number(cell, ".") or plain_number(cell, ",")) for cell in filled)
    return numbers * 2 >= len(filled)


def unit_in_cells(cells: Cells) -> str:
    """The usual unit, if most cells have one: 250m and 128Mi, as `kubectl top` prints them."""
    filled = [cell.strip() for cell in cells[:20] if not is_gap(cell)]
    units = Counter(match[1] for match in map(_WITH_UNIT.fullmatch, filled) if match)
    return units.most_common(1)[0][0] if units.total() * 2 > len(filled) else ""


def without_unit(cell: str, unit: str) -> str:
    """A number in any other unit must not pass for one in this."""
    cell = cell.strip()
    if cell.endswith(unit):
        return cell.removesuffix(unit)
    if (other := _ALSO.get(unit)) and other.fullmatch(cell):
        millionths = (amount(cell) or 0) / (amount(f"1{unit}") or 1) * 1e6
        return f"{millionths:.0f}e-6"  # which needs no decimal mark
    return cell if cell == "0" or is_gap(cell) else "?"


def decimal_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """Raises BadInput for a number such as 1,234 if no other in the file says what it means."""
    sample = [sheet.sample[column] for column in columns]
    text = "".join(chain.from_iterable(sample))
    # Where fields are separated by semicolons, 1.234 is often a thousand and more.
    if "," not in text and sheet.separator != ";":
        return "."
    everything = (chunk.columns[column] for chunk in sheet.chunks() for column in columns)
    doubtful = None
    for group in chain([sample], ([cells] for cells in everything)):
        votes = {".": 0, ",": 0}
        for cell, marks in _readings(chain.from_iterable(group)):
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and ("," in cell or sheet.separator == ";"):
                doubtful = doubtful or cell
        if any(votes.values()):
            return max(votes, key=votes.__getitem__)
    if doubtful:
        raise BadInput(
            f"has the number {quoted(doubtful)}, which may hold a decimal mark or a thousands "
            "separator; save it with commas between fields, decimal points and no grouping"
        )
    return "."


def _readings(cells: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    for cell in cells:
        if "." in cell or "," in cell:
            number = cell[: match.start(1)] if (match := _WITH_UNIT.fullmatch(cell)) else cell
            yield cell, [mark for mark in ".," if plain_number(number, mark)]


def floats(cells: Cells, mark: str) -> tuple[NDArray[np.float64], list[int]]:
    """The values, not finite for gaps, and the positions of the cells that are not numbers."""
    if mark == ".":
        try:
            return np.array([float(cell or "nan") for cell in cells], np.float64), []
        except ValueError:
            pass
    values, bad = np.full(len(cells), nan), []
    for row, cell in enumerate(cells):
        if number := plain_number(cell, mark):
            values[row] = float(number)
        elif not is_gap(cell) and cell.strip(" +-").lower() not in ("inf", "infinity"):
            bad.append(row)
    return values, bad
