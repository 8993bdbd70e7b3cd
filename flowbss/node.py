"""The base classes of nodes, and their ports."""

import builtins
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, get_args, get_origin, get_type_hints

from .documents import Model
from .errors import FlowbssError
from .formula import Formula, symbol
from .registry import register, registered
from .signals import Audio, Context, Signal


class ParameterError(FlowbssError):
    """Raised by `plan` when one parameter does not suit the input. The message points at its line."""

    def __init__(self, parameter: str, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.args, self.parameter = (parameter, message, fix), parameter


@dataclass(frozen=True)
class Port:
    """An input. In `Annotated[Demixing, Port(needs=("aligned",))]` it adds to what the kind says."""

    needs: tuple[str, ...] = ()  # facts that the value's shape must hold
    default: str | None = None  # where it is wired unless the graph says otherwise
    whitened: bool = True  # whether a subspace may stand in for the microphones' spectra
    same_stft: bool = True  # as the node's other inputs
    waits: bool = True  # if not, a frame node uses the latest value there, and so does not share its delay
    kind: type[Signal] = Signal
    optional: bool = False
    # Annotated `Callable[[], Kind]`, it takes a function that gives the value, which is computed only if that is
    # called. Annotated `Context`, it takes the facts of the sound that is wired there, and none of its samples.
    takes: Literal["value", "function", "context"] = "value"


class Node(Model):
    """One stage. Its fields are its parameters, and the annotations of `run` are its ports.

    `plan`, `cost`, `published` and `workspace` take the shapes of whichever ports they name. All but `plan`
    may also name `out`, the shape of the first output, and any other output.
    """

    type: ClassVar[str]  # its name in graph files
    equation: ClassVar[str] = ""  # in LaTeX
    on_device: ClassVar[bool] = True  # metrics and oracles stay outside a device's total
    needs_images: ClassVar[bool] = False
    causal: ClassVar[bool] = True  # if not, it must hear a recording to its end, and so cannot stream
    reports: ClassVar[bool] = False  # its output is for the user, and so needs no reader
    finishing: ClassVar[bool] = (
        False  # it works on a file's separated sound, afterwards, and no stream has it
    )
    passes_on: ClassVar[str] = ""  # a port: the first output is of whatever kind is wired there

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "type" in vars(cls):
            register(cls)

    def run(self, *args: Any, **ports: Any) -> Any:
        """The output value, or a NamedTuple of several."""
        raise NotImplementedError

    def plan(self, *args: Any, **shapes: Any) -> Any:
        """The output's shape, or a tuple of several. Raises FlowbssError if the inputs will not do."""
        raise NotImplementedError

    def cost(self, *args: Any, **shapes: Any) -> Any:
        """The `Ops` that `run` executes."""
        raise NotImplementedError

    def published(self, *args: Any, **shapes: Any) -> Any:
        """The dissertation's formulas before the factor 4, by stage name. None if it gives none."""
        return None

    def workspace(self, *args: Any, **shapes: Any) -> Any:
        """Real values held while it runs, besides its inputs and outputs."""
        return 0

    def period(self, *args: Any, **shapes: Any) -> Any:
        """Seconds, if it picks that much from the sound going by. A device then holds no more, and relearns as often."""
        return None

    def picture(self, *args: Any, **values: Any) -> Any:
        """Draw this run's output on a matplotlib `figure`, and return its caption.

        It may name `figure`, its ports, `out` and its outputs. None leaves the picture to the output's kind.
        """
        return None

    def finds(self) -> tuple[str, ...]:
        """Sizes of its outputs that depend on the data. `plan` gives them a planning value."""
        return ()

    def parameter(self, field: str, name: str, value: float | None = None) -> Formula:
        """A parameter as a symbol, so that formulas show it and can be evaluated for other values."""
        return symbol(
            name, field.replace("_", " "), getattr(self, field) if value is None else value, (self, field)
        )

    @classmethod
    def inputs(cls) -> Mapping[str, Port]:
        return _ports(cls)[0]

    @classmethod
    def outputs(cls) -> Mapping[str, builtins.type[Signal]]:
        return _ports(cls)[1]

    @classmethod
    def summary(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())


class FrameNode(Node):
    """A stage that sound flows through in chunks. It has `step` in place of `run`; a clip is one chunk.

    The last chunk is marked (`audio.final`, `spectra.length`), and `step` then flushes what it holds.
    """

    def start(self) -> Any:
        """The state that `step` keeps between chunks."""
        return None

    def step(self, *args: Any, **ports: Any) -> Any:
        """`step(state, ports...)`: the next chunk of output. How the input is cut must not matter."""
        raise NotImplementedError

    def delay(self, *args: Any, **shapes: Any) -> Any:
        """The most samples by which the output lags."""
        return 0

    def run(self, **ports: Any) -> Any:
        return self.step(self.start(), **ports)


class Relearning(NamedTuple):
    """How a graph learns again and again, on a live stream or in the blocks of a long file."""

    block: float  # seconds from one pass to the next
    window: float  # seconds of speech that a pass learns from
    forgetting: float  # the weight that the past keeps after a second
    outputs: int
    live: bool


class StateNode(Node):
    """A learning node that keeps state between passes. It has `learn` in place of `run`, and may `fold`.

    Its ports are those of both methods. Its `workspace` is its state, which stays in memory, and so do the
    outputs of a node that folds. Its `cost` covers the folding of its planned input, and one pass.
    """

    hears: ClassVar[bool] = True  # if not, `fold` needs no sound, and may get just one empty, final chunk

    def start(self) -> Any:
        """The state that it keeps."""
        return None

    def fold(self, *args: Any, **ports: Any) -> Any:
        """`fold(state, ports...)`: take in the next chunk of sound, so that none need be held."""

    def learn(self, *args: Any, **ports: Any) -> Any:
        """`learn(state, ports...)`: the output of this pass. With None, what follows keeps its last result."""
        raise NotImplementedError

    def run(self, **ports: Any) -> Any:
        call(self.fold, ports, state := self.start())
        return call(self.learn, ports, state)

    @classmethod
    def folded(cls) -> frozenset[str]:
        return frozenset(cls.inputs()) & _argument_names(cls.fold)

    @classmethod
    def install(cls, graph: Any, relearning: Relearning) -> dict[str, Any]:
        """As a `stream.memory`: the changes to the `nodes` of a networkx graph that let it relearn."""
        raise FlowbssError(
            f"{cls.type} does not say how to wire it into a graph.", "Give it an `install` method."
        )


def node_types() -> dict[str, type[Node]]:
    """Every known node class, by type name."""
    return registered()


def call(method: Callable[..., Any], available: Mapping[str, Any], *state: Any) -> Any:
    """Call a node's method with those of the available arguments that it names."""
    return method(*state, **named(method, available))


def named(method: Callable[..., Any], available: Mapping[str, Any]) -> dict[str, Any]:
    wanted = _argument_names(getattr(method, "__func__", method))
    return {name: value for name, value in available.items() if name in wanted}


@cache
def _argument_names(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


@cache
def _ports(node: type[Node]) -> tuple[dict[str, Port], dict[str, type[Signal]]]:
    names = (
        ("step",)
        if issubclass(node, FrameNode)
        else ("fold", "learn")
        if issubclass(node, StateNode)
        else ("run",)
    )
    methods = [getattr(node, name) for name in names if getattr(node, name) is not StateNode.fold]
    hints = {k: v for each in methods for k, v in get_type_hints(each, include_extras=True).items()}
    skipped = 1 if names == ("run",) else 2  # self, and the state
    arguments = [a for each in methods for a in list(inspect.signature(each).parameters.values())[skipped:]]

    def kind_of(name: str, hint: Any) -> type[Signal]:
        for member in get_args(hint) or (hint,):
            if get_origin(member):
                return kind_of(name, member)
            if isinstance(member, type) and issubclass(member, Signal):
                return member
        fix = "Annotate it with a kind of signal, such as flowbss.Spectra."
        raise FlowbssError(f"{node.type}: `{name}` of {' or '.join(names)} is not a port.", fix)

    inputs = {}
    for argument in arguments:
        hint = hints.get(argument.name)
        if hint is Context:
            inputs[argument.name] = Port(default="input", kind=Audio, takes="context")
            continue
        extra = next((note for note in get_args(hint) if isinstance(note, Port)), Port())
        extra = extra if get_origin(hint) is Annotated else Port()
        kind = kind_of(argument.name, hint)
        extra = replace(extra, takes="function") if get_origin(hint) is Callable else extra
        inputs[argument.name] = replace(extra, kind=kind, optional=argument.default is None)
    result = next(iter(get_args(hints.get("return"))), hints.get("return"))  # it may also be None
    if hasattr(result, "_fields"):
        return inputs, {name: kind_of(name, hint) for name, hint in get_type_hints(result).items()}
    return inputs, {kind_of("return", result).kind(): kind_of("return", result)}
