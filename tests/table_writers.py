"""Writers that save a data frame in the table formats of Excel, Stata, R and pandas."""

import re
import zipfile

import rdata


def _build_r_text_writer(separator):
    """Return a writer like R's write.table: row names without a header, and backslash-escaped quotation marks."""

    def format_cell(value):
        if isinstance(value, str):
            return '"' + value.replace('"', '\\"') + '"'
        return "NA" if value is None or value != value else f"{value:g}"

    def write_frame(frame, path):
        rows = [frame.columns, *([str(number), *row] for number, row in enumerate(frame.to_numpy().tolist(), 1))]
        path.write_text("".join(separator.join(map(format_cell, row)) + "\n" for row in rows), encoding="utf-8")

    return write_frame


WRITERS_BY_FILE_NAME = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "windows.csv": lambda frame, path: frame.to_csv(path, sep=";", index=False, encoding="cp1252"),
    "unicode.txt": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "r.tsv": _build_r_text_writer("\t"),
    "r.txt": _build_r_text_writer(" "),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "a.rds": lambda frame, path: rdata.write_rds(path, frame.convert_dtypes(convert_integer=False)),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
}


def save_table(frame, path):
    """Write `frame` to `path` with the writer for its name or suffix, and return `path`."""
    WRITERS_BY_FILE_NAME.get(path.name, WRITERS_BY_FILE_NAME.get(f"a{path.suffix}"))(frame, path)
    return path


def save_with_shared_strings(frame, path):
    """Write `frame` to `path` like Excel, whose cells contain indices into a shared string table."""
    frame.to_excel(path, index=False, engine="openpyxl")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    texts, sheet_name = [], "xl/worksheets/sheet1.xml"

    def replace_with_index(match):
        texts.append(match[1])
        return f't="s"><v>{len(texts) - 1}</v>'

    members[sheet_name] = re.sub(r't="inlineStr"><is>(.*?)</is>', replace_with_index, members[sheet_name])
    assert texts
    string_items = "".join(f"<si>{text}</si>" for text in texts)
    members["xl/sharedStrings.xml"] = (
        f'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">{string_items}</sst>'
    )
    content_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{content_type}"/></Types>'
    members["[Content_Types].xml"] = members["[Content_Types].xml"].replace("</Types>", entry)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path
