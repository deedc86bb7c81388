"""Put in each notebook's place the files that it stands for."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from properties import decoding
from properties.grading.uploads import ipynb
from properties.grading.uploads.archives import Archives
from properties.grading.uploads.names import Names, shape
from properties.grading.uploads.tree import NAME, Cells, File, Folder
from properties.language import tr

IsStarter = Callable[[str, bytes], bool]
"""Whether these bytes are the untouched starter of the lab's file with this name."""


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def unfold(folders: Sequence[Folder], names: Names, archives: Archives) -> None:
    fetched = archives.fetch(file for at in folders for file in at.files if is_notebook(file.name))
    for folder in folders:
        shapes = Counter(map(shape, {file.name.rpartition(".")[0] for file in folder.files}))
        files, folder.files = folder.files, [file for file in folder.files if file not in fetched]
        for file in (each for each in files if each in fetched):
            stem = file.name.rpartition(".")[0]
            # What `s17.ipynb` writes beside `s18.ipynb` keeps its owner's name.
            numbered = stem if shape(stem) and shapes[shape(stem)] > 1 else ""
            owner, _ = names.affixed(f"{stem}.py") or (numbered, "")
            for name, made in _files(fetched[file], f"{stem}.py", names, archives.scratch):
                name = f"{owner}_{name}" if owner and name != f"{stem}.py" else name
                folder.files.append(replace(made, name=name, original=file.label))


def set_starters_aside(
    folders: Sequence[Folder], names: Names, archives: Archives, is_starter: IsStarter
) -> None:
    """Where the work was done in a notebook, drop the untouched starters that would win over it."""
    with_notebooks = [folder for folder in folders if any(file.cells for file in folder.files)]
    fetched = archives.fetch(
        file
        for folder in with_notebooks
        for file in folder.files
        if not file.cells and names.canonical(file.name)
    )
    for folder in with_notebooks:
        starters = {
            file: name
            for file in folder.files
            if file in fetched
            and not fetched[file].problem
            and is_starter(
                name := names.canonical(file.name) or "", fetched[file].source.read_bytes()
            )
        }
        made = {names.canonical(file.name) for file in folder.files if file.cells}
        modules = [name for name in starters.values() if names.lab_of(name)]
        unnamed = [
            file
            for file in folder.files
            if file.is_notebook and not (names.canonical(file.name) or names.affixed(file.name))
        ]
        # `Untitled.ipynb` has no lab in its name, but the starter beside it has.
        if len(modules) == len(unnamed) == 1 and modules[0] not in made:
            folder.files[folder.files.index(unnamed[0])] = replace(unnamed[0], name=modules[0])
            made.add(modules[0])
        replaced = [file for file, name in starters.items() if name in made]
        folder.files = [file for file in folder.files if file not in replaced]


def _files(file: File, module: str, names: Names, scratch: Path) -> Iterator[tuple[str, File]]:
    try:
        if file.problem:
            raise ValueError
        code, written = ipynb.read(decoding.read_text(file.source, "it"))
    except Exception as error:
        why = str(error).rstrip(".")[:60]
        problem = file.problem or tr(
            "{file} cannot be read as a notebook: {why}.", file=NAME, why=why
        )
        yield module, replace(file, problem=problem, cells=Cells(file.source, (), whole=True))
        return
    scripts = {PurePosixPath(path).name: script for path, script in written.items()}
    if not any(map(names.lab_of, scripts)):
        scripts.setdefault(module, code)
    for name, script in scripts.items():
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as made:
            size = made.write(
                "".join(f"{line}\n" for line in script.lines).encode(errors="replace")
            )
        cells = Cells(file.source, tuple(script.places), whole=script is code)
        yield name, File(name, size, Path(made.name), cells=cells)
