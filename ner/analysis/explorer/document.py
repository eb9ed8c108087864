"""Assembly of the page into one HTML document, for both the explorer and the report."""

import base64
import gzip
import json
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path
from string import Template

_PAGE_DIRECTORY = Path(__file__).parents[1] / "page"
_ENTRY_SCRIPT = 'import "main.js";'


def read_chart_library() -> bytes:
    return distribution("plotly").locate_file("plotly/package_data/plotly.min.js").read_bytes()


def render_document(report_json: bytes | None = None) -> str:
    """Return the page's HTML. With `report_json`, it embeds all resources and its policy forbids any request."""
    module_urls = {}
    for path in sorted(_PAGE_DIRECTORY.rglob("*.js")):
        name = path.relative_to(_PAGE_DIRECTORY).as_posix()
        source = path.read_bytes() + f"\n//# sourceURL={name}".encode()
        module_urls[name] = f"data:text/javascript;base64,{_encode_base64(source)}"
    import_map = json.dumps({"imports": module_urls})
    digests = (_encode_base64(sha256(script.encode()).digest()) for script in (import_map, _ENTRY_SCRIPT))
    script_hashes = " ".join(f"'sha256-{digest}'" for digest in digests)
    default_source, script_source = ("'none'", "blob:") if report_json else ("'self'", "'self'")
    resources = {"report": report_json, "chart-library": read_chart_library()} if report_json else {}
    return Template((_PAGE_DIRECTORY / "page.html").read_text(encoding="utf-8")).substitute(
        title="Plenary report" if report_json else "Plenary",
        policy=f"default-src {default_source}; style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'; "
        f"form-action 'none'; script-src data: {script_source} {script_hashes}",
        style="".join(path.read_text(encoding="utf-8") for path in sorted(_PAGE_DIRECTORY.glob("style/*.css"))),
        # Base64 prevents a speech's text from closing the script element or opening a tag.
        data="".join(
            f'<script id="{name}" type="text/plain">{_encode_base64(gzip.compress(content, 6, mtime=0))}</script>'
            for name, content in resources.items()
        ),
        import_map=import_map,
        start=_ENTRY_SCRIPT,
    )


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
