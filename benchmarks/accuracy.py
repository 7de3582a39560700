"""The default recipe against the paper's, by five-fold cross-validation on 140 real scans.

Each study stays in the folder given, so a second call goes on from where the first stopped.
"""

import sys
from pathlib import Path
from statistics import fmean

import yaml
from helpers import read_rows
from measuring import cost, print_table, real_scans

STUDIES = [("paper", 0), ("tuned", 0), ("tuned", 1), ("tuned", 2)]
SETTINGS = {
    "grid": {"shape": [104, 128, 128], "voxel_mm": 2},
    "experiments": ["eigen1-2"],
    "design": "kfold",
}


def measure(folder, recipe, seed):
    study = folder / f"{recipe}-{seed}"
    study.mkdir(parents=True, exist_ok=True)
    settings = {"subjects": str(real_scans().resolve() / "ixi-2mm/subjects.tsv"), "seed": seed}
    settings["training"] = {"recipe": recipe}
    (study / "config.yaml").write_text(yaml.safe_dump(SETTINGS | settings))
    cost("run", study)
    # The quickest training is the one that other work on the machine disturbed least.
    seconds = min(
        float(read_rows(curve)[-1]["seconds"]) for curve in study.glob("results/curves/*/*")
    )
    return *read_rows(study / "results/results.csv"), seconds


def cells(single, ensemble, mean_age, tissues, seconds):
    def number(row, column):
        return f"{float(row[column]):.2f}"

    return (
        f"{number(single, 'mae')} ({number(single, 'mae_sd')})",
        "{} ({} to {})".format(*(number(ensemble, c) for c in ("mae", "mae_low", "mae_high"))),
        *(number(ensemble, "r"), number(tissues, "mae"), number(mean_age, "mae")),
        f"{seconds:.0f} s",
    )


if __name__ == "__main__":
    tables = {study: measure(Path(sys.argv[1]), *study) for study in STUDIES}
    columns = ("single (SD)", "ensemble (95% interval)", "r", "`tissue-ridge`", "`mean-age`")
    print_table(
        ("recipe", "seed", *columns, "quickest training"),
        ((*study, *cells(*table)) for study, table in tables.items()),
    )
    paper, *tuned = (float(table[1]["mae"]) for table in tables.values())
    print(
        f"\ntuned, over its seeds: {fmean(tuned):.2f} years, {fmean(tuned) / paper:.2f} of paper's"
    )
    print(f"on the same folds: {tuned[0] / paper:.2f}")
