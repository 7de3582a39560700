"""report.html, which may be shared, and the scatter plot, which may not."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from eigenage.cohort.people.exclusions import cause_of
from eigenage.cohort.scan import Row
from eigenage.evaluation.ensemble import Ensemble, FinishedStudy, Prediction
from eigenage.evaluation.export import software_versions
from eigenage.evaluation.members import Evaluation, Members, ScoredScans, shared_curves
from eigenage.evaluation.results import ResultRow
from eigenage.evaluation.statistics import bootstrap_intervals
from eigenage.learning.kinds import KINDS
from eigenage.model.familiarity import summarised_ages
from eigenage.model.metrics import metrics
from eigenage.privacy import is_enough, shareable
from eigenage.report import plots
from eigenage.report.patients import covariate_names, group_differences
from eigenage.report.pictures import average_channels, saliency_pictures, weight_pictures
from eigenage.report.published import published_mae
from eigenage.report.retest import reliability
from eigenage.report.sites import site_effects
from eigenage.report.subgroups import error_tables, people
from eigenage.report.summary import verdict
from eigenage.store.files import Record
from eigenage.store.pages import write_page

SYNTHETIC = "synthetic-"  # how the demo's ids start


def write_report(
    path: Path,
    study: FinishedStudy,
    table: Sequence[ResultRow],
    ensemble: Ensemble,
    evaluations: Mapping[str, Evaluation],
    guessing: float,
) -> None:
    """`table` holds only what may be shared. `guessing` is the MAE of guessing the mean age."""
    tested, applied = ensemble.by_set["test"], ensemble.by_set["applied"]
    members = {name: each["members"] for name, each in evaluations.items()}
    # The charts and pictures of training are of the first experiment that has any.
    with_curves = (each for each in members.values() if each[0]["fit"]["curve"])
    saliency = {name: saliency_pictures(each["saliency"]) for name, each in evaluations.items()}
    weights = next(filter(None, (each["weights"] for each in evaluations.values())), {})
    write_page(
        path,
        "report.html",
        config=study.config,
        design=study.design,
        ensemble=ensemble,
        answer=_answer(tested),
        beats_guessing=ensemble.beats(guessing),
        table=[{**row, **_remarks(row, study)} for row in table],
        baselines={row["experiment"]: row["mae"] for row in table if row["kind"] == "baseline"},
        age_charts=plots.age_charts(tested),
        training_charts=[
            *plots.channel_charts(table, study.experiments),
            *plots.learning_charts(shared_curves(next(with_curves, []), study.fewest_people)),
        ],
        error_tables=error_tables(tested),
        sites=site_effects(tested),
        has_patients=bool(applied),
        groups=group_differences(tested, applied, study.config.control_group),
        covariates=covariate_names([*tested, *applied]),
        retest=reliability(tested),
        left_out=_left_out(study.screening.rows),
        channels=average_channels(study.training_scans, study.screening, study.store)
        if any(study.config.channels_in_use)
        else {},
        saliency=next((item for item in saliency.items() if item[1]), None),
        weights=weight_pictures(weights) if is_enough(study.fewest_people["train"]) else {},
        run=_what_ran(study, members),
    )


def write_scatter(path: Path, ensemble: Ensemble) -> None:
    write_page(path, "scatter.html", name=ensemble.name, chart=plots.scatter_chart(ensemble.by_set))


def _answer(tested: Sequence[Prediction]) -> Record:
    scans, rows = ScoredScans([each.scan for each in tested]), [each.estimates for each in tested]
    errors = np.abs([[row["gap"] for row in rows]])
    figures: Record = {
        "interval": bootstrap_intervals(errors, scans.people)[0],
        "ages": summarised_ages(scans.scans).range,
    }
    for column in ("gap", "corrected_gap"):
        if np.ptp(scans.ages) and all(column in row for row in rows):
            figures[f"{column}_slope"] = np.polyfit(scans.ages, [r[column] for r in rows], 1)[0]
    count = people(tested)
    return {"people": count} | metrics(rows, count) | shareable(figures, count)


def _remarks(row: ResultRow, study: FinishedStudy) -> Record:
    experiment = study.experiments[row["experiment"]] if row["kind"] != "baseline" else None
    return {
        "verdict": verdict(row),
        "published": experiment and published_mae(experiment, row["kind"]),
    }


def _left_out(rows: Sequence[Row]) -> dict[str, int]:
    """Rows by cause. Causes that few people have share one line."""
    by_cause = defaultdict(list)
    for row in (row for row in rows if not row.scan):
        by_cause[cause_of(row)].append(row.identity.person or row.line)
    rare = sorted(cause for cause, who in by_cause.items() if not is_enough(len(set(who))))
    counts: Counter[str] = Counter()
    for cause, who in by_cause.items():
        counts["; or ".join(rare) if cause in rare else cause] += len(who)
    return dict(counts.most_common())


def _what_ran(study: FinishedStudy, by_experiment: Mapping[str, Members]) -> Record:
    scans, config = study.scans, study.config
    members = [member for each in by_experiment.values() for member in each]
    parts = [part for each in config.experiments for part in each.parts]
    splits = study.design.trained_splits
    sizes = [len(study.cohort.rows(split, "train")) for split in splits]
    return {
        "scans": len(scans),
        "people": len({scan.identity.person for scan in scans}),
        "is_synthetic": all(scan.identity.person.startswith(SYNTHETIC) for scan in scans),
        "inputs": {study.screening.outcomes[scan.key]["content"] for scan in scans},
        "has_split_column": any(scan.fixed_split for scan in scans),
        "placement": study.store.preprocessing.placement,
        "predictors": [
            (
                config.repeats if kind.has_repeats else 1,
                kind.noun,
                kind.describe(config.training, sizes),
            )
            for kind in dict.fromkeys(KINDS[part.predictor] for part in parts)
        ],
        "projected": [each.name for each in config.experiments if any(each.channels)],
        "has_blend": len(parts) > len(config.experiments),
        "trained_on": sorted({member["fit"].get("trained_on", "") for member in members} - {""}),
        "is_fine_tuned": bool(study.start),
        "software": software_versions(),
    }
