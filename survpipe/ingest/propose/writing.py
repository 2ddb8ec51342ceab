"""A config as commented YAML."""

import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from survpipe.ingest.problems import printable
from survpipe.ingest.propose.draft import Setting

_WIDTH = 110
# Text to survpipe, but not to readers of YAML 1.1.
_NEEDS_QUOTES = re.compile(r"(?i)yes|no|on|off|y|n|[\d:]+|.*[?:].*")

Sections = Mapping[str, Setting | Mapping[str, Setting] | Sequence[Mapping[str, Setting]]]


def as_yaml(sections: Sections, above: Sequence[str], below: Sequence[str]) -> str:
    root = _mapping(sections, 0)
    root.yaml_set_start_comment(_wrapped(above))
    text = _dumped(root)
    return text + "".join(f"\n# {line}" for line in _wrapped(below).splitlines()) + "\n" * bool(below)


def block(lines: Sequence[str]) -> LiteralScalarString:
    return LiteralScalarString("".join(printable(line, 2000) + "\n" for line in lines))


def config_line(key: str, value: Any) -> str:
    return _dumped({key: _node(value)}).strip()


def _mapping(sections: Sections, indent: int) -> CommentedMap:
    """An offered key is a comment, which goes above the next key, or above the last if none follows."""
    mapping, comments = CommentedMap(), {}
    waiting: list[str] = []
    for key, entry in sections.items():
        if isinstance(entry, Setting):
            waiting += _wrapped([entry.why]).splitlines()
            if entry.offered:
                waiting.append(printable(config_line(key, entry.value), 2000))
                continue
            mapping[key] = _node(entry.value)
        elif isinstance(entry, Mapping):
            mapping[key] = _mapping(entry, indent + 2)
        else:
            mapping[key] = [_node({name: it.value for name, it in item.items()}) for item in entry]
        comments[key], waiting = waiting, []
    for key, lines in comments.items():
        if lines := waiting + lines if key == list(comments)[-1] else lines:
            mapping.yaml_set_comment_before_after_key(key, before="\n".join(lines), indent=indent)
    return mapping


def _node(value: Any) -> Any:
    node: CommentedSeq | CommentedMap
    if isinstance(value, list):
        node = CommentedSeq(map(_node, value))
    elif isinstance(value, dict):
        node = CommentedMap({_node(key): _node(item) for key, item in value.items()})
    elif type(value) is str and (_NEEDS_QUOTES.fullmatch(value) or not value.isprintable()):
        return DoubleQuotedScalarString(value)
    else:
        return int(value) if isinstance(value, float) and value.is_integer() else value
    node.fa.set_flow_style()
    return node


def _dumped(content: Any) -> str:
    writer, text = YAML(), io.StringIO()
    writer.width = 10_000  # a key stays on one line
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(content, text)
    return text.getvalue()


def _wrapped(paragraphs: Sequence[str]) -> str:
    one_line = (printable(" ".join(text.split()), 2000) for text in paragraphs)
    return "\n".join(line for text in one_line for line in textwrap.wrap(text, _WIDTH, break_on_hyphens=False))
