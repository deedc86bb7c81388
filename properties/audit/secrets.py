"""Tell a secret from a setting among environment variables."""

import re

PLACEHOLDER = "placeholder"

_ALWAYS = re.compile(r"(^|_)(API_?KEY|API_TOKEN|SECRET|PASSWORD)$")
_OFTEN = re.compile(r"(^|_)(KEY|TOKEN)$")
_SETTINGS = re.compile(r"(^|_)(MAX|MIN|NUM|SORT|PRIMARY|PARTITION|CACHE|STOP|EOS|PAD)_")
_SHORTEST = 16


def is_secret(name: str) -> bool:
    """By its name alone."""
    return bool(_ALWAYS.search(name) or (_OFTEN.search(name) and not _SETTINGS.search(name)))


def hidden(name: str, value: str) -> str:
    """What the graph sees of a variable that is set. `SPLIT_TOKEN=---` is too short for a key."""
    if "WEBHOOK" in name and "://" in value:  # its path is the secret, and a report would show it
        return "https://placeholder.invalid/webhook"
    secret = _ALWAYS.search(name) or (is_secret(name) and len(value) >= _SHORTEST)
    return PLACEHOLDER if secret and value else value
