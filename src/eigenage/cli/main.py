"""The command line. Each command imports its work only when it runs, so that --help is instant."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from typing import get_args

from eigenage.cli.input_flags import add_control_group_flag, add_input_flags
from eigenage.config.preprocessing import ScanKind, Segmenter
from eigenage.errors import EigenageError
from eigenage.progress import plain_errors, show_progress
from eigenage.startup import quicken_process, use_utf8

# Every other command has a module of its own name.
MODULES = dict.fromkeys(("check", "status", "run"), "study") | dict.fromkeys(
    ("segment", "project"), "one_scan"
)


def main() -> None:
    use_utf8()
    parser = build_parser()
    parsed, unknown = parser.parse_known_args()
    options = vars(parsed)
    command = options.pop("command")
    if command == "run":
        options["flags"] = unknown
    elif unknown:
        parser.error(f"unrecognised arguments: {' '.join(unknown)}")
    quicken_process()
    show_progress()
    with plain_errors():
        try:
            getattr(import_module(f"eigenage.cli.{MODULES.get(command, command)}"), command)(
                **options
            )
        except OSError as error:
            raise EigenageError(str(error)) from None
        except KeyboardInterrupt:
            sys.exit(130)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="eigenage", description="Estimate brain age from T1 MRI.", allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=purpose, description=purpose, epilog=epilog, allow_abbrev=False
        )

    demo = command("demo", "make a synthetic cohort and run a small study on it")
    demo.add_argument(
        "folder", metavar="DIR", type=Path, nargs="?", default="eigenage-demo", help="%(default)s"
    )

    init = command("init", "start a study: write its commented config.yaml")
    init.add_argument("folder", metavar="DIR", type=Path, help="the study's folder")
    init.add_argument(
        "--subjects",
        metavar="PATH",
        type=Path,
        required=True,
        help="a subject table, a BIDS folder, or a UK Biobank table",
    )
    init.add_argument("--preset", choices=["paper"], help="the paper's 22 experiments, with FSL")
    add_control_group_flag(init)
    add_input_flags(init)

    def study_command(name: str, purpose: str) -> argparse.ArgumentParser:
        study = command(name, purpose)
        study.add_argument("folder", metavar="DIR", type=Path, help="the study's folder")
        study.add_argument(
            "--configfile", metavar="PATH", type=Path, help="default: DIR/config.yaml"
        )
        return study

    check = study_command("check", "show what a study holds, and the jobs and disk to expect")
    check.add_argument("--sdm", choices=["conda"], help="if the study will be run with this flag")

    run = command(
        "run",
        "run a study, or bring it up to date",
        epilog="Other flags after DIR go to Snakemake, such as --dry-run or --cores 8.",
    )
    run.add_argument("folder", metavar="DIR", type=Path, help="the folder with config.yaml")
    run.add_argument(
        "--profile", default="local", help="local (the default), slurm, or a profile of your own"
    )

    study_command("status", "show a study's progress and failures")

    prune = study_command("prune", "remove all about the people who have left the subject table")
    prune.add_argument("-y", "--yes", action="store_true", help="list, but don't ask")
    prune.add_argument("--force", action="store_true", help="go on even if the table is in doubt")

    predict = command(
        "predict",
        "give each scan a brain age, from a saved model",
        epilog="It ends with status 1 if any scan could not be predicted; the others are written.",
    )
    calibrate = command("calibrate", "adapt a saved model to a new site's controls")
    for each in (predict, calibrate):
        each.add_argument(
            "model",
            metavar="MODEL",
            type=Path,
            help="starter, or such as DIR/results/models/morphometry",
        )
        each.add_argument("--segmenter", choices=get_args(Segmenter), help="default: the model's")
        add_input_flags(each)
    predict.add_argument(
        "scans", metavar="INPUT", type=Path, nargs="+", help="scans, tables or BIDS folders"
    )
    predict.add_argument("-o", "--output", metavar="OUT.csv", type=Path, required=True)
    predict.add_argument(
        "--kind",
        choices=get_args(ScanKind),
        default="t1",
        help="of scans named one by one; default: t1",
    )
    predict.add_argument(
        "--allow-unfamiliar",
        action="store_true",
        help="give the ages that a network withholds on another scanner, with no interval",
    )
    calibrate.add_argument(
        "controls", metavar="CONTROLS", type=Path, help="a table or a BIDS folder, with ages"
    )
    calibrate.add_argument("-o", "--output", metavar="NEW_MODEL", type=Path, required=True)
    add_control_group_flag(calibrate)
    calibrate.add_argument(
        "--force", action="store_true", help="go on even if the model seems to know these people"
    )

    segment = command("segment", "make one grey-matter map, on the scan's own grid")
    segment.add_argument("t1", metavar="T1", type=Path, help="a T1 scan")
    segment.add_argument("-o", "--output", metavar="GM.nii.gz", type=Path, required=True)
    segment.add_argument(
        "--segmenter", choices=get_args(Segmenter), default="builtin", help="default: %(default)s"
    )

    project = command("project", "collapse one grey-matter map to channels on the paper's grid")
    project.add_argument("gm", metavar="GM", type=Path, help="a grey-matter map")
    project.add_argument("-o", "--output", metavar="OUT.npz", type=Path, required=True)
    project.add_argument("--channels", default="moment1-4+eigen1-8", help="default: %(default)s")
    for each in (predict, segment, project):
        each.add_argument("--force", action="store_true", help="replace any file named by -o")
    return parser
