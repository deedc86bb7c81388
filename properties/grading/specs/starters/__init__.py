"""The built-in labs' starter files that are written out: each one's page and JSON template."""

from importlib import resources


def files(lab: str, language: str = "") -> dict[str, str]:
    """The English ones, or those that another language has a translation of."""
    folder = resources.files(__name__).joinpath(language)
    found = (file for file in folder.iterdir() if file.name.startswith(lab))
    return {file.name: file.read_text("utf-8") for file in found}
