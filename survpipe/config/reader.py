"""Reads a config file strictly. A rerun with nothing to do stops soon after this, so it imports no array library."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from survpipe.base.errors import Refusal, suggestion
from survpipe.config.rules import conflicts, with_one_spelling, with_simulated_columns
from survpipe.config.schema import Config
from survpipe.config.section import Section

OPEN_QUESTION = "CHOOSE"  # begins a value that `init` could not settle
MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # counted after aliases are expanded
MAX_DEPTH = 20

# What pydantic's kinds of error ask for, in a user's words. The braces are filled from the error's context.
_EXPECTED = {
    "greater_than": "a number above {gt:g}",
    "greater_than_equal": "a number of at least {ge:g}",
    "less_than": "a number below {lt:g}",
    "less_than_equal": "a number of at most {le:,.0f}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "literal_error": "{expected}",
    "string_pattern_mismatch": "the name of an environment variable, such as DATABASE_URL, and not the URL itself",
    "float": "a number",
    "finite": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "date": "a date as YYYY-MM-DD",
    "string": "one piece of text (put quotes around text with brackets, braces or a colon)",
    "path": "one file name",
    "list": "a list such as [a, b]",
    "tuple": "a pair such as [a, b], inside the list: [[a, b]]",
    "dict": "pairs such as {{name: value}}",
    "model": "a section of `key: value` lines, with a space after each colon",
}


def load_config(
    path: Path, *, content: bytes | None = None, data: Path | None = None, as_of: str | None = None
) -> Config:
    """The validated config, with an absolute `data.path` and a date for `as_of`. The keywords override the file."""
    problems: list[str] = []
    keys = _known_keys(
        _read_yaml(read_content(path) if content is None else content, path, problems), Config, "", problems
    )
    if isinstance(section := keys.get("data"), dict):
        if data is not None:
            section.update(path=str(data.expanduser().absolute()), sql="", simulate="")
        if as_of is not None:
            section["as_of"] = as_of
    if questions := list(_open_questions(keys, "")):
        raise Refusal(*(f"{path}: {question}" for question in questions))
    try:
        config = with_one_spelling(with_simulated_columns(Config.model_validate(keys)))
    except ValidationError as error:
        problems += _explained(error.errors())
    else:
        if config.data.as_of == "today":
            config = config.with_data(as_of=date.today())
        problems += conflicts(config)
    if problems:
        raise Refusal(*(f"{path}: {problem}" for problem in problems))
    events = [
        table.model_copy(update={"path": table.path and (path.parent / table.path.expanduser()).resolve()})
        for table in config.events
    ]
    config = config.model_copy(update={"events": events})
    if config.data.path is None:
        return config
    return config.with_data(path=(path.parent / config.data.path.expanduser()).resolve())


def read_content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path}: cannot read the config: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise Refusal(f"{path}: over {MAX_BYTES:,} bytes, so not a config. For an export, run `survpipe init FILE`.")
    return content


def _read_yaml(content: bytes, path: Path, problems: list[str]) -> dict[str, Any]:
    try:
        root = yaml.compose(content, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        pasted = " The file holds no-break spaces: retype them as plain ones." * ("\xa0".encode() in content)
        raise Refusal(f"{path}: {_syntax_problem(error)}{pasted}") from None
    except yaml.YAMLError:
        raise Refusal(f"{path}: not UTF-8 text. Save the config with the UTF-8 encoding.") from None
    except RecursionError:
        raise Refusal(f"{path}: nested more than {MAX_DEPTH} levels deep.") from None
    if not isinstance(root, yaml.MappingNode):
        raise Refusal(f"{path}: a config holds `key: value` lines. `survpipe init FILE` writes one for an export.")
    return _as_typed(root, path, problems)


def _open_questions(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, str) and value.startswith(f"{OPEN_QUESTION}: "):
        yield f"{key} is still open. {value.rstrip()}"
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _open_questions(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from _open_questions(inner, key)


def _syntax_problem(error: yaml.MarkedYAMLError) -> str:
    """The library's own message quotes the line, which may hold a password."""
    marks = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
    place = f"line {' to '.join(map(str, marks))}"
    if "'\\t'" in (error.problem or ""):
        return f"{place}: YAML does not allow a tab here. Use spaces."
    return (
        f"{place}: not valid YAML ({error.problem}). "
        "Check the indentation, and put single quotes around text with any of : # % , \\ [ ] { }."
    )


def _as_typed(root: yaml.MappingNode, path: Path, problems: list[str]) -> dict[str, Any]:
    """Plain lists and dicts in which every scalar is the text that was typed."""
    budget = iter(range(MAX_VALUES))

    def build(node: yaml.Node, depth: int) -> Any:
        if next(budget, None) is None or depth > MAX_DEPTH:
            raise Refusal(f"{path}: holds over {MAX_VALUES:,} values or {MAX_DEPTH} levels. Remove its aliases.")
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [build(item, depth + 1) for item in node.value]
        keys = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                problems.append(f"line {line}: a key must be plain text. Put quotes around it.")
                continue
            if key.value in keys:
                problems.append(f"line {line}: the key {_shown(key.value)} is repeated. Keep one.")
            keys[key.value] = build(value, depth + 1)
        return keys

    return build(root, 0)


def subsections(section: type[Section]) -> dict[str, type[Section]]:
    return {
        name: kind
        for name, field in section.model_fields.items()
        for kind in (field.annotation, *get_args(field.annotation))
        if isinstance(kind, type) and issubclass(kind, Section)
    }


def all_keys(section: type[Section] = Config, prefix: str = "") -> Iterator[str]:
    """The dotted name of every key in the schema."""
    inner = subsections(section)
    for name in section.model_fields:
        yield prefix + name
        if name in inner:
            yield from all_keys(inner[name], f"{prefix}{name}.")


def _known_keys(keys: dict[str, Any], section: type[Section], prefix: str, problems: list[str]) -> dict[str, Any]:
    """Reports the unknown keys and drops them, so that the rest can still be checked."""
    for key in keys:
        if key not in section.model_fields:
            homes = [name for name in all_keys() if key in (name, name.rpartition(".")[2])]
            advice = f"It belongs at {homes[0]}: check the indentation." if homes else ""
            problems.append(f"unknown key {_shown(prefix + key)}. {advice or suggestion(key, section.model_fields)}")
    known = {key: value for key, value in keys.items() if key in section.model_fields}
    for name, inner in subsections(section).items():
        if isinstance(known.get(name), dict):
            known[name] = _known_keys(known[name], inner, f"{prefix}{name}.", problems)
        elif isinstance(known.get(name), list) and all(isinstance(item, dict) for item in known[name]):
            known[name] = [_known_keys(item, inner, f"{prefix}{name}.", problems) for item in known[name]]
    return known


def _explained(errors: list[ErrorDetails]) -> list[str]:
    """One sentence for each faulty value. A union gives an error for each of its members."""
    schema = set(all_keys())
    expected: dict[tuple[str, str], list[str]] = {}
    problems = []
    for error in errors:
        names = [part for part in error["loc"] if isinstance(part, str)]
        paths = (".".join(names[:length]) for length in range(len(names), 0, -1))
        key = next(name for name in paths if name in schema)
        if error["type"] == "missing":
            is_item = isinstance(error["loc"][-1], int)
            problems.append(f"{key} must hold pairs: [[a, b]]." if is_item else f"{key} is required.")
            continue
        wording = _EXPECTED.get(error["type"]) or _EXPECTED.get(error["type"].partition("_")[0], "something else")
        is_quotable = isinstance(error["input"], str) and ".sql" not in key
        found = f", not {_shown(error['input'])}" if is_quotable else ""
        expected.setdefault((key, found), []).append(wording.format(**error.get("ctx", {})))
    return problems + [f"{key} takes {' or '.join(kinds)}{found}." for (key, found), kinds in expected.items()]


def _shown(text: str) -> str:
    """Text to quote in a message, unless it may be a connection URL."""
    return "(a URL)" if ":/" in text or "@" in text or "password" in text.lower() else f"'{text[:80]}'"
