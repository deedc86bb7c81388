"""The built-in labs' starter files that are written out: each one's page and JSON template."""

from importlib import resources


def files(lab: str) -> dict[str, str]:
    found = (each for each in resources.files(__name__).iterdir() if each.name.startswith(lab))
    return {each.name: each.read_text("utf-8") for each in found}
