"""The JSON file that marks a folder as depthcall's, and lists the files that it put there."""

import json
from pathlib import Path
from typing import Any

from depthcall import _core


def write_manifest(path: Path, fields: dict[str, Any]) -> None:
    """Write the manifest, after all the other files of its folder."""
    files = sorted(file.name for file in path.parent.iterdir())
    manifest = {"program": "depthcall", "program_version": _core.__version__, "files": files, **fields}
    path.write_text(json.dumps(manifest, indent=2, allow_nan=False) + "\n", "utf-8")


def manifest_at(path: Path) -> dict[str, Any] | None:
    """Return its content, or None if depthcall did not write it."""
    try:
        manifest = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("program") == "depthcall" else None


def listed_files(name: str, folder: Path) -> list[str] | None:
    """Return the manifest's `name` and the files that it lists, or None without a sound one."""
    manifest = manifest_at(folder / name)
    files = None if manifest is None else manifest.get("files", [])
    is_sound = isinstance(files, list) and all(isinstance(file, str) for file in files)
    return [name, *files] if files is not None and is_sound else None
