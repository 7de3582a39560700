"""`eigenage predict` on real 1 mm T1s, with `starter`, and with four networks on the default grid.

The networks are trained for one epoch on synthetic scans: their weights change no time.
"""

import tempfile
from pathlib import Path

import yaml
from measuring import cost, print_table, python_cost, real_scans, typical_cost

from eigenage.demo.phantoms import write_cohort

MANY = (11, 61)
IN_PYTHON = "import eigenage, sys; eigenage.load_model(sys.argv[1]).predict(sys.argv[2])"
ANYWAY = "--allow-unfamiliar"  # no real scan is like the synthetic ones


def trained_model(study):
    write_cohort(study / "subjects.tsv", people=28)
    settings = {"subjects": "subjects.tsv", "experiments": ["eigen1-2"], "design": "holdout"}
    settings["batches"] = 1
    (study / "config.yaml").write_text(yaml.safe_dump(settings | {"training": {"epochs": 1}}))
    cost("run", study)
    return study / "results/models/eigen1-2"


def measure(model, output):
    scans = sorted(real_scans().glob("ixi-1mm/t1/*"))
    one = typical_cost("predict", model, scans[0], "-o", output, ANYWAY)
    yield "one T1", f"{one.seconds:.1f} s", one
    from_python = sorted(python_cost("-c", IN_PYTHON, model, scans[0]) for _ in range(3))[1]
    yield "one T1, from Python", f"{from_python.seconds:.1f} s", from_python
    for count in MANY:
        many = cost("predict", model, *(scans * count)[:count], "-o", output, ANYWAY)
        further = (many.cpu_seconds - one.cpu_seconds) / (count - 1)
        yield f"{count} T1s", f"{many.seconds:.1f} s", f"{many}; {further:.2f} s for each further"
    head = cost("predict", model, real_scans() / "head/aomic-0001.nii.gz", "-o", output, ANYWAY)
    yield "one whole head", f"{head.seconds:.1f} s", head


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, model in {"starter": "starter", "eigen1-2": trained_model(Path(scratch))}.items():
            rows = measure(model, Path(scratch, "ages.csv"))
            print_table((f"`predict {name}`", "by the clock", "cost"), rows)
