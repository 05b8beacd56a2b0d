"""The actions that the runbook files in a folder declare."""

import logging
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rootward.adapters.runbook_calls import check, perform
from rootward.errors import BadInput, NotDone, OutcomeUnknown, Unavailable
from rootward.events.actions import RunAction, RunbookOffer
from rootward.events.runbooks import Prepared
from rootward.formats.runbooks.calls import checked, filled, offer_of, values_in
from rootward.formats.runbooks.model import Definition
from rootward.formats.runbooks.reader import read_actions

log = logging.getLogger(__name__)

_MOST_BYTES = 1_000_000  # of a file


class _Declared(NamedTuple):
    file: Path
    definition: Definition
    offer: RunbookOffer


class RunbookActions:
    """Every call looks at the folder again, so an edit counts at once."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder.expanduser().absolute()
        self._reported: list[str] = []

    def offers(self) -> list[RunbookOffer]:
        """Never raises. Why an action is left out is logged, once."""
        offers, problems = self.survey()
        for problem in problems:
            if problem not in self._reported:
                log.warning("runbook actions are left out: %s", problem)
        self._reported = problems
        return offers

    def survey(self) -> tuple[list[RunbookOffer], list[str]]:
        """The offers, and what is wrong with the files that make none."""
        actions, problems = self._read()
        return [one.offer for one in actions.values()], problems

    def prepare(self, action: RunAction) -> Prepared:
        """Makes the action's read, and changes nothing. Raises BadInput or Unavailable."""
        called = f"the runbook action {action.name}"
        actions, problems = self._read()
        if (declared := actions.get(action.name)) is None:
            raise BadInput("; ".join([f"{called} is not declared in repair.actions", *problems]))
        if declared.offer.digest != action.digest:
            raise BadInput(f"{called} has been edited since the repair was planned")
        try:
            return _prepared(declared, action)
        except (BadInput, Unavailable) as error:
            raise type(error)(f"{called}: {error}") from None

    @staticmethod
    def do(prepared: Prepared) -> None:
        """Blocks until its timeout at most. Raises NotDone or OutcomeUnknown."""
        perform(prepared.do)

    @staticmethod
    def undo(prepared: Prepared) -> None:
        """Like `do`. It needs no file."""
        if prepared.undo is None:
            raise NotDone(f"the runbook action {prepared.name} has no undo")
        perform(prepared.undo)

    def _read(self) -> tuple[dict[str, _Declared], list[str]]:
        if self._folder is None:
            return {}, []
        try:
            # Hidden files are editors' locks, and a mounted ConfigMap's second copies.
            files = sorted(one for one in self._folder.iterdir() if not one.name.startswith("."))
        except OSError as error:
            return {}, [f"cannot read {self._folder}: {error.strerror}; check repair.actions"]
        named, problems = defaultdict[str, list[_Declared]](list), []
        for file in files:
            try:
                for one in _declared_in(file):
                    named[one.definition.name].append(one)
            except BadInput as error:
                problems.append(str(error))
        for name, (first, *others) in named.items():
            if others:
                places = " and ".join(one.file.name for one in (first, *others))
                problems.append(f"the action {name!r} is declared in {places}; rename one")
        return {name: found[0] for name, found in named.items() if len(found) == 1}, problems


def _declared_in(file: Path) -> list[_Declared]:
    if file.suffix.lower() != ".toml":
        return []
    try:
        if not file.is_file() or file.stat().st_size > _MOST_BYTES:
            raise BadInput(f"{file.name} is not a file of at most {_MOST_BYTES} bytes")
        return _parsed(file, file.read_bytes())
    except OSError as error:
        raise BadInput(f"cannot read {file.name}: {error.strerror}") from None


@lru_cache(maxsize=256)
def _parsed(file: Path, content: bytes) -> list[_Declared]:
    declared = []
    for definition in read_actions(file.name, content):
        try:
            declared.append(_Declared(file, definition, offer_of(definition)))
        except BadInput as error:
            raise BadInput(f"{file.name}: action {definition.name!r}: {error}") from None
    return declared


def _prepared(declared: _Declared, action: RunAction) -> Prepared:
    definition, folder = declared.definition, str(declared.file.parent)
    values = checked(definition, action.parameters)
    do, found = filled(definition.do, values, folder), {}
    if read := definition.read:
        try:
            found = values_in(perform(filled(read, values, folder)), read)
        except (NotDone, OutcomeUnknown) as error:
            raise Unavailable(f"its read failed: {error}") from None
    undo = filled(definition.undo, values | found, folder) if definition.undo else None
    try:
        for call in filter(None, (do, undo)):  # better now than when the undo is needed
            check(call)
    except NotDone as error:
        raise BadInput(str(error)) from None
    return Prepared(
        name=definition.name,
        digest=action.digest,
        title=definition.title,
        do=do,
        undo=undo,
        idempotent=definition.idempotent,
        namespace=definition.namespace,
        parameters=values,
    )
