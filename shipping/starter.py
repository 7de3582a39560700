"""Trains the starter model that ships. Its study stays in the folder given."""

import shutil
import sys
from pathlib import Path

from helpers import results
from measuring import REAL_COHORTS, real_cohort, run_study

from eigenage.config.preprocessing import SHIPPED
from eigenage.gathering.flags import SET_BY_THE_SCANNER
from eigenage.model.card import STARTER, WEIGHTS, read_card, write_card


def about(scans, sites_left_out):
    everyone = [scan for site in scans.values() for scan in site]
    patients = sum(scan.group not in (None, "control") for scan in everyone)
    with_old_people = [name for name, site in scans.items() if any(s.age > 55 for s in site)]
    errors = ", ".join(f"{site['mae']} years on {name}" for name, site in sites_left_out.items())
    return [
        f"It was trained on {len(everyone)} adults from three scanners. {patients} of them have "
        f"depression. Everyone over 55 is from one scanner, that of {', '.join(with_old_people)}.",
        f"With each site left out of training, its MAE was {errors}.",
        "Tools that were trained on thousands of people are more accurate. It is for research.",
        "Its licence is CC BY-SA 3.0. Its data are IXI (brain-development.org/ixi-dataset, "
        "CC BY-SA 3.0; downsampled and labelled by CBICA/NiChart_Project), OpenNeuro ds002748 "
        "(Bezmaternykh et al. 2021, CC0) and OpenfMRI ds000011 (Foerde et al. 2006, PDDL).",
    ]


if __name__ == "__main__":
    study, target = Path(sys.argv[1]), SHIPPED / STARTER
    scans = {name: real_cohort(name) for name in REAL_COHORTS}
    run_study(study, scans, experiments=["morphometry"], design="leave-one-site-out")
    sites_left_out = {
        row["name"]: {"people": int(row["people"])}
        | {column: round(float(row[column]), 1) for column in ("mae", "mean_gap")}
        for row in results(study, "tables/subgroups.csv")
        if row["by"] == "site"
    }
    run_study(study, scans, experiments=["morphometry"], design="kfold", folds=10)

    card = read_card(model := study / "results/models/morphometry")
    changes = {
        "about": about(scans, sites_left_out),
        "test_metrics": card.test_metrics | {"sites_left_out": sites_left_out},
        # No user has one of these three scanners, however alike their scans may look.
        "scanners": [],
        "known_scans": [
            {name: norms[name] for name in norms if name not in SET_BY_THE_SCANNER}
            for norms in card.known_scans
        ],
    }
    write_card(target, card.model_copy(update=changes))
    shutil.copyfile(model / WEIGHTS, target / WEIGHTS)
    print("\n".join(changes["about"]))
