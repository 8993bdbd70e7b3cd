"""Nodes whose output reaches nothing. They are no fault, since one may be kept for `--save` or for its picture."""

from ..signals import Audio, Scores, Spectra
from .pipeline import Pipeline, Step


def idle(pipeline: Pipeline) -> list[Step]:
    """The steps that lead neither to an output, nor to a score or another node that reports."""
    steps = pipeline.steps.values()
    scoring = [step.id for step in steps if any(issubclass(pipeline.kind(w), Scores) for w in step.outputs)]
    results = [wire.node for wire in (pipeline.output, *pipeline.outputs.values())]
    reporting = [step.id for step in steps if step.node.reports]
    used = {step.id for step in pipeline.ancestry([*results, *scoring, *reporting])}
    used |= {
        step.id for step in pipeline.whole_nests(pipeline.ancestry(pipeline.choices))
    }  # no run has the rest
    return [step for step in steps if step.id not in used]


def idle_notes(pipeline: Pipeline) -> list[str]:
    """What to tell the user of each."""
    unused = idle(pipeline)
    notes = []
    for step in unused:
        fix = f"remove it with --set {step.id}=null."
        port = _bypassing(pipeline, step, {each.id for each in unused})
        fix = (
            f"Use it with --set {port}={step.id}, or {fix}"
            if port
            else f"Unless you save it or want its picture, {fix}"
        )
        notes.append(
            f"{step.id} changes nothing: its output reaches neither the sound nor a score, yet it is run and costed. {fix}"
        )
    return notes


def _bypassing(pipeline: Pipeline, step: Step, unused: set[str]) -> str | None:
    """The setting that still reads this step's input, and could read its output instead."""
    gives = pipeline.kind(step.outputs[0])
    passed = [wire for port, wire in step.wires.items() if issubclass(gives, step.node.inputs()[port].kind)]
    if pipeline.output in passed:
        return "output"
    for other in pipeline.steps.values():
        for port, wire in other.wires.items():
            fits = wire in passed and issubclass(gives, other.node.inputs()[port].kind)
            in_time = not (step.learns and not other.learns and issubclass(gives, Audio | Spectra))
            if fits and in_time and other.id not in unused:
                return f"{other.id}.in.{port}"
    return None
