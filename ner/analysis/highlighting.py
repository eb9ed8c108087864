"""Rendering of texts with highlighted mentions in Jupyter."""

from dataclasses import dataclass
from html import escape

from ner.records import Mention

_TYPE_COLOURS = {"PER": "#ffd9a8", "ORG": "#c9dcfa", "LOC": "#c8ecc9"}


@dataclass(frozen=True)
class HighlightedTexts:
    """Displays `tagged_texts`, which are pairs of a text and its mentions, as HTML in a notebook."""

    tagged_texts: tuple[tuple[str, list[Mention]], ...]

    def __repr__(self) -> str:
        return "\n".join(
            f"{text} {[(mention.text, mention.type) for mention in mentions]}" for text, mentions in self.tagged_texts
        )

    def _repr_html_(self) -> str:
        html = ""
        for text, mentions in self.tagged_texts:
            # These classes stop MathJax from parsing dollar signs as delimiters.
            html += '<p class="tex2jax_ignore mathjax_ignore" style="line-height:1.9;white-space:pre-wrap">'
            offset = 0
            for mention in mentions:
                colour = _TYPE_COLOURS.get(mention.type, "#e6d5f5")
                style = f"background:{colour};color:#000;padding:2px 4px;border-radius:3px"
                html += escape(text[offset : mention.start])
                html += f'<mark style="{style}" title="{escape(mention.entity_id or "not linked")}">'
                html += f"{escape(text[mention.start : mention.end])} <small>{escape(mention.type)}</small></mark>"
                offset = mention.end
            html += f"{escape(text[offset:])}</p>"
        return html
