"""A small clean table, the ways that people save it, and helpers to read it."""

import bz2
import gzip
import io
import lzma
import shlex
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import write

from selection import SelectionError
from selection.data.load import load
from selection.data.spec import DataSpec

SIZE = [1.5, 2.25, np.nan, 1234.5, 0.125, 7.0, -3.5, 8.75]
KIND = ["café", "tea", "café", "tea", "tea", "café", "tea", "café"]
Y = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5]
FRAME = pd.DataFrame({"size": SIZE, "kind": KIND, "y": Y})
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()


def read(content=None, name="d.csv", **keys):
    if content is not None:
        write(name, content)
    return load(DataSpec(**{"path": name, "target": "y"} | keys), 0)


def message(content, **keys):
    with pytest.raises(SelectionError) as caught:
        read(content, **keys)
    return str(caught.value)


def assert_clean(dataset):
    assert [name.lower() for name in dataset.features] == ["size", "kind"]
    np.testing.assert_array_equal(dataset.rows.X.iloc[:, 0], SIZE)
    assert dataset.rows.X.iloc[:, 1].tolist() == KIND and dataset.rows.y.tolist() == Y


def lines(*parts):
    return "\n".join(parts) + "\n"


def numbered(template, values=range(1, 21)):
    return lines("a,y", *(f'"{template.format(value)}",{row}.5' for row, value in enumerate(values)))


def saved(save):
    """What a writer puts into a file."""
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(members):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return saved(save)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = name if name in ("hidden", "veryHidden") else "visible"
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def suggested(text):
    """The overrides that end a line of a message, as a shell splits them."""
    return shlex.split(text[text.rindex(": ") + 2 :])


ARFF_HEAD = "@relation d\n@attribute size numeric\n@attribute kind {tea,café}\n@attribute y numeric\n@data\n"

SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": FRAME.to_string(index=False),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands with points": FRAME.to_csv(index=False, sep=";", decimal=",").replace("1234,5", "1.234,5"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " , "),
    "space before quote": CLEAN.replace(",tea", ', "tea"'),
    "title": lines("Survey, 2024", "", CLEAN),
    "notes": lines("Exported,today", "Target,y", ",,", CLEAN),
    "sep line": lines("sep=;", CLEAN.replace(",", ";")),
    "empty rows": lines(HEADER, *ROWS[:3], "", "   ", ",,", *ROWS[3:], ",,", ""),
    "empty columns": lines(*(f",{line},," for line in CLEAN.splitlines())),
    "question mark": CLEAN.replace("\n,", "\n?,"),
    "NA": CLEAN.replace("\n,", "\n NA ,"),
    "upper case": lines(HEADER.upper(), *ROWS),
    "pandas index": FRAME.to_csv(),
    "pandas index, saved twice": FRAME.to_csv(index_label="Unnamed: 0"),
    "R row names": lines(HEADER, *(f'"{i + 1}",{row}' for i, row in enumerate(ROWS))),
    "a name in every row": FRAME.assign(who=list("abcdefgh")).to_csv(index=False),
    "one text in every row": FRAME.assign(source="export").to_csv(index=False),
    "copy of the target": FRAME.assign(again=Y).to_csv(index=False),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"d/": "", "d/d.csv": CLEAN, "d/README.txt": "notes", "__MACOSX/d/._d.csv": "\0"}),
    "gzip in zip": zipped({"d.csv.gz": gzip.compress(CLEAN.encode())}),
    "workbook in zip": zipped({"d.xlsx": saved(lambda file: FRAME.to_excel(file, index=False))}),
    "feather": saved(FRAME.to_feather),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "stata": saved(lambda file: FRAME.to_stata(file, version=118)),
    "old stata": saved(lambda file: FRAME.to_stata(file, version=114)),
    "arff": ARFF_HEAD + FRAME.to_csv(index=False, header=False, na_rep="?"),
    "a row number": FRAME.assign(No=range(1, 9)).to_csv(index=False),
    "pandas index that repeats": FRAME.set_axis([0, 1, 2, 3] * 2).to_csv(index_label="Unnamed: 0"),
    "parquet with an index that repeats": FRAME.set_axis([3, 5] * 4).to_parquet(),
    "parquet with a named index": FRAME.set_axis(pd.Index(list("aabbccdd"), name="site")).to_parquet(),
    "parquet of text alone": FRAME.astype(str).to_parquet(),
    "parquet": FRAME.set_axis(range(5, 21, 2)).sample(frac=1, random_state=0).sort_index().to_parquet(index=True),
}
