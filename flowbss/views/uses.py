"""The two ways in which a page costs a graph: for clips, and as it streams."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..cost.estimate import CostModel, Estimate
from ..formula import Symbol
from ..graph.check import check
from ..graph.costing import estimate, untimed
from ..graph.found import Found
from ..graph.pipeline import INPUT, Pipeline
from ..graph.plan import input_shape, lasting
from ..graph.read import override
from ..shapes import Shape
from ..stream.streamed import block_shape, running_estimate, stream_estimate, streamed
from .sliders import Settings, keys_of, parameters, symbolic


@dataclass(frozen=True)
class Use:
    """A graph as it is `written`, on a stream or on clips. For clips, it may have the sizes that a run `found`."""

    written: Pipeline
    stream: bool = False
    found: Found = field(default_factory=dict)

    @cached_property
    def running(self) -> Pipeline:
        return streamed(self.written) if self.stream else self.written

    @cached_property
    def cost(self) -> Estimate:
        return running_estimate(self.running) if self.stream else estimate(self.running, real=self.found)

    @cached_property
    def symbolic(self) -> Pipeline:
        """The running graph, with a symbol for every number that can be one."""
        return symbolic(self.running, parameters(self.running, [self.cost]))

    @cached_property
    def keys(self) -> dict[tuple[int, str], str]:
        return keys_of(self.symbolic)

    def source(self, running: Pipeline) -> Shape | None:
        return block_shape(running) if self.stream else None

    def formulas(self, model: CostModel) -> Estimate:
        """Load and memory are always planned for the period, which a slider may make shorter than the block."""
        if self.stream:
            return running_estimate(self.symbolic, model)
        block = estimate(self.symbolic, model, real=self.found)
        found = self.found if block.period.value == block.seconds else untimed(self.found)
        source = lasting(input_shape(self.symbolic), block.period)
        steady = estimate(self.symbolic, model, source=source, real=found)
        nodes = tuple(replace(b, block=a.block) for a, b in zip(block.nodes, steady.nodes, strict=True))
        return replace(steady, nodes=nodes, seconds=block.seconds, period=block.period)

    def typed(self, key: str, symbol: Symbol) -> str:
        """What `--set` calls this parameter of the running graph, or "" if no setting moves it."""
        id, _, parameter = key.rpartition(".")
        if self.stream and parameter in (self.written.stream.nodes.get(id) or ()):
            return ""
        if id in (INPUT.node, *self.written.steps):
            return key
        return "stream.window" if symbol.name == "T" else ""

    def accepts(self, settings: Settings, typed: Mapping[str, str]) -> bool:
        """A stream's graph must hold both as it is written and as it runs."""
        written = {typed[key]: value for key, value in settings.items()}
        if check(override(self.written.document, written)).problems:
            return False
        return not (self.stream and check(override(self.running.document, settings)).problems)

    def cost_with(self, typed: Settings, model: CostModel) -> Estimate:
        """What `flowbss cost` gives with these settings."""
        graph = check(override(self.written.document, typed))
        return stream_estimate(graph, model) if self.stream else estimate(graph, model, real=self.found)
