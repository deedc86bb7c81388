"""A script that only imports an audit's target, to show what the import costs."""

import importlib
import json
import sys
from pathlib import Path


def import_target(target):
    source, _, name = target.partition(":")
    if source.endswith(".json"):
        graphs = json.loads(Path(source).read_text(encoding="utf-8"))["graphs"]
        for listed_name, listed_target in graphs.items():
            if name in ("", listed_name):
                import_target(listed_target)
    elif source.endswith(".py"):
        path = Path(source).resolve()
        root = path.parent
        while (root / "__init__.py").exists():
            root = root.parent
        sys.path.insert(0, str(root))
        importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    else:
        importlib.import_module(source)


if __name__ == "__main__":
    sys.path[:0] = [str(Path.cwd()), str(Path("src").resolve())]
    import_target(sys.argv[1])
