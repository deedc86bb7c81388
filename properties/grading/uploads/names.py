"""Recognise a lab's files and folders under the names that people and browsers give them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

_COPY = r"(?:\s*\(\d{1,3}\)|[- ]\d{1,2}|[-_ ]+(?:copy|복사본|사본)(?: \d+)?|의 사본)"
_COPY_MARKS = re.compile(rf"^copy of |{_COPY}+(?=\.\w+$)", re.IGNORECASE)
# Windows hides extensions, and Notepad adds its own.
_SECOND_EXTENSION = re.compile(r"(\.(?:py|ipynb|json|md|txt))(?:\1|\.txt)$", re.IGNORECASE)
_SEPARATORS = "-_ ."
_NOT_A_PERSON = re.compile(
    r"(?:^|[-_ .])(?:tests?|conftest|utils?|helpers?|reports?|demo|check|run|make|gen|generate"
    r"|grade|setup|types|schemas?|template|starter|example|sample)(?:$|[-_ .])",
    re.IGNORECASE,
)
_VERSION = re.compile(
    r"(?:(?:v(?:er)?\.?|lab)?\d{1,2}|my|final|new|fixed|solution|answer|submit|최종본?|수정본?|제출용?"
    r"|old|backup|bak|orig(?:inal)?|draft|wip|te?mp|백업|[-_ ])+",
    re.IGNORECASE,
)
_SUPPORT_FOLDER = re.compile(
    r"_*(?:assets?|common|configs?|data|datasets?|docs?|figures?|fixtures|helpers?|images?|img|libs?"
    r"|logs?|notebooks?|notes|feedback|out|outputs?|pkg|reports?|resources?|results?|screenshots?|scripts?"
    r"|static|tests?|tools|utils?|env|문서|자료|보고서|이미지|캡처)",
    re.IGNORECASE,
)
_BACKUP_FOLDER = re.compile(
    r"(?:old|backups?|bak|archive|drafts?|previous|starter|template|백업|이전)[-_ \d]*(?:\.zip)?",
    re.IGNORECASE,
)


def without_copy_marks(name: str) -> str:
    """`state.py` for `state (1).py`, `state-1.py` or `state - Copy.py`."""
    return _COPY_MARKS.sub("", _SECOND_EXTENSION.sub(r"\1", name.strip()))


def is_support_folder(name: str) -> bool:
    return _SUPPORT_FOLDER.fullmatch(name) is not None


def is_backup_folder(name: str) -> bool:
    return _BACKUP_FOLDER.fullmatch(name) is not None


def is_version(affix: str) -> bool:
    """Whether the `final` of `state_final.py` tells versions apart, rather than people."""
    return len(affix) <= 20 and not re.search(r"\d{3}", affix) and bool(_VERSION.fullmatch(affix))


def could_be_a_module(name: str) -> bool:
    """Whether `--lab` may take this file for the lab's module."""
    stem, _, extension = name.rpartition(".")
    return extension.lower() == "py" and not stem.startswith("__") and not is_tooling(stem)


def is_tooling(words: str) -> bool:
    return _NOT_A_PERSON.search(words) is not None


@lru_cache(maxsize=4096)
def shape(name: str) -> str | None:
    """What `s001` and `s017.zip` have in common, or None for a name with no number."""
    pattern, numbers = re.subn(r"\d+", "0", name.casefold().removesuffix(".zip"))
    return pattern if numbers else None


class Names:
    """The labs' canonical file names."""

    def __init__(self, labs: Mapping[str, Sequence[str]]) -> None:
        self.labs = labs
        self._modules = {files[0]: lab for lab, files in labs.items()}
        self._canonical = {_key(name): name for files in labs.values() for name in files}
        self._affixed = [
            (name, _affixed(name))
            for name in sorted(self._canonical.values(), key=lambda name: (-len(name), name))
        ]
        ids = "|".join(map(re.escape, labs))
        unit = r"(?:lab|week|hw|day|task|과제|실습)[-_ ]?\d*"
        self._part = re.compile(
            rf"(?:(?:{unit}|\d\d?)[-_ .]*)?(?:ag)?(?:{ids}|hitl)(?:[-_ ]?lab)?|{unit}"
            r"|labs|src|source|code|app|root|work|submission|제출",
            re.IGNORECASE,
        )

    def canonical(self, name: str) -> str | None:
        """The lab's file that `name` is a spelling or a copy of."""
        return self._canonical.get(_key(name))

    def lab_of(self, name: str) -> str | None:
        """The lab whose module `name` is."""
        return self._modules.get(self.canonical(name) or "")

    def affixed(self, name: str) -> tuple[str, str] | None:
        """`("s017", "state.py")` for `s017_state.py` or `state_s017.py`."""
        name = without_copy_marks(name)
        for canonical, pattern in self._affixed:
            if found := pattern.fullmatch(name):
                sides = (side.strip(_SEPARATORS + "()[]") for side in found.groups(""))
                affix = "_".join(filter(None, sides))
                return (affix, canonical) if affix and not is_tooling(affix) else None
        return None

    def is_part_of_a_learner(self, folder: str) -> bool:
        """Whether a folder is named for what it holds (`agstate`, `lab2`, `src`), not for whom."""
        stem = without_copy_marks(folder.lower().removesuffix(".zip") + ".x").removesuffix(".x")
        return self._part.fullmatch(stem) is not None


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    name = without_copy_marks(name)
    return re.sub("[- ]", "_", unicodedata.normalize("NFKC", name).casefold())


def _affixed(canonical: str) -> re.Pattern[str]:
    stem, _, extension = canonical.rpartition(".")
    words = "[-_ ]".join(map(re.escape, stem.split("_")))
    return re.compile(rf"(.*[^a-z])?{words}([^a-z].*)?\.{re.escape(extension)}", re.IGNORECASE)
