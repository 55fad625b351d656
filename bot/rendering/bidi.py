"""Reorders a line's graphemes into visual order, left to right.

This is Unicode's bidirectional algorithm (UAX #9) for one line, with isolates and marks. Embeddings
and overrides are not supported, so a user's name cannot change the direction of its line.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from unicodedata import bidirectional

DIRECTION_MARKS = "\u200e\u200f\u061c"
ISOLATES = "\u2066\u2067\u2068\u2069"
_LRI, _RLI, _FSI, _PDI = tuple(ISOLATES)
_BRACKETS = {")": "(", "]": "[", "}": "{"}
_DIRECTION_BY_CLASS = {"L": "L", "R": "R", "EN": "R", "AN": "R"}


class Run(NamedTuple):
    """A sequence of graphemes with one direction, in logical order."""

    graphemes: tuple[str, ...]
    rtl: bool


_Segment = tuple[int, list[Run]]  # an embedding level, and runs that are reordered as a unit


def split_runs(graphemes: Sequence[str]) -> list[Run]:
    """Return the runs of a line in visual order. Its first strong character sets its direction."""
    return _resolve_isolate(iter(graphemes), _FSI, is_nested=False)


def _resolve_isolate(graphemes: Iterator[str], opener: str, is_nested: bool) -> list[Run]:
    items: list[str | list[Run]] = []
    for grapheme in graphemes:
        if grapheme in (_LRI, _RLI, _FSI):
            items.append(_resolve_isolate(graphemes, grapheme, is_nested=True))
        elif grapheme != _PDI:
            items.append(grapheme)
        elif is_nested:
            break
        else:
            items.append([])
    texts = [item if isinstance(item, str) else "\ufffc" for item in items]
    classes = [bidirectional(text[0]) or "ON" for text in texts]
    first_strong = next(
        (bidi_class for bidi_class in classes if bidi_class in ("L", "R", "AL")), "L"
    )
    base = "R" if opener == _RLI or (opener == _FSI and first_strong != "L") else "L"
    _resolve_numbers(classes, base)
    _resolve_brackets(classes, texts, base)
    _resolve_neutrals(classes, base)
    levels = [1 if bidi_class == "R" else 0 if bidi_class == base else 2 for bidi_class in classes]

    segments: list[_Segment] = []
    pairs = zip(items, levels, strict=True)
    for (level, _), group in groupby(pairs, lambda p: (p[1], isinstance(p[0], str))):
        members = [item for item, _ in group]
        if visible := tuple(m for m in members if isinstance(m, str) and m not in DIRECTION_MARKS):
            segments.append((level, [Run(visible, level == 1)]))
        else:
            segments += [(level, m) for m in members if isinstance(m, list)] or [(level, [])]
    for min_level in (2, 1):
        segments = _reverse_segments(min_level, segments)
    return [run for _, segment in segments for run in segment]


def _reverse_segments(min_level: int, segments: list[_Segment]) -> list[_Segment]:
    """Apply rule L2: reverse each sequence of `segments` at `min_level` or above."""
    groups = (
        (is_reversed, list(group))
        for is_reversed, group in groupby(segments, lambda p: p[0] >= min_level)
    )
    return [
        segment
        for is_reversed, group in groups
        for segment in (group[::-1] if is_reversed else group)
    ]


def _resolve_numbers(classes: list[str], base: str) -> None:
    """Apply rules W2 to W7, which resolve numbers and their separators, to `classes` in place."""
    strong = base
    for index, bidi_class in enumerate(classes):
        if bidi_class in ("L", "R", "AL"):
            strong, classes[index] = bidi_class, "L" if bidi_class == "L" else "R"
        elif bidi_class == "EN" and strong == "AL":
            classes[index] = "AN"
    for index in range(1, len(classes) - 1):
        before, bidi_class, after = classes[index - 1 : index + 2]
        if before == after and (bidi_class, after) in (("ES", "EN"), ("CS", "EN"), ("CS", "AN")):
            classes[index] = after
    for step in (1, -1):
        previous = ""
        for index in range(len(classes))[::step]:
            previous = classes[index] = (
                "EN" if (previous, classes[index]) == ("EN", "ET") else classes[index]
            )
    strong = base
    for index, bidi_class in enumerate(classes):
        if bidi_class in ("L", "R"):
            strong = bidi_class
        elif bidi_class == "EN" and strong == "L":
            classes[index] = "L"


def _resolve_brackets(classes: list[str], texts: list[str], base: str) -> None:
    """Apply rule N0, which gives both brackets of a pair the same direction."""
    open_indexes: list[int] = []
    pairs = []
    for index, text in enumerate(texts):
        if text in _BRACKETS.values():
            open_indexes.append(index)
        elif openers := [start for start in open_indexes if texts[start] == _BRACKETS.get(text)]:
            pairs.append((openers[-1], index))
            del open_indexes[open_indexes.index(openers[-1]) :]
    for start, end in sorted(pairs):
        if inner_directions := {
            _DIRECTION_BY_CLASS[bidi_class]
            for bidi_class in classes[start:end]
            if bidi_class in _DIRECTION_BY_CLASS
        }:
            classes[start] = classes[end] = (
                base if base in inner_directions else _find_direction(classes[:start][::-1], base)
            )


def _resolve_neutrals(classes: list[str], base: str) -> None:
    """Apply rules N1 and N2: a neutral takes its neighbours' common direction, or else `base`."""
    for index, bidi_class in enumerate(classes):
        if bidi_class not in _DIRECTION_BY_CLASS:
            before, after = (
                _find_direction(classes[:index][::-1], base),
                _find_direction(classes[index:], base),
            )
            classes[index] = before if before == after else base


def _find_direction(classes: list[str], base: str) -> str:
    return next(
        (
            _DIRECTION_BY_CLASS[bidi_class]
            for bidi_class in classes
            if bidi_class in _DIRECTION_BY_CLASS
        ),
        base,
    )
