"""`--with`: add a course's own files to every upload."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from properties.errors import UsageError
from properties.grading.uploads.disk import own_files
from properties.grading.uploads.upload import Upload


def with_helpers(
    uploads: Sequence[Upload], folder: Path, labs: Mapping[str, Sequence[str]]
) -> list[Upload]:
    """Each upload with the files of `folder`, in place of any of the same name."""
    if not os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        raise UsageError(f"--with takes a folder of helper files, and {folder} is not a folder.")
    helpers = own_files(folder.resolve())
    if not helpers:
        raise UsageError(f"--with {folder} holds no files.")
    return [
        _supplied(upload, helpers, labs[upload.lab][0]) if upload.lab else upload
        for upload in uploads
    ]


def _supplied(upload: Upload, helpers: Mapping[str, Path], module: str) -> Upload:
    if _is_displaced(module, helpers):
        raise UsageError(
            f"--with has a {module}, which would be graded in place of each learner's own."
        )
    kept = {name: path for name, path in upload.files.items() if not _is_displaced(name, helpers)}
    return replace(
        upload,
        files={**kept, **helpers},
        file_problems={
            name: why for name, why in upload.file_problems.items() if name not in helpers
        },
        from_notebooks={name: file for name, file in upload.from_notebooks.items() if name in kept},
        supplied=frozenset(helpers),
    )


def _is_displaced(name: str, helpers: Mapping[str, Path]) -> bool:
    """Whether a file cannot stand beside the helpers, on a disk that ignores case too."""
    own = PurePosixPath(name.casefold())
    others = (PurePosixPath(helper.casefold()) for helper in helpers)
    return any(own.is_relative_to(other) or other.is_relative_to(own) for other in others)
