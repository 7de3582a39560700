"""`eigenage project`: one map's channels."""

from pathlib import Path

import numpy as np

from eigenage.channels import AXES, parse_channels
from eigenage.cli.single_file import Output, naming
from eigenage.cohort.source import Source
from eigenage.imaging.files import decode_image
from eigenage.imaging.grey_matter import ready_map
from eigenage.imaging.placement import place
from eigenage.preprocessing import PAPER_GRID
from eigenage.progress import say
from eigenage.projection.project import project as project_along


def project(gm: Path, output: Path, force: bool, channels: str) -> None:
    names = parse_channels(channels)
    target = Output(output, force, ".npz")
    target.check([gm])
    with naming(gm):
        grey = place(ready_map(decode_image(Source(gm, "gm").read()).volume), PAPER_GRID)
    views = (project_along(grey, axis, names) for axis in range(len(AXES)))
    stacks = [np.stack([view.full(name) for name in names]) for view in views]
    with target.writing() as draft:
        np.savez(draft, allow_pickle=False, **dict(zip(AXES, stacks, strict=True)))
    say(f"Wrote {output}: {', '.join(names)} for each of {', '.join(AXES)}.")
