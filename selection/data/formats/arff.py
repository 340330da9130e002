"""Read ARFF, the text format of Weka and OpenML, into a `Sheet` whose columns have their declared types."""

import itertools
import re
from dataclasses import replace
from functools import partial

import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.formats.assemble import typed_sheet
from selection.data.formats.compressed import check_table_size
from selection.data.formats.header import NUMBER
from selection.data.sheet import Sheet

_WORD = r"""(?:'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|[^\s,{}'"]++)"""
_DECLARATION = re.compile(r"^[ \t]*@(relation|attribute)\b(.*)", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(rf"\s*+(?P<name>{_WORD})\s*+(?P<kind>\w++|\{{(?:\s*+{_WORD}\s*+,)*+\s*+{_WORD}\s*+\}})")
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "string", "date": "string"}
_DATA = re.compile(r"^[ \t]*@data\b.*", re.IGNORECASE | re.MULTILINE)
_ROW = re.compile(r"^[ \t]*+[^\s%]", re.MULTILINE)
_UNUSUAL = re.compile(r"[%{}]|[^\s,][ \t]++[^\s,]")  # else a row is values with commas between them
# A % starts no comment where it is part of a value, since people leave 50% unquoted.
_TOKEN = re.compile(rf"(,)[ \t]*+(%[^\s,{{}}]*+)|(?<![^\s}}'\"])%.*|({_WORD}|\S)")
_WEIGHT_COLUMN = "row_weight"


def read_arff(text: bytes, label: str) -> Sheet:
    import arff

    head, *body = _DATA.split(text.decode(), maxsplit=1)
    head, declarations = _DECLARATION.subn(partial(_plain_declaration, label=label), head)
    data = "".join(body)
    check_table_size(declarations * len(_ROW.findall(data)), text, label)  # sparse rows are filled in
    rows, weights = zip(*map(_plain_row, data.split("\n")), strict=True)
    try:
        file = arff.loads(head.replace("\n\t", "\n ") + "@data" * len(body) + "\n".join(rows))
    except arff.ArffException as error:
        error.message = error.message.replace("%", "%%").replace("%%d", "%d")  # the library formats it with the line
        raise SelectionError(f"{label} is not valid ARFF ({str(error)[:200]}). Correct that line.") from None
    except (ValueError, IndexError) as error:
        raise SelectionError(f"{label} is not valid ARFF ({str(error)[:200]}). Save it again.") from None

    names = [name for name, _ in file["attributes"]]
    types = [pa.float64() if kind == "NUMERIC" else pa.string() for _, kind in file["attributes"]]
    columns = [pa.array(cells, kind) for cells, kind in zip(zip(*file["data"], strict=True), types, strict=False)]
    nominal = [name for name, kind in file["attributes"] if isinstance(kind, list)]
    if all(weight is None for weight in weights):
        return typed_sheet(label, names, columns, categories=nominal)
    by_row = [1.0 if weight is None else weight for row, weight in zip(rows, weights, strict=True) if row]
    sheet = typed_sheet(label, [*names, _WEIGHT_COLUMN], [*columns, pa.array(by_row)], categories=nominal)
    return replace(sheet, beside={_WEIGHT_COLUMN: f"row weights, which data.weight={_WEIGHT_COLUMN} applies"})


def _plain_row(line: str) -> tuple[str, float | None]:
    """Return a row for the arff library, which takes no comment, weight or tab; and the row's weight, if it has one."""
    if not _UNUSUAL.search(line):
        return line.strip(), None
    tokens = [token for groups in _TOKEN.findall(line) for token in groups if token]
    weight = None
    if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] and NUMBER.fullmatch(tokens[-2]):
        weight, tokens = float(tokens[-2]), tokens[: -4 if tokens[-4] == "," else -3]
    if tokens[:1] == ["{"]:  # sparse: pairs of an index and a value
        words = [token for token in tokens[1:-1] if token != ","]
        pairs = (" ".join(words[at : at + 2]) for at in range(0, len(words), 2))
        return "{" + ",".join(pairs) + tokens[-1], weight
    # Two values with only space between them get a comma.
    commas = ["," if "," not in pair else "" for pair in itertools.pairwise(tokens)]
    return "".join(token + comma for token, comma in itertools.zip_longest(tokens, commas, fillvalue="")), weight


def _plain_declaration(line: re.Match[str], label: str) -> str:
    """Simplify a declaration for the arff library, which rejects Weka's tabs, comments, ranges and dates.

    An `integer` is declared numeric, since Weka allows fractions in one.
    """
    if line[1].lower() == "relation":
        return "@relation table"
    attribute = _ATTRIBUTE.match(line[2])
    kind = attribute and (attribute["kind"] if "{" in attribute["kind"] else _KINDS.get(attribute["kind"].lower()))
    if not attribute or not kind:
        raise SelectionError(
            f"{label}: the ARFF attribute {line[2].strip()[:60]!r} cannot be read. Declare it as numeric, string, "
            "date or a list such as {a,'b c'}."
        )
    return f"@attribute {attribute['name']} {kind}"
