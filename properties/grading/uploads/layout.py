"""Decide, from names alone, which folders are submissions and which files are theirs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from properties.grading.uploads import names as naming
from properties.grading.uploads.names import Names
from properties.grading.uploads.support import support_files
from properties.grading.uploads.tree import File, Folder

_LISTED = 5


@dataclass(frozen=True)
class Claim:
    """One submission's files for one lab, before any of them is read."""

    submission: str
    lab: str | None
    candidates: dict[str, list[File]] = field(default_factory=dict)
    """The files that could be each of the lab's own."""
    support: dict[str, File] = field(default_factory=dict)
    problem: str | None = None


class Layout:
    """Finds the claims in a tree. `only` is the one lab wanted, if there is one."""

    def __init__(self, names: Names, only: str | None) -> None:
        self._names = names
        self._only = only
        self._labs: dict[Folder, frozenset[str]] = {}
        self._repeating: dict[Folder, bool] = {}

    def claims(self, root: Folder, at: str) -> list[Claim]:
        """At least one claim: where nothing can be graded, it says why."""
        return self._learner(root, at, top=True)

    def claim_module(self, folder: Folder, at: str, lab: str, module: File) -> Claim:
        """The claim of a module that was named outright, with what lies beside it."""
        return self._claim(folder, at, lab, [module], self._is_class(folder, top=False))

    def _learner(self, folder: Folder, at: str, *, top: bool = False) -> list[Claim]:
        return list(self._visit(folder, at, top, ())) or self._unnamed(folder, at, top)

    def _visit(self, folder: Folder, at: str, top: bool, above: Sequence[File]) -> Iterator[Claim]:
        modules = self._modules(folder)
        is_class = self._is_class(folder, top=top)
        for lab, files in modules.items():
            if self._only in (None, lab):
                yield self._claim(folder, at, lab, files, is_class, above)
        children = folder.folders.values()
        shapes = {naming.shape(child.name) for child in children if self._labs_in(child)} - {None}
        wraps = top and not modules and len(self._people(folder, or_empty=True)) <= 1
        for child in children:
            path = _join(at, child.name)
            is_part = self._names.is_part_of_a_learner(child.name)
            numbered = not is_part and naming.shape(child.name) in shapes
            if self._labs_in(child):
                if is_class and (not is_part or self._repeats(folder)):
                    yield from self._learner(child, path, top=wraps)
                elif not self._is_aside(child, modules):
                    shared = () if is_class or modules else [*folder.files, *above]
                    yield from self._visit(child, path, wraps, shared)
            elif child.kind == "share" or numbered or (is_class and self._is_person(child)):
                yield from self._learner(child, path)
            elif wraps and not self._labs_in(folder) and self._is_person(child):
                yield from self._visit(child, path, True, ())

    def _is_class(self, folder: Folder, *, top: bool) -> bool:
        """Whether the subfolders are different people's."""
        people = self._people(folder)
        if len(people) > 1 or any(child.kind == "share" for child in people):
            return True
        if self._modules(folder):
            return False
        if self._labs_in(folder):
            return top and (bool(people) or self._repeats(folder))
        # Nobody has handed in a module by its name.
        has_work = any(
            naming.could_be_a_module(file.name) or self._names.canonical(file.name)
            for file in folder.files
        )
        return top and not has_work and len(self._people(folder, or_empty=True)) > 1

    def _people(self, folder: Folder, *, or_empty: bool = False) -> list[Folder]:
        return [
            child
            for child in folder.folders.values()
            if self._is_person(child) and (or_empty or self._labs_in(child))
        ]

    def _is_person(self, folder: Folder) -> bool:
        return folder.kind == "share" or not (
            self._names.is_part_of_a_learner(folder.name)
            or naming.is_support_folder(folder.name)
            or naming.is_backup_folder(folder.name)
        )

    def _repeats(self, folder: Folder) -> bool:
        """Whether two subfolders hold the same lab."""
        if folder not in self._repeating:
            counts = Counter(
                lab for child in folder.folders.values() for lab in self._labs_in(child)
            )
            self._repeating[folder] = max(counts.values(), default=0) > 1
        return self._repeating[folder]

    def _is_aside(self, child: Folder, modules: dict[str, list[File]]) -> bool:
        """Whether a subfolder of a submission is a copy of it or a package that it imports."""
        if not modules:
            return False
        if self._labs_in(child) <= modules.keys():
            return not self._is_person(child)
        return self._is_package(child)

    def _is_package(self, folder: Folder) -> bool:
        """Whether a folder is code to import, where a `state.py` is not the lab's."""
        if folder.kind != "folder" or self._names.is_part_of_a_learner(folder.name):
            return False
        names = [file.name for file in folder.files]
        if any(self._names.canonical(name) and not self._names.lab_of(name) for name in names):
            return False
        return "__init__.py" in names or naming.is_support_folder(folder.name)

    def _modules(self, folder: Folder) -> dict[str, list[File]]:
        modules = defaultdict(list)
        for file in folder.files:
            if lab := self._names.lab_of(file.name):
                modules[lab].append(file)
        return dict(modules)

    def _labs_in(self, folder: Folder) -> frozenset[str]:
        if folder not in self._labs:
            below = map(self._labs_in, folder.folders.values())
            self._labs[folder] = frozenset(self._modules(folder)).union(*below)
        return self._labs[folder]

    def _claim(
        self,
        folder: Folder,
        at: str,
        lab: str,
        modules: list[File],
        is_class: bool = False,
        above: Sequence[File] = (),
    ) -> Claim:
        own = [
            child
            for child in folder.folders.values()
            if child.kind == "folder"
            and not naming.is_backup_folder(child.name)
            and not (is_class and self._is_person(child))
            and (not self._labs_in(child) or self._is_package(child))
        ]
        below = [file for child in own for inner in child.walk() for file in inner.files]
        module, *reports = self._names.labs[lab]
        candidates = {module: modules}
        for report in reports:
            for files in (folder.files, below, above):
                if found := [file for file in files if self._names.canonical(file.name) == report]:
                    candidates[report] = found
                    break
        beside = [file for file in folder.files if file not in modules]
        return Claim(at, lab, candidates, support_files(beside, own, lab, self._names))

    def _unnamed(self, folder: Folder, at: str, top: bool) -> list[Claim]:
        """A learner with no module by its name: `--lab` takes what Python they have."""
        if self._only is None:
            return [self._nothing(folder, at)]
        inner, path = folder, at
        while not (files := self._spare_modules(inner)):
            children = [c for c in inner.folders.values() if not naming.is_support_folder(c.name)]
            if len(children) != 1:
                return [self._nothing(folder, at)]
            inner, path = children[0], _join(path, children[0].name)
        shapes = {naming.shape(file.name) for file in files}
        if top and len(files) > 1 and len(shapes) == 1 and None not in shapes:
            module = self._names.labs[self._only][0]
            return [Claim(_join(path, file.name), self._only, {module: [file]}) for file in files]
        return [self._claim(inner, path, self._only, files)]

    def _spare_modules(self, folder: Folder) -> list[File]:
        if self._labs_in(folder):
            return []
        return [file for file in folder.files if naming.could_be_a_module(file.name)]

    def _nothing(self, folder: Folder, at: str) -> Claim:
        problems = [inner.problem for inner in folder.walk() if inner.problem]
        if problems:
            return Claim(at, None, problem=" ".join(problems[:_LISTED]))
        labs = [self._only] if self._only else list(self._names.labs)
        wanted = " or ".join(self._names.labs[lab][0] for lab in labs)
        found = sorted({file.label for inner in folder.walk() for file in inner.files})
        held = f"It holds {listed(found)}." if found else "It holds no files."
        if not self._only and any(map(naming.could_be_a_module, found)):
            held += " Rename the module, or name its lab with --lab."
        return Claim(at, None, problem=f"No module found: there is no {wanted}. {held}")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def _join(at: str, name: str) -> str:
    return name if at == "." else f"{at.rstrip('/')}/{name}"
