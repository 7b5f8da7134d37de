"""Draws the queries' times as an SVG: a row for each query, on a logarithmic axis."""

import math

from .queries import Times
from .report import duration

_ENGINES = {"heap": ("PostgreSQL heap", "#8c959f"), "DuckDB": ("DuckDB", "#e69f00"),
            "ours": ("append_delta", "#0072b2")}
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 820, 200, 40, 70, 22


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{content}</text>'


def _line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="#d8dee4"/>'


def _dot(x: float, y: float, engine: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{_ENGINES[engine][1]}" opacity="0.9"/>'


def draw(times: Times, title: str) -> str:
    exponents = [math.log10(seconds) for row in times.values() for seconds in row.values()]
    low, high = math.floor(min(exponents)), math.floor(max(exponents)) + 1
    bottom = _TOP + _ROW * len(times)
    engines = [engine for engine in _ENGINES if engine in next(iter(times.values()))]

    def x_of(exponent: float) -> float:
        return _LEFT + (exponent - low) / (high - low) * (_WIDTH - _LEFT - _RIGHT)

    parts = [_text(16, 26, title, 'font-size="15" font-weight="bold"')]
    for place, engine in enumerate(reversed(engines)):
        x = _LEFT + 130.0 * place
        parts += [_dot(x, 48, engine), _text(x + 10, 52, _ENGINES[engine][0])]
    for exponent in range(low, high + 1):
        x = x_of(exponent)
        parts += [_line(x, _TOP, x, bottom),
                  _text(x, bottom + 18, duration(10.0**exponent), 'text-anchor="middle"')]
    kind = ""
    for place, (query, row) in enumerate(times.items()):
        y = _TOP + _ROW * (place + 0.5)
        if query.kind != kind:
            kind = query.kind
            parts += [_line(16, y - _ROW / 2, _WIDTH - _RIGHT, y - _ROW / 2),
                      _text(16, y + 4, kind, 'font-weight="bold"')]
        parts.append(_text(_LEFT - 10, y + 4, query.name, 'text-anchor="end"'))
        parts += [_dot(x_of(math.log10(row[engine])), y, engine) for engine in engines]

    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 32}"'
        f' width="{_WIDTH}" font-family="sans-serif" font-size="12" fill="#1f2328">',
        f"<title>{title}</title>", '<rect width="100%" height="100%" fill="white"/>',
        *parts, "</svg>\n"])
