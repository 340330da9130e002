"""Read ARFF, the text format of Weka and OpenML, into a `Sheet` whose columns have their declared types."""

import re
from functools import partial

import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.formats.assemble import typed_sheet
from selection.data.formats.compressed import check_table_size
from selection.data.sheet import Sheet

_WORD = r"""(?:'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|[^\s,{}'"]++)"""
_DECLARATION = re.compile(r"^[ \t]*@(relation|attribute)\b(.*)", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(rf"\s*+(?P<name>{_WORD})\s*+(?P<kind>\w++|\{{(?:\s*+{_WORD}\s*+,)*+\s*+{_WORD}\s*+\}})")
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "string", "date": "string"}


def read_arff(text: bytes, label: str) -> Sheet:
    import arff

    plain, declarations = _DECLARATION.subn(partial(_plain_declaration, label=label), text.decode())
    check_table_size(declarations * text.count(b"\n"), text, label)  # sparse rows are filled in
    try:
        file = arff.loads(plain.replace("\n\t", "\n "))
    except arff.ArffException as error:
        error.message = error.message.replace("%", "%%").replace("%%d", "%d")  # the library formats it with the line
        raise SelectionError(f"{label} is not valid ARFF ({str(error)[:200]}). Correct that line.") from None
    except (ValueError, IndexError) as error:
        raise SelectionError(f"{label} is not valid ARFF ({str(error)[:200]}). Save it again.") from None

    names = [name for name, _ in file["attributes"]]
    types = [pa.float64() if kind == "NUMERIC" else pa.string() for _, kind in file["attributes"]]
    columns = [pa.array(cells, kind) for cells, kind in zip(zip(*file["data"], strict=True), types, strict=False)]
    nominal = [name for name, kind in file["attributes"] if isinstance(kind, list)]
    return typed_sheet(label, names, columns, categories=nominal)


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
