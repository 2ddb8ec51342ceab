"""A Matplotlib renderer whose marks stretch to any width, while strokes keep their weight and dots stay round."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_hex
from matplotlib.path import Path

_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CLOSEPOLY: "Z"}


def marks_of(axes: Axes) -> str:
    renderer = _Renderer(*axes.bbox.size)
    for artist in sorted([*axes.collections, *axes.patches, *axes.lines], key=lambda artist: artist.get_zorder()):
        artist.draw(renderer)
    frame = f'viewBox="0 0 {renderer.width:g} {renderer.height:g}" preserveAspectRatio="none"'
    return f'<svg {frame} width="100%" height="100%">{"".join(renderer.paths)}</svg>{"".join(renderer.dots)}'


def across(x: float, width: float) -> str:
    return f"{round(100 * x / width, 2) + 0:g}%"


def paint(attribute: str, colour: Any) -> str:
    """`colour` is RGB or RGBA."""
    if colour is None or (opacity := colour[3] if len(colour) == 4 else 1) == 0:
        return f' {attribute}="none"'
    return f' {attribute}="{to_hex(colour)}"' + (f' {attribute}-opacity="{opacity:.2g}"' if opacity < 1 else "")


class _Renderer(RendererBase):
    def __init__(self, width: float, height: float) -> None:
        super().__init__()
        self.width, self.height = round(width), round(height)
        self.paths: list[str] = []
        self.dots: list[str] = []

    def draw_path(self, gc: Any, path: Path, transform: Any, rgbFace: Any = None) -> None:
        steps = [
            _COMMANDS[code] + ("" if code == Path.CLOSEPOLY else f"{round(x, 1):g} {round(self.height - y, 1):g}")
            for (x, y), code in path.iter_segments(transform, simplify=rgbFace is None, curves=False)
        ]
        if steps:
            stroke = _stroke(gc) and f'{_stroke(gc)} vector-effect="non-scaling-stroke"'
            self.paths.append(f'<path d="{"".join(steps)}"{paint("fill", rgbFace)}{stroke}/>')

    def draw_markers(
        self, gc: Any, marker_path: Path, marker_trans: Any, path: Path, trans: Any, rgbFace: Any = None
    ) -> None:
        """Every curved marker is a circle. Matplotlib also sends a collection of one shape this way."""
        if not np.any(marker_path.codes == Path.CURVE4):
            super().draw_markers(gc, marker_path, marker_trans, path, trans, rgbFace)
            return
        radius = abs(marker_trans.transform(marker_path.vertices)).max()
        circles = [
            f'<circle cx="{across(x, self.width)}" cy="{self.height - y:.1f}" r="{radius:.1f}"/>'
            for x, y in trans.transform(path.vertices)
            if -1 <= x <= self.width + 1 and -1 <= y <= self.height + 1
        ]
        self.dots.append(f"<g{paint('fill', rgbFace)}{_stroke(gc)}>{''.join(circles)}</g>")

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self.width, self.height


def _stroke(gc: Any) -> str:
    if not gc.get_linewidth():
        return ""
    _, dashes = gc.get_dashes()
    pattern = "" if dashes is None else " ".join(f"{dash:g}" for dash in dashes)
    return (
        f'{paint("stroke", gc.get_rgb())} stroke-width="{gc.get_linewidth():g}"'
        + (f' stroke-dasharray="{pattern}"' if pattern else "")
        + (f' class="{gc.get_gid()}"' if gc.get_gid() else "")
    )
