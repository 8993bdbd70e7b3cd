"""Which bundled graph streams, exports to C and fits which bundled profile, found by trying each."""

from collections.abc import Callable

from .. import documents
from ..errors import FlowbssError
from ..export import translate
from ..graph.probe import nominal_context
from ..views.table import Table
from ..views.units import duration
from .graph import Graph, load

PAGE = """# What streams, exports and fits

Made by `flowbss explain graphs > docs/capabilities.md`, which tries every [bundled graph](graphs.md#bundled-graphs).
Each is taken with the microphones and the sample rate that its file states. For others, ask the commands below with
`--set input.microphones=4` or `--set input.sample_rate=16000`.

## Streaming and C

The delay is that of [`flowbss stream`](streaming.md), without the computing time. A graph exports if
[`flowbss export`](export.md) can translate all its nodes. If it cannot, that command names the node and the line.

{abilities}
## Processors

A graph fits a [profile](profiles.md#bundled-profiles) if its predicted load is at most 1 and its peak memory is within the
profile's, external memory included. `flowbss cost GRAPH --profile NAME` gives the figures for clips, and with `--stream` for
a live stream. A cell says which of the two fit, and is empty if neither does.
These are [predictions](costs.md#from-operations-to-a-device): to run on
a microcontroller, a graph must also export.

{fits}"""
FITS = {(True, True): "both", (True, False): "clips", (False, True): "stream", (False, False): ""}


def capabilities() -> str:
    """The page, in Markdown."""
    profiles = list(documents.bundled("profiles"))
    abilities, fits = [], []
    for name in sorted(documents.bundled("graphs")):
        graph = load(name)
        if not graph.cost().device:  # it only finishes the files of other graphs
            continue
        streams, source = _works(graph.streamed), nominal_context(graph.pipeline)
        delay = duration(graph.cost(stream=True).delay.value) if streams else "does not stream"
        exports = "yes" if _exports(graph) else "no"
        abilities.append([name, str(source.microphones), f"{source.rate / 1000:g} kHz", delay, exports])
        cells = [
            FITS[graph.cost(profile).fits, streams and graph.cost(profile, stream=True).fits]
            for profile in profiles
        ]
        fits.append([name, *cells])
    header = ["Graph", "Microphones", "Sample rate", "Delay on a stream", "Exports to C"]
    return PAGE.format(
        abilities=Table("", header, abilities, "lrrrl").markdown(),
        fits=Table("", ["Graph", *profiles], fits).markdown(),
    )


def _exports(graph: Graph) -> bool:
    return _works(lambda: translate(graph.pipeline))


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except FlowbssError:
        return False
    return True
