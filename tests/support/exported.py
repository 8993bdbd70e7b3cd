"""Building exported C, and replaying each of its nodes in Python on the inputs that it had there."""

import shutil
import subprocess
from collections import defaultdict
from functools import partial

import numpy as np
import pytest

from flowbss.export import scalars, translate
from flowbss.export.arrays import Array, everywhere
from flowbss.export.code import Block, writer
from flowbss.export.driver import Driver
from flowbss.export.values import Maybe, parts_of, rebuilt
from flowbss.graph.execute import Execution
from flowbss.graph.pipeline import INPUT
from flowbss.signals import Audio, Separator

STRICT = "-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wdouble-promotion -Werror -fno-math-errno"
SANITIZED = "-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
RECORDER = "#include <stdio.h>\nstatic inline void record(float x) { fwrite(&x, sizeof x, 1, stderr); }\n"


def built(program, folder, flags="-O1", compiler="cc", timeout=100):
    """A function from (sample, channel) to the process that ran it."""
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not on the PATH")
    for name, text in (program.files | {"recorder.h": RECORDER}).items():
        (folder / name).write_text(text, "utf-8")
    line = f"{compiler} {STRICT} {flags} -include recorder.h main.c separator.c fb_runtime.c -lm -o separate"
    made = subprocess.run(line.split(), cwd=folder, capture_output=True, text=True)
    assert not made.returncode, made.stderr[:3000]

    def run(mix):
        samples = np.ascontiguousarray(mix, np.float32).ravel().view(np.uint8).data
        done = subprocess.run(folder / "separate", input=samples, capture_output=True, timeout=timeout)
        assert not done.returncode, done.stderr[-3000:]
        return np.frombuffer(done.stdout, np.float32).reshape(-1, program.talkers), done.stderr

    return run


def record(value):
    """Write C that records every number of a value, after its sizes."""
    w = writer()
    if isinstance(value, Maybe):
        record(value.present)
        with w.inside(w.add(Block(f"if ({scalars.text(value.present)})"))):
            record(value.value)
    elif isinstance(value, Array):
        record(value.shape)
        with everywhere(value.shape) as index:
            record(value.at(index))
    elif isinstance(value, scalars.Scalar):
        for part in ("re", "im")[: 1 + (value.kind == "complex")]:
            w.emit(f"record({scalars.text(scalars.cast(scalars.part(value, part), 'float'))});", kept=True)
    else:
        for part in (parts_of(value) or {}).values():
            record(part)


class Tape:
    def __init__(self, data):
        self.data, self.at = np.frombuffer(data, np.float32), 0

    def read(self, form):
        """The value that `record` wrote for this form."""
        if isinstance(form, Maybe):
            return self.read(form.value) if self.read(form.present) else None
        if isinstance(form, Array | scalars.Scalar):
            shape = self.read(getattr(form, "shape", ()))
            start, self.at = self.at, self.at + int(np.prod(shape)) * (1 + (form.kind == "complex"))
            values = self.data[start : self.at].view(np.complex64 if form.kind == "complex" else np.float32)
            values = values.astype({"bool": bool, "int": np.intp}.get(form.kind, values.dtype)).reshape(shape)
            return values if shape else values.item()
        parts = parts_of(form)
        return rebuilt(form, {key: self.read(part) for key, part in parts.items()}) if parts else form


def adopted(ours, theirs, errors, name):
    """Python's value with C's numbers in it. The relative errors go to `errors`."""
    numbers = isinstance(ours, np.ndarray | float | int | np.number)
    if numbers or isinstance(theirs, np.ndarray):
        a, b = np.asarray(ours), np.asarray(theirs)
        assert a.shape == b.shape, (name, a.shape, b.shape)
        errors[name].append(np.linalg.norm(1.0 * a - b) / (np.linalg.norm(1.0 * a) + 1e-20))
        if not isinstance(ours, np.ndarray):
            return theirs if numbers else tuple(b.tolist())
        (copy := np.empty_like(ours))[...] = b
        return copy
    assert (ours is None) == (theirs is None), name
    if not (parts := parts_of(ours)) or name.endswith(("notes", "context")):
        return ours
    return rebuilt(
        ours, {k: adopted(part, parts_of(theirs)[k], errors, f"{name}.{k}") for k, part in parts.items()}
    )


def node_errors(graph, mix, folder):
    """The relative error of each array of each node's output, in every call."""
    calls, drivers, errors = [], [], defaultdict(list)

    class Recording(Driver):
        def call(self, step, method, ports, *state):
            drivers.append(self)
            calls.append((step, method, found := super().call(step, method, ports, *state)))
            writer().emit(f"record({len(calls) - 1}.0f);", kept=True)
            record(found)
            return found

    class Replay(Execution):
        def call(self, step, method, ports, *state, theirs=None):
            return adopted(super().call(step, method, ports, *state), theirs, errors, step.id)

    program = translate(graph.pipeline, Recording)
    tape, runner = Tape(built(program, folder, "-O0")(mix)[1]), drivers[0].runner
    run, hops = Replay(program.talkers, True), iter(np.split(mix, len(mix) // program.hop))
    values, call = run.trace.values, run.call

    def missing(step):
        return {port for port, wire in step.wires.items() if wire not in values}

    def optional(step):
        return {
            name
            for name, port in step.node.inputs().items()
            if port.optional or issubclass(port.kind, Separator)
        }

    while tape.at < len(tape.data):
        step, method, form = calls[tape.read(scalars.Scalar("", "int"))]
        run.call = partial(call, theirs=tape.read(form))
        if step is drivers[0].steps[0]:
            if (hop := next(hops, None)) is None:
                break
            values[INPUT] = Audio(
                runner.context, np.ascontiguousarray(hop.T, np.float32), (0, 1), final=False
            )
        for (
            idle
        ) in runner.steps:  # a frame node that waits for learning is passed by, and so is not on the tape
            if not idle.learns and idle.id != step.id and (absent := missing(idle)) - optional(idle):
                values |= run._flow(idle, idle.node, idle.gather(values), absent)
        ports = step.gather(values) | {port: values.get(wire) for port, wire in step.previous.items()}
        if not step.learns:
            values |= run._flow(step, step.node, ports, missing(step))
        elif method.__name__ == "fold":
            run.call(step, method, ports, run._state(step))
        else:
            values |= run._learn(step, ports)
    return errors
