"""Decide, from names alone, which folders are submissions and which files are theirs."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from properties.grading.results import Learner
from properties.grading.uploads import names as naming
from properties.grading.uploads.names import Names
from properties.grading.uploads.roles import Roles
from properties.grading.uploads.support import support_files
from properties.grading.uploads.tree import File, Folder
from properties.language import tr

_LISTED = 5


@dataclass(frozen=True)
class Bundle:
    """One submission's files for one lab, before any of them is read."""

    submission: str
    lab: str | None
    candidates: dict[str, list[File]] = field(default_factory=dict)
    """The files that could be each of the lab's own."""
    support: dict[str, File] = field(default_factory=dict)
    problem: str | None = None
    home: str | None = None
    """The learner's own folder. Once that is settled, it is never taken for another's copy."""
    learner: Learner | None = None


class Layout:
    """Finds the bundles in a tree. `only` is the one lab wanted, if there is one."""

    def __init__(self, names: Names, only: str | None) -> None:
        self._names = names
        self._only = only
        self._roles = Roles(names)

    def bundles(self, root: Folder, at: str) -> list[Bundle]:
        """At least one bundle: where nothing can be graded, it says why."""
        return self._learner(root, at, top=True)

    def claim_module(self, folder: Folder, at: str, lab: str, module: File) -> Bundle:
        """The bundle of a module that was named outright, with what lies beside it."""
        bundle = self._claim(folder, at, lab, [module], self._roles.is_class(folder, top=False))
        return replace(bundle, learner=folder.learner)

    def _learner(self, folder: Folder, at: str, *, top: bool = False) -> list[Bundle]:
        top = top and not folder.learner
        bundles = list(self._visit(folder, at, top, ())) or self._unnamed(folder, at, top)
        if folder.learner:  # all is theirs, however much it looks like a class
            bundles = [replace(each, home=None) for each in bundles if each.lab] or [
                self._nothing(folder, at)
            ]
        copies: dict[str | None, list[Bundle]] = {}
        for bundle in bundles:
            if bundle.home is None:
                copies.setdefault(bundle.lab, []).append(bundle)
        merged = [replace(_merged(g, at), home=at, learner=folder.learner) for g in copies.values()]
        return merged + [bundle for bundle in bundles if bundle.home is not None]

    def _visit(self, folder: Folder, at: str, top: bool, above: Sequence[File]) -> Iterator[Bundle]:
        roles = self._roles
        modules = roles.modules(folder)
        is_class = roles.is_class(folder, top=top)
        for lab, files in modules.items():
            if self._only in (None, lab):
                yield self._claim(folder, at, lab, files, is_class, above)
        children = list(folder.folders.values())
        shapes = {naming.shape(child.name) for child in children if roles.labs_in(child)} - {None}
        repeats = roles.repeat_a_lab(children)
        wraps = top and not modules and len(roles.people(folder)) <= 1
        shared = () if is_class or modules else [*folder.files, *above]
        for child in children:
            path = join(at, child.name)
            is_person = roles.is_person(child)
            if not roles.labs_in(child):
                if is_person and (is_class or naming.shape(child.name) in shapes):
                    yield from self._learner(child, path)
                elif is_person and wraps and not roles.labs_in(folder):
                    yield from self._visit(child, path, True, ())
            elif is_class and (is_person or repeats):
                yield from self._learner(child, path, top=wraps)
            elif modules and self._is_aside(child, modules, top):
                continue
            elif top and modules and is_person and roles.labs_in(child) <= modules.keys():
                # A class of one, beside a loose file, cannot be told from a learner's copy.
                yield from self._learner(child, path)
            else:
                yield from self._visit(child, path, wraps, shared)

    def _is_aside(self, child: Folder, modules: dict[str, list[File]], top: bool) -> bool:
        """Whether a subfolder of a submission is its backup, its own zip or a package."""
        roles = self._roles
        if roles.is_class(child, top=False):
            return False
        if naming.is_backup_folder(child.name) or roles.is_package(child):
            return True
        is_own_zip = child.kind == "zip" and not (top and roles.is_person(child))
        return is_own_zip and roles.labs_in(child) <= modules.keys()

    def _claim(
        self,
        folder: Folder,
        at: str,
        lab: str,
        modules: list[File],
        is_class: bool = False,
        above: Sequence[File] = (),
    ) -> Bundle:
        own = [
            child
            for child in folder.folders.values()
            if child.kind == "folder"
            and not naming.is_backup_folder(child.name)
            and not (is_class and self._roles.is_person(child))
            and self._is_support(child, lab)
        ]
        below = [file for child in own for inner in child.walk() for file in inner.files]
        module, *reports = self._names.labs[lab]
        candidates = {module: modules}
        for report in reports:
            for files in (folder.files, below, above):
                if found := [file for file in files if self._names.canonical(file.name) == report]:
                    candidates[report] = found
                    break
        # `s002.py` beside `s001.py` is somebody else's.
        shapes = {naming.shape(file.name) for file in modules} - {None}
        beside = [
            f for f in folder.files if f not in modules and naming.shape(f.name) not in shapes
        ]
        return Bundle(at, lab, candidates, support_files(beside, own, lab, self._names))

    def _is_support(self, child: Folder, lab: str) -> bool:
        roles = self._roles
        if not roles.labs_in(child):
            return True
        if roles.is_class(child, top=False):
            return False
        return roles.is_package(child) if lab in roles.labs_in(child) else roles.could_import(child)

    def _unnamed(self, folder: Folder, at: str, top: bool) -> list[Bundle]:
        """A learner with no module by its name: `--lab` takes what Python they have."""
        if self._only is None:
            return [self._nothing(folder, at)]
        inner, path = folder, at
        while not (files := self._spare_modules(inner)):
            children = [c for c in inner.folders.values() if not naming.is_support_folder(c.name)]
            if len(children) != 1:
                return [self._nothing(folder, at)]
            inner, path = children[0], join(path, children[0].name)
        shapes = {naming.shape(file.name) for file in files}
        if (
            top
            and len({file.name for file in files}) == len(files) > 1 == len(shapes)
            and all(shapes)
        ):
            module = self._names.labs[self._only][0]
            return [
                Bundle(own := join(path, file.label), self._only, {module: [file]}, home=own)
                for file in files
            ]
        return [self._claim(inner, path, self._only, files)]

    def _spare_modules(self, folder: Folder) -> list[File]:
        if self._roles.labs_in(folder):
            return []
        return [file for file in folder.files if naming.could_be_a_module(file.name)]

    def _nothing(self, folder: Folder, at: str) -> Bundle:
        problems = [inner.problem for inner in folder.walk() if inner.problem]
        if problems:
            return Bundle(at, None, problem=" ".join(problems[:_LISTED]))
        labs = [self._only] if self._only else list(self._names.labs)
        modules = [self._names.labs[lab][0] for lab in labs]
        wanted = functools.reduce(
            lambda one, other: tr("{one} or {other}", one=one, other=other), modules
        )
        files = [file for inner in folder.walk() for file in inner.files]
        found = sorted({file.label for file in files})
        sentences = [tr("No module found: there is no {wanted}.", wanted=wanted)]
        if found:
            sentences.append(tr("It holds {files}.", files=listed(found)))
        else:
            lab = self._only or "LAB"
            sentences.append(
                tr("It holds no files. `graphlaws init {lab}` writes a starter.", lab=lab)
            )
        if not self._only and any(naming.could_be_a_module(file.name) for file in files):
            sentences.append(tr("Rename the module, or name its lab with --lab."))
        return Bundle(at, None, problem=" ".join(sentences))


def _merged(copies: list[Bundle], at: str) -> Bundle:
    """One bundle for a learner who has the same lab in several folders."""
    if len(copies) == 1:
        return copies[0]
    module = next(iter(copies[0].candidates))
    modules = [
        replace(file, original=join(copy.submission, file.label).removeprefix(f"{at}/"))
        for copy in copies
        for file in copy.candidates[module]
    ]
    fullest = max(copies, key=lambda copy: len(copy.candidates))
    return replace(fullest, submission=at, candidates=fullest.candidates | {module: modules})


def listed(names: Sequence[str]) -> str:
    first, left = ", ".join(names[:_LISTED]), len(names) - _LISTED
    return tr("{files} and {count} more", files=first, count=left) if left > 0 else first


def join(at: str, name: str) -> str:
    return name if at == "." else f"{at.rstrip('/')}/{name}"
