wildcard_constraints:
    batch=r"[0-9a-z]+",
    axis="|".join(AXES),
    experiment=r"[^/]+",
    member=r"[\w-]+",


def each(method):
    """A method that takes the wildcards by name, as Snakemake calls functions."""
    return lambda wildcards: method(**wildcards)


def receipt_of(job):
    return lambda wildcards: job(**wildcards).receipt()


def earlier_receipts(job):
    return lambda wildcards: job(**wildcards).earlier_receipts


def unless_done(job):
    """An input function that adds no file, but has the job run unless its receipt holds."""

    def inputs(wildcards):
        if is_controller() and not (receipt := job(**wildcards).receipt()).holds():
            force_job(receipt.path)
        return []

    return inputs


def cohort_unless_done(job):
    """The same for a job after `gather`, judged only then: most of its reruns change nothing."""

    def inputs(wildcards):
        if is_controller():
            checkpoints.gather.get()
        return [ancient(str(COHORT)), *unless_done(job)(wildcards)]

    return inputs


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
        side_by_side = max(4, allowed_gpus() or local_gpus())
    return min(4, max(1, allowed_cores() // side_by_side))


def gpu_request():
    """On a cluster a training asks for the GPU that it wants; here, only if the machine has one."""
    slurm = study.config.slurm
    if study.config.training.device == "cpu":
        return {}

    def choice(with_gpu, without=None):
        return lambda wildcards: with_gpu() if needs.train(**wildcards).wants_gpu else without

    return dict(
        gpu=choice(lambda: int(on_cluster() or local_gpus() > 0)),
        gpu_model=choice(lambda: slurm.gpu_model),
        slurm_partition=choice(lambda: slurm.gpu_partition or slurm.partition, slurm.partition),
    )
