"""A result as one HTML page that needs no other file and no network."""

import base64
import html
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mdpsym import __version__
from mdpsym.files import write_atomically
from mdpsym.render.pictures.figures import save_figure
from mdpsym.render.text import number, printable
from mdpsym.render.view import Headline, Paragraph, Table, View
from mdpsym.results.document import Document

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; overflow-wrap: anywhere }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.3rem; border-left: 6px solid #0072B2; padding-left: .8rem }
h1.good { border-color: #009E73 }
h1.bad { border-color: #D55E00 }
h1.unsure { border-color: #E69F00 }
h2 { font-size: 1rem; margin: 0 }
p.unsure { background: #fdf3dc; padding: .5rem }
.hint, footer { color: #666 }
img { width: 100% }
table { border-collapse: collapse; margin: .5rem 0 1rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .15rem 1.2rem .15rem 0; border-top: 1px solid #eee }
th { white-space: nowrap }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: 1rem }
.figures th { font-weight: normal; color: #555 }
</style>
"""
_SECTIONS = ("alignment", "witness", "reversibility", "skew", "features", "chain", "remedies", "settings")


def save_page(result: Document, view: View, path: Path) -> None:
    """The view's words with the picture in place of its sketches, and then every single figure."""
    picture = io.BytesIO()
    save_figure(result, picture, "svg")
    # As an image, the SVG can neither run a script nor style the page.
    encoded = base64.b64encode(picture.getvalue()).decode()
    image = f'<img alt="The result as a picture" src="data:image/svg+xml;base64,{encoded}">'
    lead = 1 + isinstance(view[1], Paragraph)
    title = next(block.text for block in view if isinstance(block, Headline))
    parts = [_HEAD, _tag("title", f"mdpsym: {title}"), *_blocks(view[:lead]), image, *_blocks(view[lead:])]
    parts += ['<div class="figures">', *_figures(result), "</div>", _tag("footer", f"mdpsym {__version__}")]
    with write_atomically(path) as stream:
        stream.write("\n".join([*parts, "</html>\n"]).encode())


def _tag(name: str, text: str, tone: str = "") -> str:
    opening = f'{name} class="{tone}"' if tone else name
    return f"<{opening}>{html.escape(printable(text))}</{name}>"


def _blocks(view: View) -> Iterator[str]:
    for block in view:
        if isinstance(block, Headline | Paragraph):
            yield _tag("h1" if isinstance(block, Headline) else "p", block.text, block.tone)
        elif isinstance(block, Table):
            yield _table(block)


def _table(table: Table) -> str:
    rows = [[_tag("th", title) for title in table.header]] if table.header else []
    for first, *others in table.rows:
        rows.append([_tag("td" if table.header else "th", first), *(_tag("td", cell) for cell in others)])
    return "\n".join(["<table>", *(f"<tr>{''.join(cells)}</tr>" for cells in rows), "</table>"])


def _figures(result: Document) -> Iterator[str]:
    """A table of single figures for each section that the result has."""
    for name in _SECTIONS:
        figures = vars(section) if (section := getattr(result, name, None)) else {}
        if rows := [(key.rstrip("_"), text) for key, value in figures.items() if (text := _spelt(value))]:
            yield f"<section>{_tag('h2', name.capitalize())}{_table(Table(rows))}</section>"


def _spelt(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value, 6) if isinstance(value, int | float) else value if isinstance(value, str) else ""
