"""Tables of metrics: a column for each metric, or for each series, or one for all values."""

import re
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rootward.errors import BadInput
from rootward.events.table import columns_of
from rootward.events.telemetry import MetricKind, Metrics
from rootward.formats.names import workload_of
from rootward.formats.tables.clocks import Clock
from rootward.formats.tables.header import Role
from rootward.formats.tables.identity import NAMING_ROLES, named_after, origin, texts
from rootward.formats.tables.numbers import (
    decimal_mark,
    floats,
    holds_numbers,
    is_gap,
    unit_in_cells,
    without_unit,
)
from rootward.formats.tables.series_names import split_names
from rootward.formats.tables.sheet import Cells, Chunk, Sheet
from rootward.formats.text import quoted

_BRACKETED = re.compile(r"[(\[]([^()\[\]]{1,20})[)\]]$")


class _Series(NamedTuple):
    """What a column's header says about its values. What is empty comes from the row."""

    name: str
    unit: str
    service: str = ""
    instance: str = ""


def _unit(name: str) -> str:
    match = _BRACKETED.search(name)
    return match[1].strip() if match else ""


def _series(entity: str, name: str) -> _Series:
    workload = workload_of(entity)
    # Without a pod column, worker-1 is as likely a machine as a StatefulSet's pod.
    if workload == entity or entity[len(workload) + 1 :].isdigit():
        return _Series(name, _unit(name), entity)
    return _Series(name, _unit(name), workload, entity)


def _points(
    rows: Metrics, series: list[_Series], row_of: NDArray[np.intp], series_of: NDArray[np.intp]
) -> Metrics:
    """Joins what rows and headers say by positions in one dictionary, with no loop over points."""
    by_field = dict(zip(_Series._fields, zip(*series, strict=True), strict=True))
    both = Metrics.concat([rows, Metrics.from_columns(len(series), **by_field)])
    columns = {name: getattr(both, name)[row_of] for name in columns_of(Metrics)}
    for name in _Series._fields:
        from_header = getattr(both, name)[len(rows) + series_of]
        columns[name] = np.where(from_header, from_header, columns[name])
    return Metrics(both.strings, **columns)


class MetricTable:
    read_as = "CSV metrics"
    notes: tuple[str, ...] = ()

    def __init__(self, sheet: Sheet, times: list[int], zone: tzinfo) -> None:
        self._header = header = sheet.header
        self._service = named_after(sheet.name)
        for column in header.all(Role.SERVICE):  # "workload" may as well be requests a second
            if any(sheet.sample[column]) and holds_numbers(sheet.sample[column]):
                header.forget(column)
        self._name = header.first(Role.METRIC, Role.NAME) if header.has(Role.VALUE) else None
        self._entity = None
        if self._name is None and not header.has(*NAMING_ROLES):
            self._entity = header.first(Role.NAME)
        taken = {*times, self._name, self._entity}
        taken.update(header.all(*NAMING_ROLES, Role.NAMESPACE, Role.UNIT, Role.IGNORED))
        taken.update(header.all(Role.START, Role.END))
        rest = [column for column in range(len(header.names)) if column not in taken]
        self._units = {at: unit for at in rest if (unit := unit_in_cells(sheet.sample[at]))}
        if self._name is None:
            named = [*header.all(Role.VALUE), *self._units]
            self._values = [at for at in rest if at in named or holds_numbers(sheet.sample[at])]
        else:
            self._values = header.all(Role.VALUE)[:1]
        if not self._values:
            raise BadInput(
                "has a time column, but no column of numbers for metrics, "
                "no message column for logs, and no trace_id and span_id for spans"
            )
        self._labels = sorted(set(rest) - set(self._values), key=header.names.__getitem__)
        self._clock = Clock(sheet, times, zone)
        self._mark = decimal_mark(sheet, self._values)
        names = [header.names[column] for column in self._values]
        if self._name is not None:
            self._series = [_Series("", "")]
        elif header.has(*NAMING_ROLES) or self._entity is not None:
            self._series = [_Series(name, _unit(name)) for name in names]
        else:
            # Capitals throughout are the export's doing, and would match no other file's names.
            as_meant = str.lower if "".join(header.names).isupper() else str
            self._series = [_series(as_meant(entity), name) for entity, name in split_names(names)]
        self._series = [
            series._replace(unit=self._units.get(column, series.unit))
            for series, column in zip(self._series, self._values, strict=True)
        ]

    def read(self, chunk: Chunk) -> Metrics:
        rows = self._rows(chunk)
        usable = chunk.accepted()
        values = np.empty((len(chunk), len(self._values)))
        for at, column in enumerate(self._values):
            cells, unit = chunk.columns[column], self._units.get(column)
            numbers = [without_unit(cell, unit) for cell in cells] if unit else cells
            values[:, at], bad = floats(numbers, self._mark)
            for row in bad:  # reported, though the row's other values are kept
                cell = f"{self._header.names[column]} {quoted(cells[row])}"
                chunk.reject(row, f"{cell} is not a number{f' in {unit}' if unit else ''}")
        row_of, series_of = np.nonzero(np.isfinite(values) & usable[:, None])
        points = _points(rows, self._series, row_of, series_of)
        totals = points.map_text(points.name, lambda name: name.endswith("_total"))
        kinds = np.where(totals, MetricKind.COUNTER, MetricKind.GAUGE).astype(np.uint8)
        return replace(points, value=values[row_of, series_of], kind=kinds)

    def _rows(self, chunk: Chunk) -> Metrics:
        """What each row says about all the points in it."""
        times = self._clock.read(chunk)
        whose = origin(self._header, chunk, self._service)
        if self._entity is not None:
            whose["service"] = [name or self._service for name in texts(chunk, self._entity)]
        names, units = texts(chunk, self._name), texts(chunk, self._header.first(Role.UNIT))
        for row, name in enumerate(names):
            if not name:
                chunk.reject(row, "has no metric name")
        return Metrics.from_columns(
            len(chunk),
            time_ns=times,
            name=names,
            unit=units or list(map(_unit, names)) or "",
            labels=self._label_texts(chunk),
            **whose,
        )

    def _label_texts(self, chunk: Chunk) -> Cells | str:
        keys = [self._header.names[column] for column in self._labels]
        return [
            ",".join(f"{k}={v.strip()}" for k, v in zip(keys, row, strict=True) if not is_gap(v))
            for row in zip(*(chunk.columns[column] for column in self._labels), strict=True)
        ] or ""
