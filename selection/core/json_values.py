"""Convert any value to one that JSON can hold."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np


def as_json(value: Any) -> Any:
    """Return the value in plain types: None for NaN and infinity, and one line of text for any other object."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    one_line = " ".join(str(value).split())
    return re.sub(r" at 0x[0-9a-f]+", "", one_line)  # an address differs in every process


def params_as_json(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return an estimator's parameters in plain types. An infinite one, such as C, becomes "inf" and not None."""
    return {
        key: str(value) if isinstance(value, float) and math.isinf(value) else as_json(value)
        for key, value in params.items()
    }


def json_text(value: Any) -> str:
    """Return a list or a mapping as JSON text, to be one entry of a table."""
    return json.dumps(value, ensure_ascii=False)
