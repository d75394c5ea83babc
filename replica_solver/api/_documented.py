"""`@documented`: a call's help and signature list every option, from the one place where each is described."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, Unpack, get_args, get_origin

from replica_solver.api._options import RunOptions, SizeOptions
from replica_solver.core._errors import suggestion
from replica_solver.core._option_text import Option, options_of

Public = TypeVar("Public", bound=Callable[..., Any])

_SHARED = (SizeOptions, RunOptions)
_SECTION = re.compile(r"^(?=\w[\w ]*\n-{3,}$)", re.MULTILINE)
_PARAMETERS = "Parameters\n----------\n"
_MODEL = Option(
    "model", "Model | None", "The task and the learner. Options that are given as well change it.", None, ""
)


def documented(*glossaries: type) -> Callable[[Public], Public]:
    """Complete a public function or class, and make it name the nearest option to a misspelt one.

    The keywords in `**options: Unpack[SomeOptions]` become parameters of the signature. The docstring's
    numpydoc section Parameters gains each parameter that it lacks, with the text that stands under that
    name in SomeOptions, in the glossaries, or in api/_options.py.
    """

    def decorate(public: Any) -> Any:
        function = vars(public)["__init__"] if isinstance(public, type) else public
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        packed = {
            name: option
            for each in signature.parameters.values()
            if get_origin(each.annotation) is Unpack
            for name, option in options_of(get_args(each.annotation)[0]).items()
        }
        texts = {"model": _MODEL}
        for glossary in (*_SHARED, *glossaries):
            texts |= options_of(glossary)
        parameters = own + [_parameter(option) for option in packed.values()]
        checked = _checked(function, public.__name__, frozenset(each.name for each in parameters))
        checked.__signature__ = signature.replace(parameters=parameters)
        if isinstance(public, type):
            public.__init__ = checked  # type: ignore[misc]
        result = public if isinstance(public, type) else checked
        result.__doc__ = _completed(inspect.cleandoc(public.__doc__ or ""), parameters, texts | packed)
        return result

    return decorate


class _AsWritten(str):
    """An annotation that a signature shows without quotes."""

    __repr__ = str.__str__


def _parameter(option: Option) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, kind, default=option.default, annotation=_AsWritten(option.type))


def _checked(function: Callable[..., Any], name: str, known: frozenset[str]) -> Any:
    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if not known.issuperset(options):
            wrong = next(option for option in options if option not in known)
            hint = suggestion(wrong, known) or f"; help({name}) lists them"
            raise TypeError(f"{name} has no option {wrong!r}{hint}")
        return function(*arguments, **options)

    return call


def _completed(docstring: str, parameters: list[inspect.Parameter], texts: dict[str, Option]) -> str:
    summary, *sections = [part.strip() for part in _SECTION.split(docstring)]
    written = (
        sections.pop(0).removeprefix(_PARAMETERS) if sections and sections[0].startswith(_PARAMETERS) else ""
    )
    entries: dict[str, str] = {}
    for entry in re.split(r"\n(?=\S)", written):
        entries |= dict.fromkeys(re.findall(r"\w+", re.split("[:\n]", entry)[0]), entry)
    listed = dict.fromkeys(
        entries.get(each.name) or _entry(each, texts[each.name])
        for each in parameters
        if each.name in entries or each.name in texts
    )
    return "\n\n".join([summary, _PARAMETERS + "\n".join(listed), *sections]) + "\n"


def _entry(parameter: inspect.Parameter, option: Option) -> str:
    """A default in the call's own signature comes before the one that is described."""
    own = parameter.default
    default = (
        "" if own is parameter.empty else repr(own) if own is not None else option.default_text or "None"
    )
    heading = f"{option.name} : {option.type.removesuffix(' | None')}"
    text = textwrap.fill(option.text, 100, initial_indent="    ", subsequent_indent="    ")
    return f"{heading}{f', default: {default}' if default else ''}\n{text}"
