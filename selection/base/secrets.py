"""Keep a tracking URI's password out of everything that is stored or shown."""

import os
import re
from urllib.parse import quote

_MASK = "***"
# Groups 1 and 2 match "://user:" and a password before "@"; groups 3 and 4 match "?password=" and its value.
_PASSWORD = re.compile(r"(://[^:/@\s]*:)(\S+)(?=@)|([?&](?:password|pwd)=)([^&\s'\"]+)", re.IGNORECASE)
_VARIABLE = "SELECTION_TRACKING_PASSWORD"


def redact(text: str) -> str:
    return _PASSWORD.sub(lambda match: (match[1] or match[3]) + _MASK, text)


def withhold(text: str) -> str:
    """Return the text redacted, and keep its password in the environment, which launched jobs inherit.

    Hydra's launchers write configs to disk, so no config may hold it.
    """
    if (match := _PASSWORD.search(text)) and (password := match[2] or match[4]) != _MASK:
        os.environ[_VARIABLE] = password
    return redact(text)


def restore(uri: str) -> str:
    """Return a redacted URI with the password that `withhold` kept put back."""
    password = quote(os.environ.get(_VARIABLE, _MASK), safe="%*")
    return uri.replace(f":{_MASK}@", f":{password}@").replace(f"={_MASK}", f"={password}")
