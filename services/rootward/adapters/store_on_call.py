"""Graphs and silences, as every store keeps them."""

from rootward.adapters.store import MAX_LIMIT
from rootward.adapters.store_shelved import Shelved
from rootward.adapters.store_shelves import Order, Query, Shelf
from rootward.events.figures import ServiceGraph
from rootward.events.silences import Silence


class ShelvedOnCall(Shelved):
    """Store documents these methods."""

    def put_graph(self, graph: ServiceGraph) -> None:
        shelf = Shelf.SURROUNDINGS if graph.incident_id else Shelf.GRAPHS
        id = graph.incident_id or graph.stream
        self._put(shelf, id, graph, graph.incident_id, graph.time_ns, revision=graph.revision)

    def graph(self, stream: str) -> ServiceGraph | None:
        found: ServiceGraph | None = self._get(Shelf.GRAPHS, stream)
        return found

    def graph_around(self, incident_id: str) -> ServiceGraph | None:
        found: ServiceGraph | None = self._get(Shelf.SURROUNDINGS, incident_id)
        return found

    def put_silence(self, silence: Silence) -> None:
        self._put(
            Shelf.SILENCES,
            silence.id,
            silence,
            silence.service,
            silence.since_ns,
            revision=silence.time_ns,
            last_ns=silence.until_ns,
        )

    def silence(self, id: str) -> Silence | None:
        found: Silence | None = self._get(Shelf.SILENCES, id)
        return found

    def silences(self, time_ns: int) -> list[Silence]:
        query = Query.of(Shelf.SILENCES).since(last_ns=time_ns + 1)
        return self._find(query, Order.NEWEST, MAX_LIMIT)
