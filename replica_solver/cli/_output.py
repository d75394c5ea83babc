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


def format_option(description: str, default: str) -> Callable[[Any], Any]:
    return option("--format", None, description, type=click.Choice(FORMATS), show_default=default)


out_option = option("--out", "FILE", "Write the result here, not to standard output.")
text_options = bundle(format_option("How to write the result.", "by --out, else table"), out_option)
output_options = bundle(
    text_options,
    option("--plot", "FILE", "Draw the result: .png, .pdf or .svg."),
    option("--column", "NAME", "The column that --plot draws.", show_default="the error"),
)


def emit(call: Callable[..., "Result"], options: dict[str, Any], form: str = "table", **style: Any) -> None:
    """Check the output options, run the Python call with the others, write its result, and exit.

    `form` is the format where neither --format nor the extension of --out names one. `style` goes to the plot.
    """
    from replica_solver.core._checks import writable_file
    from replica_solver.core._plotting import figure_file, styled_figure

    options = given(options)
    out = writable_file("out", options.pop("out")) if "out" in options else None
    plot = figure_file("plot", options.pop("plot")) if "plot" in options else None
    if (column := options.pop("column", None)) and not plot:
        raise InputError(
            "column", "chooses what --plot draws; give --plot too, or --format csv for all columns"
        )
    extension = out.suffix.lower().lstrip(".") if out else ""
    if extension in _NOT_TEXT:
        raise InputError(
            "out", f"writes text, so .{extension} would mislead; take .csv or .json, or --plot for a figure"
        )
    form = options.pop("format", extension if extension in FORMATS else form)
    inputs = [options.get(name) for name in ("source", "spectrum", "store")]
    _refuse_overwriting("out", out, inputs)
    _refuse_overwriting("plot", plot, [*inputs, out])

    result = call(**options)
    write(result, form, out)
    if plot:
        with styled_figure(plot, option="plot") as (_, axes):
            result.plot(axes[0], column=column, **style)
    if result._failed():
        raise click.exceptions.Exit(1)


def write(result: "Result", form: str, out: Path | None = None) -> None:
    from replica_solver.core._files import utf8, write_file

    text = result.to_csv() if form == "csv" else result.to_json() if form == "json" else f"{result}\n"
    if out is None:
        # A table is for the console, in its encoding. CSV and JSON are UTF-8 everywhere.
        click.echo(text if form == "table" else utf8(text), nl=False)
        return
    try:
        write_file("out", out, text)
    except InputError as error:
        write(result, form)
        raise type(error)("out", f"{error.args[1]}; the result is printed instead") from None


def _refuse_overwriting(name: str, path: Path | None, others: list[Any]) -> None:
    if path and any(other and Path(other).resolve() == path.resolve() for other in others):
        raise InputError(
            name, f"{path} is also used by another option and would be lost; choose another name"
        )
