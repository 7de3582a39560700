# All that relies on Snakemake's internals. pyproject.toml allows only the tested versions.


def is_controller():
    return workflow.is_main_process


def on_cluster():
    return workflow.non_local_exec or workflow.remote_exec


def config_files():
    return workflow.configfiles


def hide_config_files_from_jobs():
    workflow.config_settings.configfiles = []


def force_job(output):
    workflow.dag.forcefiles.add(str(output))


def wildcards_about_to_run(name):
    return [job.wildcards for job in workflow.dag.needrun_jobs() if job.name == name]


def jobs_bring_their_software():
    """From conda, or in a container."""
    return bool(workflow.deployment_settings.deployment_method)


def allowed_cores():
    return workflow.resource_settings.cores or 1


def allowed_gpus():
    return workflow.global_resources.get("gpu").value


def allow_gpus(count):
    workflow.register_resource("gpu", count)
