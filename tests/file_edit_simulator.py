"""A simulated user who edits, splits, moves, copies and overwrites tables of synthetic speeches."""

import csv
import random
from itertools import count

VOCABULARY = """harbour school budget river border farmer pension energy forest railway vaccine tariff climate fishery
    airport drought refugee justice museum factory village island mountain winter summer student worker""".split()
SPEAKER_NAMES = ("Ann Lee", "Bo Smith", "Cy Young")
# Each layout is a pair of (columns, has_row_numbers).
COLUMN_LAYOUTS = (
    (("text",), False),
    (("date", "speaker", "text"), False),
    (("id", "speaker", "text"), True),
    (("id", "date", "speaker", "text"), True),
    (("id", "date", "speaker", "text"), False),
)


class FileEditSimulator:
    BOILERPLATE_TEXT = "Thank you."
    TYPO_CHARACTER = "q"
    ACTION_NAMES = """create_file overwrite_file append_rows move_file copy_file resave_file delete_file edit_row
        delete_row split_file copy_subset move_row""".split()

    def __init__(self, directory, seed):
        self.directory, self.random, self.counter = directory, random.Random(seed), count(100)
        # Maps each path to (layout, rows).
        self.files = {}
        # The texts of rows that were edited or deleted, which a warehouse may drop.
        self.superseded_texts = {self.BOILERPLATE_TEXT}

    def get_latest_texts(self):
        return {row["text"] for _, rows in self.files.values() for row in rows} - self.superseded_texts

    def apply_action(self):
        """Apply a random action to a random file, and return the action's name."""
        name = self.random.choice(self.ACTION_NAMES) if self.files else "create_file"
        path = self.random.choice(sorted(self.files)) if self.files else None
        getattr(self, name)(path, *self.files.get(path, (None, None)))
        return name

    def create_file(self, *_):
        self.save_file(self.create_path("speeches.csv"), self.random.choice(COLUMN_LAYOUTS), self.create_rows())

    def overwrite_file(self, path, layout, _):
        self.save_file(path, layout, self.create_rows())

    def append_rows(self, path, layout, rows):
        self.save_file(path, layout, rows + self.create_rows())

    def move_file(self, path, layout, rows):
        self.files[path.rename(self.create_path(self.random.choice((path.name, "renamed.csv"))))] = self.files.pop(path)

    def copy_file(self, _, layout, rows):
        self.save_file(self.create_path("backup.csv"), layout, rows)

    def resave_file(self, path, layout, rows):
        self.save_file(path, layout, rows)

    def delete_file(self, path, *_):
        if len(self.files) > 1:
            path.unlink()
            del self.files[path]

    def edit_row(self, path, layout, rows):
        row = self.random.choice(rows)
        if row["text"] not in self.superseded_texts:
            self.superseded_texts.add(row["text"])
            offset = self.random.randrange(len(row["text"]))
            edited_row = row | {"text": f"{row['text'][:offset]}{self.TYPO_CHARACTER}{row['text'][offset:]}"}
            self.save_file(path, layout, [edited_row if other is row else other for other in rows])

    def delete_row(self, path, layout, rows):
        if len(rows) > 1:
            row = self.random.choice(rows)
            self.superseded_texts.add(row["text"])
            self.save_file(path, layout, [other for other in rows if other is not row])

    def split_file(self, path, layout, rows):
        if len(rows) > 1:
            index = self.random.randrange(1, len(rows))
            self.save_file(path, layout, rows[:index])
            self.save_file(self.create_path("part.csv"), layout, rows[index:])

    def copy_subset(self, _, layout, rows):
        subset = self.random.sample(rows, self.random.randint(1, len(rows)))
        self.save_file(self.create_path("subset.csv"), layout, subset)

    def move_row(self, path, layout, rows):
        targets = [
            other
            for other, (other_layout, other_rows) in sorted(self.files.items())
            if other_layout == layout and rows[-1]["id"] not in {row["id"] for row in other_rows}
        ]
        if targets and len(rows) > 1:
            target = self.random.choice(targets)
            self.save_file(path, layout, rows[:-1])
            self.save_file(target, layout, [*self.files[target][1], rows[-1]])

    def create_rows(self):
        """Return 1 to 5 random rows. Dates, speakers and `BOILERPLATE_TEXT` may repeat."""
        return [
            {
                "id": f"k{next(self.counter)}",
                "date": f"2024-03-0{self.random.randint(1, 2)}",
                "speaker": self.random.choice(SPEAKER_NAMES),
                "text": self.BOILERPLATE_TEXT
                if self.random.random() < 0.2
                else " ".join(self.random.sample(VOCABULARY, 10)),
            }
            for _ in range(self.random.randint(1, 5))
        ]

    def create_path(self, name):
        (directory := self.directory / f"directory-{next(self.counter)}").mkdir(parents=True)
        return directory / name

    def save_file(self, path, layout, rows):
        columns, has_row_numbers = layout
        numbered_rows = [row | {"id": number} if has_row_numbers else row for number, row in enumerate(rows, 1)]
        quoting = self.random.choice((csv.QUOTE_ALL, csv.QUOTE_MINIMAL))
        with path.open("w", encoding=self.random.choice(("utf-8", "utf-8-sig")), newline="") as file:
            writer = csv.writer(file, delimiter=self.random.choice(",;"), quoting=quoting)
            writer.writerows([columns, *([row[name] for name in columns] for row in numbered_rows)])
        self.files[path] = layout, rows
