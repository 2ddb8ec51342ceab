"""Where the workflow's rules and arrows go in a drawing, in layers from the source down to the finished run."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter

_CHARACTER, _PADDING, _GAP, _LAYER = 7, 16, 10, 54  # pixels


@dataclass(frozen=True)
class Box:
    rule: str
    x: int  # of the centre, from the middle of the drawing
    y: int
    width: int


@dataclass(frozen=True)
class Layout:
    boxes: list[Box]
    arrows: list[tuple[Box, Box]]
    width: int
    height: int


def lay_out(needs: dict[str, list[str]]) -> Layout:
    depth: dict[str, int] = {}
    layers = defaultdict(list)
    for rule in TopologicalSorter(needs).static_order():
        depth[rule] = 1 + max((depth[other] for other in needs[rule]), default=-1)
        layers[depth[rule]].append(rule)
    boxes, widest = {}, 0
    for level, rules in layers.items():
        widths = [_CHARACTER * len(rule) + _PADDING for rule in rules]
        total = sum(widths) + _GAP * len(rules)
        left, widest = (_GAP - total) // 2, max(widest, total)
        for rule, width in zip(rules, widths, strict=True):
            boxes[rule] = Box(rule, left + width // 2, _LAYER * level + _LAYER // 2, width)
            left += width + _GAP
    arrows = [(boxes[other], boxes[rule]) for rule in needs for other in needs[rule]]
    return Layout(list(boxes.values()), arrows, widest, _LAYER * len(layers))
