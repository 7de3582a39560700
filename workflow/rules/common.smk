# A job reruns when its `stamp` changes. A stamp covers all that is upstream of the job, so that
# nothing rests on mtimes, which a copy scrambles. Other params only carry what the script needs.


wildcard_constraints:
    batch=r"[0-9a-z]+",
    axis="|".join(AXES),
    experiment=r"[^/]+",
    repeat=r"\d+",


def batches_that_need_fast_on_path():
    """The batches about to be segmented, unless each job gets FSL from conda or a module."""
    if workflow.deployment_settings.deployment_method:
        return []
    jobs = workflow.dag.needrun_jobs()
    return [job.wildcards.batch for job in jobs if job.name == "segment"]


def growing(amount):
    """A resource request that grows with each retry."""
    return lambda wildcards, attempt: attempt * amount


def projected_batches(wildcards):
    return expand(rules.project.output, batch=study.batches, axis=AXES)


def training(wildcards):
    return study.training(wildcards.experiment, wildcards.repeat)


def fold_file(wildcards):
    return rules.gather.output.folds[training(wildcards).fold]


def members(wildcards):
    return [study.training(wildcards.experiment, repeat) for repeat in range(study.config.repeats)]
