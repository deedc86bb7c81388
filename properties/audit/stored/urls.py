"""Tell a database's URL from a file's name, and keep its password out of sight."""

import re
from urllib.parse import unquote

from properties.errors import UsageError

FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
MALFORMED = (
    f"The URL of --checkpoints is not valid. Write it as {FORM}, with each @, /, ?, & and % "
    "within a part percent-encoded: %40, %2F, %3F, %26 and %25."
)

_CONNECTION = re.compile(r"://|^\W*postgres(ql)?:|(^|\s)(host|dbname|user|password)\s*=")
# Stricter than libpq, which would take a part of an unescaped password for the host and quote it.
_URL = re.compile(
    r"(?P<scheme>postgres(ql)?)(\+\w+)?://"
    r"((?P<user>[^:@/?]*)(?P<password>:[^@/?]*)?@)?"
    r"(?P<place>((\[[\w:.%]+\]|[^:@/?,\[]*)(:\d+)?(,|(?=[/?]|$)))+(/[^@?]*)?)"
    r"(\?(?P<query>[^@]*))?"
)
_SECRET_PARAMETER = re.compile(r"password|secret|^scram_", re.IGNORECASE)


def is_connection(source: str) -> bool:
    """Whether it is meant for a server, be it well formed or not."""
    return bool(_CONNECTION.search(source))


def for_libpq(url: str) -> str:
    """Without the name of a driver, which SQLAlchemy's URLs have."""
    return re.sub(r"^(\w+)\+\w+", r"\1", url)


def without_password(source: str) -> str:
    """A file's name, or a URL that may be shown. Raises UsageError for any other connection."""
    if not is_connection(source):
        return source
    parts = _URL.fullmatch(source)
    is_postgres = source.startswith("postgres")
    del source  # pytest shows the arguments of the function that raises
    if not parts:
        other = f"--checkpoints takes the name of a SQLite file, or a URL such as {FORM}."
        raise UsageError(MALFORMED if is_postgres else other)
    settings = [
        setting
        for setting in (parts["query"] or "").split("&")
        if "=" in setting and not _SECRET_PARAMETER.search(unquote(setting.partition("=")[0]))
    ]
    user = f"{parts['user']}@" if parts["user"] else ""
    return f"{parts['scheme']}://{user}{parts['place']}{'?' * bool(settings)}{'&'.join(settings)}"
