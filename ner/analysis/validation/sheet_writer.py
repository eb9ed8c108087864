"""Output of a sample as a workbook or a CSV file for a coder."""

from collections.abc import Sequence
from typing import Any, BinaryIO

from ner.analysis.query import Record
from ner.analysis.rendering import INVALID_XML_PATTERN, write_csv_file
from ner.analysis.validation.population import Population
from ner.analysis.validation.sampling import END_MARK, START_MARK

_CHOICES = {"is_right": "yes,no", "stance": "negative,neutral,positive"}
_PROMPTS = {
    "is_right": "Does the marked text name the entity? Answer yes or no.",
    "stance": "If it does: is the speaker negative, neutral or positive towards that entity?",
}
_WIDTHS = {"id": 6, "sentence": 85, "text": 20, "entity": 16, "preceding_text": 60, "agenda_title": 40}
_DEFAULT_WIDTH = 12
# These columns reveal the model's decision, which would bias the coder.
_HIDDEN_COLUMNS = ("kind", "inclusion_probability", "key")
_MAX_LISTED_NAMES = 12
_INSTRUCTIONS = f"""\
Each row has a sentence in which some text is marked {START_MARK}like this{END_MARK}. Plenary counted some of \
these texts and left out others. The last three columns tell which, so do not look at them. In Excel they are hidden.
In the column is_right, write yes if the marked text names the entity of that row, and no if it does not. Inflected \
forms, misspellings and compound words count, and so does a mark that is a little too short or too long.
If you wrote yes, use the column stance for the speaker's attitude to that entity: negative, neutral or positive. \
Judge the attitude, not the mood: "Bombs fall on X" is not negative towards X. If you do not study stance, \
leave it empty.
Leave a language empty if you cannot read it. Otherwise work from the top and decide the hard cases too, because \
skipping them would flatter the result.
You may sort and filter whole rows, and add or delete columns. Keep the columns is_right, stance and key, and do not \
change key."""


def build_instructions(population: Population) -> list[str]:
    """Return the paragraphs for the coder, including what counts as each target."""
    paragraphs = _INSTRUCTIONS.split("\n")
    for target in population.targets:
        names = population.get_entities(target)["entity"].unique().tolist()
        listed_names = ", ".join(names[:_MAX_LISTED_NAMES]) + (" and others" if names[_MAX_LISTED_NAMES:] else "")
        scope = "" if population.design.is_related else " An adjective, a people or a government does not count."
        paragraphs.append(f"These count as {target}, in any language: {listed_names or target}.{scope}")
    return paragraphs


def write_csv_sheet(rows: Sequence[Record], stream: BinaryIO) -> None:
    write_csv_file(list(rows[0]), (list(row.values()) for row in rows), stream)


def write_workbook(rows: Sequence[Record], instructions: Sequence[str], stream: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook()
    sheet = workbook.active
    sheet.title, sheet.freeze_panes = "Sample", "A2"
    for column_number, name in enumerate(rows[0], 1):
        header = sheet.cell(1, column_number, name)
        header.font, letter = Font(bold=True), header.column_letter
        sheet.column_dimensions[letter].width = _WIDTHS.get(name, _DEFAULT_WIDTH)
        sheet.column_dimensions[letter].hidden = name in _HIDDEN_COLUMNS
        for row_number, row in enumerate(rows, 2):
            _set_value(sheet.cell(row_number, column_number), row[name], should_wrap=name in ("sentence", "text"))
        if name in _CHOICES:
            header.fill = PatternFill("solid", fgColor="FFE699")
            choices = DataValidation(
                "list", formula1=f'"{_CHOICES[name]}"', prompt=_PROMPTS[name], showInputMessage=True
            )
            choices.add(f"{letter}2:{letter}{len(rows) + 1}")
            sheet.add_data_validation(choices)
    # The filter's range makes a sort move the hidden columns too.
    sheet.auto_filter.ref = sheet.dimensions
    instruction_sheet = workbook.create_sheet("Instructions")
    instruction_sheet.column_dimensions["A"].width = 120
    for row_number, paragraph in enumerate(instructions, 1):
        _set_value(instruction_sheet.cell(row_number, 1), paragraph, should_wrap=True)
    workbook.save(stream)


def _set_value(cell: Any, value: object, *, should_wrap: bool) -> None:
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont
    from openpyxl.styles import Alignment

    cell.alignment = Alignment(wrap_text=should_wrap, vertical="top")
    if not isinstance(value, str):
        cell.value = value
        return
    text = INVALID_XML_PATTERN.sub("", value)
    start = text.find(START_MARK)
    if 0 <= start < (end := text.find(END_MARK, start) + len(END_MARK)):
        marked_text = TextBlock(InlineFont(b=True, color="C00000"), text[start:end])
        cell.value = CellRichText([part for part in (text[:start], marked_text, text[end:]) if part])
    else:
        cell.value = text
    # Without an explicit type, text that starts with = is stored as a formula.
    cell.data_type = "s"
