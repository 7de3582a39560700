"""Which of a study's jobs are done."""

from eigenage.channels import AXES
from eigenage.planning.jobs import Jobs
from eigenage.receipts import Receipt

Survey = dict[str, dict[Receipt, bool]]  # by rule: each job, and whether it is done


def survey(jobs: Jobs) -> Survey:
    """A job is done if its receipt holds, and the jobs that it builds on are done."""
    done: Survey = {"segment": {}, "project": {}}  # everyone may have withdrawn

    def judge(receipt: Receipt, has_inputs: bool = True) -> bool:
        verdict = has_inputs and receipt.holds()
        done.setdefault(receipt.job.partition("/")[0], {})[receipt] = verdict
        return verdict

    for batch in jobs.study.batches:
        segmented = judge(jobs.segment(batch))
        for axis in AXES:
            judge(jobs.project(axis, batch), segmented)
    gathered = judge(jobs.gather(), judge(jobs.qc(), all(done["project"].values())))
    for name in jobs.study.experiments:
        trained = [judge(jobs.train(name, n), gathered) for n in jobs.study.trainings(name)]
        judge(jobs.evaluate(name), all(trained))
    judge(jobs.results(), all(done["evaluate"].values()))
    return done


def finished(jobs: dict[Receipt, bool]) -> list[Receipt]:
    return [receipt for receipt, is_done in jobs.items() if is_done]
