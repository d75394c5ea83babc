"""`--format`, `--out` and `--plot`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from replica_solver.cli._options import bundle, given, option
from replica_solver.core._errors import InputError

if TYPE_CHECKING:
    from replica_solver.core._result import Result

FORMATS = ("table", "csv", "json")
_NOT_TEXT = ("xlsx", "xls", "ods", "npy", "npz", "parquet", "pkl", "png", "pdf", "svg", "jpg")

text_options = bundle(
    option("--format", "FORMAT", "table, csv or json.  [default: by the extension of --out, else table]"),
    option("--out", "FILE", "Write the result here, not to standard output."),
)
output_options = bundle(text_options, option("--plot", "FILE", "Draw the result: .png, .pdf or .svg."))


def emit(call: Callable[..., "Result"], options: dict[str, Any]) -> None:
    """Check the output options, run the Python call with the others, write its result, and exit."""
    from replica_solver.core._checks import choice, writable_file
    from replica_solver.core._plotting import figure_file, styled_figure

    options = given(options)
    out = writable_file("out", options.pop("out")) if "out" in options else None
    plot = figure_file("plot", options.pop("plot")) if "plot" in options else None
    extension = out.suffix.lower().lstrip(".") if out else ""
    if extension in _NOT_TEXT:
        raise InputError(
            "out", f"writes text, so .{extension} would mislead; take .csv or .json, or --plot for a figure"
        )
    form = choice("format", options.pop("format", extension if extension in FORMATS else "table"), FORMATS)
    inputs = [options.get(name) for name in ("source", "spectrum", "store")]
    _refuse_overwriting("out", out, inputs)
    _refuse_overwriting("plot", plot, [*inputs, out])

    result = call(**options)
    write(as_text(result, form), out)
    if plot:
        with styled_figure(plot) as (_, axes):
            result.plot(axes[0])
    if result._failed():
        raise click.exceptions.Exit(1)


def as_text(result: "Result", form: str) -> str:
    return result.to_csv() if form == "csv" else result.to_json() if form == "json" else f"{result}\n"


def write(text: str, out: Path | None) -> None:
    if out is None:
        click.echo(text, nl=False)
        return
    try:
        out.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        click.echo(text, nl=False)
        raise InputError(
            "out", f"cannot write {out} ({error.strerror}); the result is printed instead"
        ) from None


def _refuse_overwriting(name: str, path: Path | None, others: list[Any]) -> None:
    if path and any(other and Path(other).resolve() == path.resolve() for other in others):
        raise InputError(
            name, f"{path} is also used by another option and would be lost; choose another name"
        )
