"""Hash several values together with SHA-256. Stored runs are matched by these hashes, so the recipe must not change."""

import hashlib
from typing import Any


def digest(*parts: Any) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(_as_bytes(part))
        hasher.update(b"\0")
    return hasher.hexdigest()


def _as_bytes(part: Any) -> bytes:
    if isinstance(part, bytes):
        return part
    if hasattr(part, "tobytes"):
        return bytes(part.tobytes())
    return repr(part).encode()
