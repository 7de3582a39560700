"""The flags that say how a cohort is read, which stand for the settings under `inputs`."""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

PATH_FLAGS = {
    "--t1-pattern": "each T1's path, such as 't1/{participant_id}.nii.gz'",
    "--gm-pattern": "the same, for ready grey-matter maps",
    "--derivatives": "BIDS: the output folder of sMRIPrep or fMRIPrep",
    "--archives": "UK Biobank: the folder with field 20252",
    "--withdrawals": "a file with the ids to leave out, one a line",
}


def add_input_flags(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading a table or a folder")
    group.add_argument(
        "--column",
        metavar="OURS=YOURS",
        dest="columns",
        action="append",
        default=[],
        help="your table's header for one of our columns, such as participant_id=IXI_ID",
    )
    group.add_argument("--age-unit", metavar="UNIT", help="years, months, weeks or days")
    for flag, purpose in PATH_FLAGS.items():
        group.add_argument(flag, metavar="PATH", help=purpose)
    group.add_argument(
        "--no-ready-maps", action="store_true", help="segment each T1, even if it has a map"
    )
    group.add_argument(
        "--one-age-for-all-sessions", action="store_true", help="BIDS: if they are close in time"
    )


def add_control_group_flag(command: ArgumentParser) -> None:
    command.add_argument(
        "--control-group",
        metavar="LABEL",
        action="append",
        help="the controls' label in the group column, or all",
    )


def input_settings(columns: Sequence[str], no_ready_maps: bool, **others: Any) -> dict[str, Any]:
    settings = {key: value for key, value in others.items() if value}
    mapping = dict(column.partition("=")[::2] for column in columns)
    return settings | {"columns": mapping, "ready_maps": not no_ready_maps}
