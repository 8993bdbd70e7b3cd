"""What a graph written for clips needs in order to relearn, as settings that anyone could have written.

- Learning cannot hold a stream whole, so it reads a `store` in its place, behind a VAD (`gate`).
- Each pass numbers the talkers anew, so a `tracker` stands before whatever uses the separator: a frame node,
  or if none takes one, the node that makes a frame node's filters from it.
- Live, the store is the excerpt. If bins are selected from the covariance and nothing needs the others, the
  covariance runs, and only the selected bins are stored.
"""

from typing import Any

import flowbss as fb

from ..statistics.covariance import SpatialCovariance
from .excerpt import Excerpt

Wire = tuple[str, str]  # a node and one of its outputs


def wire_memory(graph: Any, relearning: fb.Relearning) -> dict[str, Any]:
    """`graph` is as `Graph.to_networkx` gives it."""
    block, window, forgetting, outputs, live = relearning
    nodes: dict[str, Any] = {}
    edges = list(graph.edges(keys=True, data=True))

    def add(name: str, spec: dict[str, Any]) -> str:
        nodes[id := unused_id(name, graph, nodes)] = spec
        return id

    def readers(wire: Wire, whole: bool = False) -> list[tuple[str, str]]:
        return [(to, port) for by, to, port, e in edges if (by, e["output"]) == wire and e["whole"] >= whole]

    def rewire(ports: list[tuple[str, str]], source: str) -> None:
        for id, port in ports:
            nodes.setdefault(id, {}).setdefault("in", {})[port] = source

    stores = {}
    for tap, kind in {(by, e["output"]): e["kind"] for by, _, _, e in edges if e["whole"]}.items():
        if not issubclass(kind, fb.Spectra):
            raise fb.FlowbssError(f"it learns from {tap[0]}, which gives no spectra.", "Put an STFT between.")
        ports, sound = readers(tap, whole=True), {"spectra": ".".join(tap)}
        sound["worth"] = add("gate", {"type": "gate", "in": dict(sound)})
        first = [id for id, _ in ports]
        for id in [id for id in first if live and isinstance(graph.nodes[id]["node"], Excerpt)]:
            ports, nodes[id] = [each for each in ports if each[0] != id] + readers((id, "spectra")), None
        spec: dict[str, Any] = {"seconds": window, "block": block, "talkers": outputs, "in": dict(sound)}
        store = add("store", spec)
        if live and (found := _selecting(graph, {id for id, _ in ports})):
            covariance, selector = found
            nodes[covariance] = {"type": "covariance.running", "forgetting": forgetting, "in": sound}
            ports = [each for each in ports if each[0] != covariance]
            rewire([(to, port) for _, to, port in graph.out_edges(selector, keys=True)], f"{store}.selection")
            spec |= {"type": "store.selected", "in": sound | {"selection": selector}}
        else:
            spec |= {"type": "store", "forgetting": forgetting}
        rewire(ports, store)
        stores[store] = first

    networkx = fb.library("networkx")
    flowing = {id for id, learns in graph.nodes(data="learns") if not learns}
    read = [(by, to, e) for by, to, _, e in edges if issubclass(e["kind"], fb.Separator)]
    applied = [(by, e) for by, to, e in read if to in flowing] or [
        (by, e) for by, to, e in read if flowing.intersection(graph.successors(to))
    ]
    for separator in dict.fromkeys((by, e["output"]) for by, e in applied):
        behind = {separator[0], *networkx.ancestors(graph, separator[0])}
        for store in [store for store, first in stores.items() if behind.intersection(first)][-1:]:
            steady = nodes[store]["type"] != "store"
            spec = {"type": "tracker", "talkers": outputs, "live": live, "steady": steady}
            tracker = add("tracker", spec | {"in": {"separator": ".".join(separator), "spectra": store}})
            rewire(readers(separator), tracker)
            rewire([(tracker, "last")], f"previous {tracker}.separator")
            rewire([(store, "labels")], f"previous {tracker}.labels")
    if stores and not applied:
        fix = "Let `apply`, or a frame node of your own, take one."
        raise fb.FlowbssError("it learns no separator.", fix)
    return nodes


def unused_id(name: str, graph: Any, added: dict[str, Any]) -> str:
    id, number = name, 1
    while id in graph or id in added:
        id = f"{name}_{(number := number + 1)}"
    return id


def _selecting(graph: Any, readers: set[str]) -> tuple[str, str] | None:
    """A covariance and its selector, if all other readers of the stored frames take that selection."""
    for covariance in readers:
        users = list(graph.successors(covariance))
        if type(graph.nodes[covariance]["node"]) is SpatialCovariance and len(users) == 1:
            selects = list(graph.nodes[users[0]]["node"].outputs().values()) == [fb.Selection]
            alone = graph.in_degree(covariance) == graph.in_degree(users[0]) == 1
            if selects and alone and readers - {covariance} <= set(graph.successors(users[0])):
                return covariance, users[0]
    return None
