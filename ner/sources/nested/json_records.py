"""Stream the records of a JSON file of any shape."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ner.errors import PlenaryError
from ner.io.files import check_record_size
from ner.io.table_formats import format_cell, read_json_events
from ner.io.tables import Row
from ner.sources.nested import common
from ner.sources.nested.common import PARAGRAPH_NAMES, NestedRecord, Node, has_field

_SAMPLED_EVENT_COUNT = 200_000
# As for XML.
_MAX_DEPTH = 256


@dataclass(eq=False)
class _Object:
    """An object under the key `name`. `values` has its scalars, and those of its parts under keys such as "a.b"."""

    name: str
    is_list_item: bool
    is_record: bool
    values: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def build_row(self) -> Row:
        """The fields of a header count as the object's own, and paragraphs as its text, unless it has such fields."""
        row, default_row = Row(), Row()
        for key, values in self.values.items():
            first, _, last = key.partition(".")
            if last and first.lower() in common.HEADER_NAMES:
                default_row[last] = "; ".join(values)
            elif _is_text_key(first) and _is_text_key(last or first):
                is_header = has_field([key], "text", {})
                (row if is_header else default_row)[key if is_header else "text"] = "\n".join(values)
            else:
                row[key] = "; ".join(values)
        return default_row | row


@lru_cache(1000)
def _is_text_key(key: str) -> bool:
    return key in PARAGRAPH_NAMES or has_field([key], "text", {})


def sample_nodes(path: Path) -> Iterator[Node]:
    """Yield the first objects of `path` that are outermost or in a list, with the length of their text."""
    for item, _ in _walk_objects(islice(read_json_events(path), _SAMPLED_EVENT_COUNT), None, path):
        row = item.build_row()
        names = [name for name, cell in row.items() if cell]
        lengths = [len(row[name]) for name in list(filter(_is_text_key, names)) or names]
        yield Node(item.name, names, max(lengths, default=0))


def read_records(path: Path, names: Sequence[str], inherited_columns: Container[str]) -> Iterator[NestedRecord]:
    """Yield the objects at `names`, with what they inherit from their ancestors."""
    # An ancestor's date may follow its list of speeches, so a first pass completes the ancestors.
    parents = [ancestors for _, ancestors in _walk_objects(read_json_events(path), names, path)]
    rows = {
        ancestor: common.select_inherited_cells(ancestor.build_row(), inherited_columns)
        for ancestor in {ancestor for ancestors in parents for ancestor in ancestors}
    }
    for (record, _), ancestors in zip(_walk_objects(read_json_events(path), names, path), parents, strict=False):
        yield record.build_row(), [rows[ancestor] for ancestor in ancestors]


def _walk_objects(
    events: Iterable[tuple[str, object]], names: Sequence[str] | None, path: Path
) -> Iterator[tuple[_Object, tuple[_Object, ...]]]:
    """Yield each object at `names` with its ancestors. Without `names`, yield those that `sample_nodes` needs."""
    stack, is_list, key, pending_size = [_Object("", False, False)], [False], "", 0
    for event, value in events:
        match event:
            case "map_key":
                key = str(value)
            case "start_array":
                is_list.append(True)
            case "end_array":
                is_list.pop()
            case "start_map":
                if names is None:
                    is_record = len(stack) == 1 or (is_list[-1] and key not in PARAGRAPH_NAMES)
                else:
                    is_record = common.matches_path(names, [*(item.name for item in stack[2:]), key])
                stack.append(_Object(key, is_list[-1], is_record))
                is_list.append(False)
            case "end_map":
                item, _ = stack.pop(), is_list.pop()
                key = item.name
                if item.is_record:
                    pending_size = 0
                    yield item, tuple(stack)
                elif len(stack) > 1 and (
                    not item.is_list_item or names is None or any(ancestor.is_record for ancestor in stack)
                ):
                    for name, values in item.values.items():
                        stack[-1].values[f"{key}.{name}"] += values
                        pending_size += len(key) + len(name)
            case _:
                stack[-1].values[key].append(cell := format_cell(value))
                pending_size += len(key) + len(cell)
        check_record_size(pending_size, path)
        if len(is_list) > _MAX_DEPTH:
            raise PlenaryError(f"{path} is nested more than {_MAX_DEPTH} levels deep.")
