"""A folder of manifests as the objects that it declares."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from rootward.errors import BadInput
from rootward.events.objects import AnyObject, Ref
from rootward.formats import archives
from rootward.formats.cluster.documents import in_namespace, looks_like_objects, sightings
from rootward.formats.cluster.objects import typed
from rootward.formats.cluster.sighting import Sighting
from rootward.formats.decoded import Rejection
from rootward.formats.text import TextFile, whole_text


def declared_in(folder: Path, namespace: str = "default") -> tuple[list[AnyObject], list[str]]:
    """The objects, and a sentence for each file or document that could not be read.

    Manifests that name no namespace are in `namespace`. An object that was exported from a cluster
    counts too, since it was put here. Files that are no manifests are passed over.
    """
    objects: dict[Ref, AnyObject] = {}
    problems: list[str] = []
    try:
        for member in archives.members([folder]):
            if isinstance(member, archives.Unreadable):
                problems.append(f"{member.name} {member.reason}")
                continue
            for piece in _read(member):
                if isinstance(piece, str):
                    problems.append(f"{member.name} {piece}")
                else:
                    written = (typed(in_namespace(one, namespace)) for one in piece.declared)
                    objects |= {one.ref: one for one in (*piece.observed, *written) if one}
    except BadInput as error:
        problems.append(str(error))
    return list(objects.values()), problems


def _read(member: archives.Member) -> Iterator[Sighting | str]:
    try:
        with closing(TextFile(member.name, member.data)) as file:
            if looks_like_objects(file.head):
                for one in sightings(whole_text(file)):
                    yield f"{one.where}: {one.reason}" if isinstance(one, Rejection) else one
    except BadInput as error:
        yield str(error)
    except OSError as error:
        yield f"cannot be read: {error.strerror or error}"
    if member.damage:
        yield member.damage
