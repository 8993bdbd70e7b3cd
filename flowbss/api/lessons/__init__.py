"""The lessons: linked pages, each of which runs a graph with one line changed."""

from pathlib import Path

from ...graph.run import Progress


def lessons(folder: str | Path, force: bool = False, progress: Progress | None = None) -> Path:
    """Write the pages, and the graphs and scenes of their exercises. Gives the path of `index.html`."""
    from .pages import write_pages  # and with it matplotlib

    write_pages(Path(folder), force, progress or (lambda what, done: None))
    return Path(folder, "index.html")
