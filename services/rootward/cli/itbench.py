"""Writes the file of `analyze --itbench`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rootward.analysis.cluster.picture import Picture
from rootward.analysis.cluster.view import Cluster
from rootward.cli.outputs import require_a_place_for
from rootward.cli.text import notice
from rootward.errors import BadInput
from rootward.events.alerts import Alert
from rootward.events.cluster import ClusterUpdate
from rootward.events.incidents import Incident
from rootward.formats.itbench import agent_output
from rootward.settings.cluster import KubernetesSettings

_REMEDY = "give --itbench a file such as agent_output.json"


class ItBenchFile:
    """Make it before the analysis, which may be long: it refuses a path that will not do."""

    def __init__(self, path: Path, settings: KubernetesSettings) -> None:
        require_a_place_for(path, _REMEDY)
        if _holds_something_else(path):
            raise BadInput(f"--itbench would overwrite {path}; {_REMEDY}")
        self._path, self._settings = path, settings
        self._alerts: list[Alert] = []
        self._picture = Picture(0, [])

    def noting(self, events: Iterable[object]) -> Iterator[object]:
        """Incidents do not tell of other alerts, nor of which kind a service's workload is."""
        for event in events:
            if isinstance(event, Alert):
                self._alerts.append(event)
            elif isinstance(event, ClusterUpdate):
                self._picture = Picture(event.time_ns, event.objects, event.declared)
            yield event

    def write(self, incidents: Sequence[Incident]) -> None:
        apps = Cluster(self._picture, self._settings).apps
        text = json.dumps(agent_output(incidents, self._alerts, apps), indent=2)
        try:
            self._path.write_text(f"{text}\n")
        except OSError as error:
            raise BadInput(f"cannot write {self._path}: {error.strerror}; {_REMEDY}") from error
        notice(f"Wrote {self._path}")


def _holds_something_else(path: Path) -> bool:
    """As when the FILE was forgotten, and the first input took its place."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = b"".join(file.read(100).split())
    except OSError:
        return True
    return bool(head) and not head.startswith(b'{"entities":')
