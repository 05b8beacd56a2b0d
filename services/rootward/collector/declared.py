"""The folder of manifests that says what the cluster should hold."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from rootward.collector.scopes import fitted
from rootward.errors import BadInput, RootwardError
from rootward.events.objects import AnyObject
from rootward.formats.cluster.manifests import declared_in
from rootward.settings.cluster import KubernetesSettings

log = logging.getLogger(__name__)

_EVERY_S = 3


def declared_at(
    path: Path, watched: Sequence[str], own_namespace: str
) -> tuple[list[AnyObject], list[str]]:
    """The objects in the watched namespaces, and what could not be read.

    One that names no namespace is in the only watched one, else in `own_namespace`.
    """
    objects, problems = declared_in(path, watched[0] if len(set(watched)) == 1 else own_namespace)
    wanted = (one for one in objects if not watched or one.ref.namespace in ("", *watched))
    return list(map(fitted, wanted)), problems


class Manifests:
    def __init__(self, settings: KubernetesSettings, own_namespace: str) -> None:
        self._folder, self._watched = settings.manifests, settings.namespaces
        self._own_namespace = own_namespace
        self._seen: set[tuple[object, ...]] | None = None

    def changed(self) -> list[AnyObject] | None:
        """All that they declare, unless no file has changed since. Raises BadInput."""
        if self._folder is None or (files := _files_in(self._folder)) == self._seen:
            return None
        self._seen = files
        if not self._folder.is_dir():
            raise BadInput(f"kubernetes.manifests: {self._folder} is not a folder")
        objects, problems = declared_at(self._folder, self._watched, self._own_namespace)
        for problem in problems:
            log.warning("kubernetes.manifests: %s", problem)
        return objects

    def run(self, declare: Callable[[list[AnyObject]], None], stopping: threading.Event) -> None:
        while not stopping.wait(_EVERY_S):
            try:
                if (objects := self.changed()) is not None:
                    declare(objects)
            except RootwardError as error:
                log.warning("%s (keeping the manifests as they were)", error)


def _files_in(folder: Path) -> set[tuple[object, ...]]:
    """Through links to files, which is how a mounted ConfigMap changes."""
    files: set[tuple[object, ...]] = set()
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            with suppress(OSError):
                about = Path(parent, name).stat()
                files.add((parent, name, about.st_ino, about.st_size, about.st_ctime_ns))
    return files
