"""Find the merged cells of an OpenDocument workbook, which the calamine library does not report."""

import io
import zipfile
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_CELLS = f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"

Range = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell, and of its last


def is_ods(content: bytes) -> bool:
    return content.startswith(b"PK") and "content.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist()


def ranges_merged_down(content: bytes) -> dict[str, list[Range]]:
    """Return the ranges that span several rows, by their worksheet's name."""
    document = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    ranges: dict[str, list[Range]] = {}
    found: list[Range] = []
    row = column = 0
    for _, element in ElementTree.iterparse(io.BytesIO(document)):
        if element.tag in _CELLS:
            if (height := _count(element, "rows-spanned")) > 1:
                found.append(((row, column), (row + height - 1, column)))
            column += _count(element, "columns-repeated")
        elif element.tag == f"{_TABLE}table-row":
            row, column = row + _count(element, "rows-repeated"), 0
            element.clear()  # or a large workbook would be held whole
        elif element.tag == f"{_TABLE}table":
            ranges[element.get(f"{_TABLE}name", "")], found, row = found, [], 0
    return ranges


def _count(element: ElementTree.Element, what: str) -> int:
    text = element.get(f"{_TABLE}number-{what}", "")
    return int(text) if text.isdecimal() else 1
