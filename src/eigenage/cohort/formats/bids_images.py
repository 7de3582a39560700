"""Finding the T1s in a BIDS folder, and the grey-matter maps that sMRIPrep or fMRIPrep made."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from eigenage.cohort.source import Source
from eigenage.config.preprocessing import ScanKind
from eigenage.errors import EigenageError

IMAGE_NAME = re.compile(r"(sub-[^_]+)(.*)_(T1w|label-GM.*_probseg|class-GM_probtissue)\.nii(\.gz)?")
PIPELINE_NAME = re.compile("[sf]mriprep", re.IGNORECASE)
MRI_FOLDERS = ("anat", "func", "dwi", "perf")
NATIVE_SPACES = ("T1w", "anat", "orig", "individual", "scanner")

Sources = dict[tuple[str, str], Source]  # by session and run


@dataclass
class Person:
    images: dict[ScanKind, Sources] = field(default_factory=lambda: {"t1": {}, "gm": {}})
    session_table: Path | None = None
    mri_sessions: set[str] = field(default_factory=set)
    misfiled: list[str] = field(default_factory=list)
    has_unit1: bool = False

    def scans(self, has_several_ages: bool) -> Sources:
        """Each map, in place of the T1s that it was made from, and the other T1s."""
        t1s = self.images["t1"]
        scans, sessions = dict(t1s), {session for session, _ in t1s}
        for (session, run), source in self.images["gm"].items():
            if not session and (len(sessions) > 1 or has_several_ages):
                continue  # an average over sessions, which has no one age
            session = session or next(iter(sessions), "")
            shared = set(run.split("_")) - {""}
            merged = [key for key in t1s if key[0] == session and shared <= set(key[1].split("_"))]
            for key in merged:
                scans.pop(key, None)
            scans[merged[0] if len(merged) == 1 else (session, run)] = source
        return scans


def find_people(root: Path, derivatives: Path | None, ready_maps: bool) -> dict[str, Person]:
    """By the name of their folder."""
    people: dict[str, Person] = defaultdict(Person)
    for folder in _folders(root, "sub-"):
        _add_files(people[folder.name], folder, ("t1", "gm") if ready_maps else ("t1",))
    if ready_maps and (pipeline := _pipeline(root, derivatives)):
        for folder in _folders(pipeline, "sub-"):
            _add_files(people[folder.name], folder, ("gm",))
    return dict(people)


def _pipeline(root: Path, named: Path | None) -> Path | None:
    """The folder whose sub-* folders hold the maps."""
    if named:
        candidates = [named, *filter(_is_pipeline, named.glob("*/"))]
    else:
        tops = list(filter(_is_pipeline, root.glob("derivatives/*/")))
        inner = (each for top in tops for each in filter(_is_pipeline, top.glob("*/")))
        candidates = [root / "derivatives", *tops, *inner]
    found = sorted(folder for folder in candidates if any(folder.glob("sub-*/")))
    if named and not found:
        raise EigenageError(f"inputs.derivatives: {named} has no sub-* folders.")
    if len(found) > 1:
        raise EigenageError(
            f"both {found[0]} and {found[1]} may hold grey-matter maps. Name one as "
            "inputs.derivatives in the config, or with `init --derivatives`."
        )
    return found[0] if found else None


def _is_pipeline(folder: Path) -> bool:
    return bool(PIPELINE_NAME.search(folder.name))


def _folders(parent: Path, prefix: str) -> Iterator[os.DirEntry[str]]:
    return (each for each in os.scandir(parent) if each.name.startswith(prefix) and each.is_dir())


def _add_files(
    person: Person, folder: os.DirEntry[str], kinds: tuple[ScanKind, ...], within: str = ""
) -> None:
    """From a person's folder, or from a session's folder `within` the person's."""
    name, session = (within, folder.name.removeprefix("ses-")) if within else (folder.name, "")
    for entry in os.scandir(folder):
        if entry.name in MRI_FOLDERS and session:
            person.mri_sessions.add(session)
        if entry.name == "anat":
            files = os.listdir(entry)  # noqa: PTH208 (a Path costs more than the call)
            # Of two for one scan the last stays, which is the one that names no space.
            for file in sorted(files, key=lambda file: ("_space-" not in file, file)):
                person.has_unit1 |= "_UNIT1.nii" in file
                if not (image := _image(file)) or image.kind not in kinds:
                    continue
                if image.owner != name or (session and image.session not in ("", session)):
                    person.misfiled.append(f"{entry.path}/{file}")
                else:
                    source = Source(Path(entry.path, file), image.kind)
                    person.images[image.kind][session or image.session, image.run] = source
        elif entry.name.startswith("ses-") and not within and entry.is_dir():
            _add_files(person, entry, kinds, name)
        elif entry.name == f"{name}_sessions.tsv" and "t1" in kinds:
            person.session_table = Path(entry.path)


class _Named(NamedTuple):
    kind: ScanKind
    owner: str
    session: str
    run: str  # all that tells it from others of its session


def _image(name: str) -> _Named | None:
    if not (named := IMAGE_NAME.fullmatch(name)):
        return None
    entities = dict(re.findall(r"_([a-z]+)-([^_]+)", named[2]))
    if entities.pop("space", "T1w") not in NATIVE_SPACES or entities.pop("part", "mag") != "mag":
        return None
    session = entities.pop("ses", "")
    run = "_".join(f"{key}-{label}" for key, label in entities.items())
    run = re.sub(r"run-0+(?=\d)", "run-", run)  # the pipelines drop these zeros
    return _Named("t1" if named[3] == "T1w" else "gm", named[1], session, run)
