"""What can be had without channels, on the same splits."""

from collections.abc import Sequence

from eigenage.cohort.designs import SETS
from eigenage.evaluation.members import Members, member_result
from eigenage.gathering.cohort import Cohort
from eigenage.gathering.features import TISSUE_MEASURES
from eigenage.learning.job import fit_on_split
from eigenage.learning.plan import MemberPlan
from eigenage.learning.predictor import TrainingJob
from eigenage.learning.ridge.regression import TissueRidge


def baselines(plans: Sequence[MemberPlan], cohort: Cohort) -> dict[str, Members]:
    """Each is fitted on the split of each of these members, and scored as an ensemble is."""
    controls = [entry for entry in cohort.entries if set(entry.sets) & set(SETS)]
    tissues = [name for name in TISSUE_MEASURES if all(name in c.tissue_ml for c in controls)]
    by_split = {plan.split: plan for plan in plans}
    jobs = [TrainingJob(plan, cohort.split_folder(split)) for split, plan in by_split.items()]

    def members(used: Sequence[str]) -> Members:
        """It draws no random numbers, so the repeats on one split share a fit."""
        results = {}
        for job in jobs:
            fit = fit_on_split(member := TissueRidge(used), job, cohort)
            results[job.plan.split] = member_result(member, fit, job.plan, cohort, ["test"])
        return [results[plan.split] | {"repeat": plan.repeat} for plan in plans]

    return {"mean-age": members([]), "tissue-ridge": members(tissues)}
