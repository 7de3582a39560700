wildcard_constraints:
    batch=r"[0-9a-z]+",
    axis="|".join(AXES),
    experiment=r"[^/]+",
    member=r"[\w-]+",


def each(method):
    """A method that takes the wildcards by name, as Snakemake calls functions."""
    return lambda wildcards: method(**wildcards)


def unless_done(job):
    """An input function that adds no file, but has the job run unless its receipt holds."""

    def inputs(wildcards):
        if workflow.is_main_process and not (receipt := job(**wildcards)).holds():
            workflow.dag.forcefiles.add(str(receipt.path))
        return []

    return inputs


def cohort_unless_done(job):
    """The same for a job after `gather`, judged only then: most of its reruns change nothing."""

    def inputs(wildcards):
        if workflow.is_main_process:
            checkpoints.gather.get()
        return [ancient(str(COHORT)), *unless_done(job)(wildcards)]

    return inputs


def on_cluster():
    return workflow.non_local_exec or workflow.remote_exec


def request(need):
    """A job's resources. Memory and time grow with each retry."""
    slurm = study.config.slurm
    return dict(
        mem_mb=lambda wildcards, attempt: need(**wildcards).memory(attempt),
        runtime=lambda wildcards, attempt: need(**wildcards).minutes(attempt, slurm.max_hours),
        slurm_account=lambda wildcards: slurm.account,
        slurm_partition=lambda wildcards: slurm.partition,
    )


def training_threads(wildcards):
    """On few cores, networks side by side train faster than threads within one."""
    side_by_side = 4
    if study.config.training.device != "cpu":  # leave a core for every GPU's training
        side_by_side = max(4, workflow.global_resources.get("gpu").value or local_gpus())
    return min(4, max(1, (workflow.resource_settings.cores or 1) // side_by_side))


def gpu_request():
    """On a cluster a training asks for a GPU unless told not to; here, if the machine has one."""
    slurm = study.config.slurm
    if study.config.training.device == "cpu":
        return {}
    return dict(
        gpu=lambda wildcards: int(on_cluster() or local_gpus() > 0),
        gpu_model=lambda wildcards: slurm.gpu_model,
        slurm_partition=lambda wildcards: slurm.gpu_partition or slurm.partition,
    )
