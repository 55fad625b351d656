"""The cards and icons as SVG symbols for the web client, which clips the card corners."""

from collections.abc import Iterable

from bot.rendering.faces import Face, paint_back, paint_face
from bot.rendering.felt import TableTheme
from bot.rendering.icons import FOOLS_CAP, PIPS, ROBOT, Icon
from bot.rendering.pen import Box, PathLayers, Point, parse_path
from bot.rendering.text import build_text_path

PathSegment = tuple[str, list[Point]]
_BEZIER_CIRCLE_RATIO = 0.552  # the handle length of a quarter-circle curve of radius 1
_CARD_VIEW_BOX, _ICON_VIEW_BOX = "0 0 100 140", "-4 -4 108 108"


def get_symbol_id(face: Face, is_uncovered: bool = False) -> str:
    """Return the id of the SVG symbol for `face`."""
    suffix = "-whole" * is_uncovered if face.is_dos else "-trump" * face.is_trump
    letter = f"-{ord(face.rank_label):x}" if face.rank_label else ""
    return f"card-{face.notation.replace('#', 'N')}{letter}{suffix}"


def build_sprite_sheet(faces: Iterable[Face]) -> str:
    """Return an SVG with every variant of `faces`, each theme's card back, suits and icons."""
    painter = _SvgPainter()
    for face in faces:
        for is_variant in (False, True):
            paint_face(painter, variant := face._replace(is_trump=is_variant), is_variant)
            painter.end_symbol(get_symbol_id(variant, is_variant), _CARD_VIEW_BOX)
    for theme in TableTheme:
        paint_back(painter, theme.back_color)
        painter.end_symbol(f"back-{theme.name.lower()}", _CARD_VIEW_BOX)
    icon_paths = {icon.name.lower(): icon.value for icon in Icon} | PIPS
    icons = {name: (("currentColor", path),) for name, path in icon_paths.items()}
    for name, drawing in {**icons, "cap": FOOLS_CAP, "robot": ROBOT}.items():
        painter.draw_paths(drawing)
        painter.end_symbol(f"sign-{name}", _ICON_VIEW_BOX)
    return painter.build_svg()


class _SvgPainter:
    """A painter that writes each distinct path once."""

    def __init__(self) -> None:
        self._path_ids: dict[str, int] = {}
        self._parts: list[str] = []
        self._symbols: list[str] = []

    def draw_paths(
        self, drawing: PathLayers, x: float = 50, y: float = 50, size: float = 100
    ) -> None:
        layers = "".join(
            self._format_use_element(_convert_path(path), color) for color, path in drawing
        )
        self._add_group(layers, x - size / 2, y - size / 2, size / 100, size / 100)

    def draw_rounded_rect(
        self,
        box: Box,
        radius: float,
        fill: str | None,
        border: str | None = None,
        border_width: float = 0,
    ) -> None:
        left, top, right, bottom = box
        stroke = f' stroke="{border}" stroke-width="{border_width:g}"' if border else ""
        self._parts.append(
            f'<rect x="{left + border_width / 2:.4g}" y="{top + border_width / 2:.4g}" rx="'
            f'{radius - border_width / 2:g}"'
            f' width="{right - left - border_width:.4g}" height="{bottom - top - border_width:.4g}"'
            f' fill="{fill or "none"}"{stroke}/>'
        )

    def draw_rank(
        self, rank: str, x: float, y: float, size: float, max_width: float, color: str
    ) -> None:
        path, width_ems = build_text_path(rank)
        width = min(width_ems * size, max_width)
        self._add_group(
            self._format_use_element(path, color),
            x - width / 2,
            y,
            width / width_ems / 100,
            size / 100,
        )

    def end_symbol(self, name: str, view_box: str) -> None:
        body, self._parts = "".join(self._parts), []
        self._symbols.append(f'<symbol id="{name}" viewBox="{view_box}">{body}</symbol>')

    def build_svg(self) -> str:
        paths = "".join(f'<path id="p{n}" d="{path}"/>' for path, n in self._path_ids.items())
        body = f"<defs>{paths}</defs>{''.join(self._symbols)}"
        return f'<svg xmlns="http://www.w3.org/2000/svg">{body}</svg>'

    def _format_use_element(self, path: str, color: str) -> str:
        return (
            f'<use href="#p{self._path_ids.setdefault(path, len(self._path_ids))}" fill="{color}"/>'
        )

    def _add_group(self, body: str, x: float, y: float, x_scale: float, y_scale: float) -> None:
        matrix = f"{x_scale:.3g} 0 0 {y_scale:.3g} {x:.4g} {y:.4g}"
        self._parts.append(f'<g transform="matrix({matrix})">{body}</g>')


def _convert_path(path: str) -> str:
    """Convert `path` from the syntax of `pen.flatten_path` to standard SVG commands.

    Every shape is oriented clockwise, because overlapping shapes of opposite winding leave a hole.
    """
    shapes: list[list[PathSegment]] = []
    for command, points in parse_path(path):
        if command == "M":
            shapes.append([("M", points)])
        elif command == "O":
            shapes.append(_build_ellipse(*points[0], *points[1]))
        elif command != "X":
            shapes[-1].append((command, points))
        else:
            flipped = [
                (c, [(100 - x, y) for x, y in vertices])
                for c, vertices in _reverse_shape(shapes[-1])
            ]
            if shapes[-1][0][1][0][0] == 50:
                shapes[-1] += [("L", flipped[0][1]), *flipped[1:]]
            else:
                shapes.append(flipped)
    segments = (segment for shape in shapes for segment in _orient_clockwise(shape))
    return "".join(
        c + " ".join(f"{x:.3g} {y:.3g}" for x, y in vertices) for c, vertices in segments
    )


def _build_ellipse(x: float, y: float, rx: float, ry: float) -> list[PathSegment]:
    """Return an ellipse as four cubic Bézier curves, one for each quadrant."""
    corners = (1 + 0j, 1 + _BEZIER_CIRCLE_RATIO * 1j, _BEZIER_CIRCLE_RATIO + 1j, 1j)
    quarters = [[1j**turn * corner for corner in corners[1:]] for turn in range(4)]
    curves = [("C", [(x + rx * p.real, y + ry * p.imag) for p in quarter]) for quarter in quarters]
    return [("M", [(x + rx, y)]), *curves]


def _reverse_shape(shape: list[PathSegment]) -> list[PathSegment]:
    reversed_shape: list[PathSegment] = [("M", shape[-1][1][-1:])]
    for (command, points), (_, previous_points) in zip(shape[:0:-1], shape[-2::-1], strict=True):
        reversed_shape.append((command, [*points[-2::-1], previous_points[-1]]))
    return reversed_shape


def _orient_clockwise(shape: list[PathSegment]) -> list[PathSegment]:
    points = [point for _, vertices in shape for point in vertices]
    edges = zip(points, points[1:] + points[:1], strict=True)
    return shape if sum(a * d - b * c for (a, b), (c, d) in edges) >= 0 else _reverse_shape(shape)
