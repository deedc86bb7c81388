"""A result as Python's callers get it, which a notebook shows as its page."""

import html

from properties.audit.core.results import AuditResult
from properties.reports import audits


class ShownResult(AuditResult):
    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles leave the notebook's alone."""
        page = html.escape(audits.render("html", [self], "warning"))
        size = "width: 100%; height: 40rem; border: 0"
        return f'<iframe sandbox title="graphlaws" style="{size}" srcdoc="{page}"></iframe>'


def shown(result: AuditResult) -> AuditResult:
    return ShownResult(**vars(result))
