"""Tell, from names alone, what a folder is: a class, a learner, or a part of their work."""

import functools
from collections import Counter, defaultdict

from properties.grading.uploads import names as naming
from properties.grading.uploads.names import Names
from properties.grading.uploads.tree import File, Folder


class Roles:
    """Answers questions about the folders of a tree that no longer changes."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self.labs_in = functools.cache(self._labs_in)

    def modules(self, folder: Folder) -> dict[str, list[File]]:
        """The candidates for each lab's module in the folder itself."""
        modules = defaultdict(list)
        for file in folder.files:
            if lab := self._names.lab_of(file.name):
                modules[lab].append(file)
        return dict(modules)

    def _labs_in(self, folder: Folder) -> frozenset[str]:
        """The labs that have a module in the folder or below it."""
        return frozenset(self.modules(folder)).union(*map(self.labs_in, folder.folders.values()))

    def is_class(self, folder: Folder, *, top: bool) -> bool:
        """Whether the subfolders are different people's.

        PATH and its wrappers are `top`. Those are a class unless they look like one learner's
        work. A folder further down is one learner's unless it looks like a class.
        """
        people = self.people(folder)
        authors = [child for child in people if self.labs_in(child)]
        if any(child.kind == "share" for child in people):
            return True
        if not top:
            return self.repeat_a_lab([child for child in authors if not _is_version(child)])
        if self.modules(folder):
            return len(authors) > 1
        if self.labs_in(folder):
            return bool(authors) or self.repeat_a_lab(list(folder.folders.values()))
        # Nobody has handed in a module by its name.
        has_work = any(
            naming.could_be_a_module(file.name) or self._names.canonical(file.name)
            for file in folder.files
        )
        numbered = [child for child in people if naming.shape(child.name)]
        return len(numbered if has_work else people) > 1

    def people(self, folder: Folder) -> list[Folder]:
        return list(filter(self.is_person, folder.folders.values()))

    def is_person(self, folder: Folder) -> bool:
        """Whether the folder could be named after a learner."""
        return folder.kind == "share" or not (
            self._names.is_part_of_a_learner(folder.name)
            or naming.is_support_folder(folder.name)
            or naming.is_backup_folder(folder.name)
        )

    def repeat_a_lab(self, folders: list[Folder]) -> bool:
        counts = Counter(lab for folder in folders for lab in self.labs_in(folder))
        return max(counts.values(), default=0) > 1

    def is_package(self, folder: Folder) -> bool:
        """Whether a subfolder of a submission is code to import, so its `state.py` is no lab."""
        has_init = any(file.name == "__init__.py" for file in folder.files)
        return (has_init or naming.is_support_folder(folder.name)) and self.could_import(folder)

    def could_import(self, folder: Folder) -> bool:
        """Whether nothing marks the folder as a submission of its own."""
        names = self._names
        return (
            folder.kind == "folder"
            and not names.is_part_of_a_learner(folder.name)
            and not any(names.canonical(f.name) and not names.lab_of(f.name) for f in folder.files)
        )


def _is_version(folder: Folder) -> bool:
    return naming.is_version(folder.name) and not folder.name.isdigit()
