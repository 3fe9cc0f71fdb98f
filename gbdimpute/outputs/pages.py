"""Filling the HTML templates, which escape all that they are given."""

from typing import Any

import jinja2

from gbdimpute.outputs.wording import number_text

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gbdimpute.outputs"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["number"] = number_text


def filled(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
