"""Offline HTML pages: one shell, with everything inside the file."""

import base64
from pathlib import Path

import jinja2

from edge_app.common.clock import clock


def render(template: str, **values: object) -> str:
    """Returns a page's HTML. `template` is a path under the package, and extends `common/page.html`."""
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"clock": clock, "jpeg": lambda data: f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"}
    return pages.get_template(template).render(values)
