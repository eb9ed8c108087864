"""Stream the records of an XML file of any schema."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

from ner.io import markup
from ner.io.markup import Element, extract_text, get_local_name
from ner.io.tables import Row
from ner.sources.nested import common
from ner.sources.nested.common import PARAGRAPH_NAMES, NestedRecord, Node, has_field, select_inherited_cells
from ner.sources.turns import extract_paragraphs

_SAMPLED_ELEMENT_COUNT = 20_000
# Elements that are parts of a text, and never fields or records.
_TEXT_TAGS = (*PARAGRAPH_NAMES, *"a b blockquote br em hi i li ol quote span strong sub sup ul".split())


def sample_nodes(path: Path) -> Iterator[Node]:
    """Yield the first elements of `path`, with the number of characters in all their descendants."""
    # The totals of the children that have ended, by the depth of their parent.
    text_columns, character_counts = defaultdict[int, set[str]](set), Counter[int]()
    for element in islice(markup.read_elements(path, "*"), _SAMPLED_ELEMENT_COUNT):
        name, depth = get_local_name(element), sum(1 for _ in element.iterancestors())
        direct_character_count = sum(
            len((text or "").strip()) for text in (element.text, *(child.tail for child in element))
        )
        total_count, child_columns = (
            direct_character_count + character_counts.pop(depth, 0),
            text_columns.pop(depth, set()),
        )
        character_counts[depth - 1] += total_count
        if direct_character_count or not child_columns.isdisjoint(PARAGRAPH_NAMES):
            text_columns[depth - 1].add(name)
        if name.lower() not in _TEXT_TAGS and not (name != "speech" and has_field([name], "text", {})):
            yield Node(name, child_columns.union(element.keys()), total_count + sum(map(len, element.values())))


def read_records(path: Path, names: Sequence[str], inherited_columns: Container[str]) -> Iterator[NestedRecord]:
    """Yield the elements at `names`. They inherit from their ancestors' attributes, and from preceding elements."""
    rows_by_ancestor: dict[Element, Row] = {}
    for element in markup.read_elements(path, names[-1]):
        lineage = [*reversed(list(element.iterancestors())), element]
        if not common.matches_path(names, list(map(get_local_name, lineage))):
            continue
        rows_by_ancestor = {node: rows_by_ancestor[node] for node in lineage if node in rows_by_ancestor}
        for ancestor, child in pairwise(lineage):
            # The content of an enclosing record is still needed.
            if get_local_name(ancestor) == names[-1]:
                break
            if (row := rows_by_ancestor.get(ancestor)) is None:
                row = rows_by_ancestor[ancestor] = select_inherited_cells(_get_attributes(ancestor), inherited_columns)
            for sibling in reversed(list(child.itersiblings(preceding=True))):
                row |= select_inherited_cells(_read_outer_cells(sibling), inherited_columns)
                ancestor.remove(sibling)
        yield _flatten_element(element), list(rows_by_ancestor.values())


def _get_attributes(element: Element) -> Row:
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _read_outer_cells(element: Element) -> Row:
    name = get_local_name(element)
    if name.lower() in common.HEADER_NAMES and len(element):
        return _get_attributes(element) | {get_local_name(child): extract_text(child) for child in element}
    text = extract_text(element) if name.endswith("heading") or not len(element) else ""
    return {name: text} if text else {}


def _flatten_element(element: Element) -> Row:
    """Attributes and children are fields. Without a field such as <text>, the rest of the content is the text."""
    cells, children = _get_attributes(element), defaultdict(list)
    for child in element:
        if get_local_name(child).lower() not in _TEXT_TAGS:
            children[get_local_name(child)].append(child)
    is_mixed = any((text or "").strip() for text in (element.text, *(child.tail for child in element)))
    # In mixed content, an unknown element is a part of its sentence.
    fields = [name for name in children if not is_mixed or has_field([name], "speaker", {})]
    for name in fields:
        cells[name] = "\n".join(extract_paragraphs(node, (), (), []) for node in children[name])
        first = children[name][0]
        parts = _get_attributes(first) | {get_local_name(node): extract_text(node) for node in first}
        cells |= {f"{name}.{key}": part for key, part in parts.items() if key.lower() not in _TEXT_TAGS}
    if not has_field(cells, "text", {}) and (text := extract_paragraphs(element, (), set(fields), [])):
        cells["text"] = text
    return cells
