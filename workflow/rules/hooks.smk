def batches_that_need_fast_here():
    """The batches about to be segmented, unless each job gets FSL from conda or a container."""
    if workflow.deployment_settings.deployment_method:
        return []
    return [job.wildcards.batch for job in workflow.dag.needrun_jobs() if job.name == "segment"]


onstart:
    with plain_errors():
        study.check_fast(batches_that_need_fast_here())
        controller.check_no_jobs_are_left()
        if on_cluster():
            controller.check_path_suits_a_cluster(Path.cwd())
    opened_ledger()  # before any job removes a receipt
    controller.note_start()
    if on_cluster():
        study.freeze()
        workflow.config_settings.configfiles = []  # or each job would parse the live file too
    elif workflow.global_resources.get("gpu").value is None:
        workflow.register_resource("gpu", local_gpus())  # one training for each


onsuccess:
    controller.note_end(succeeded=True)
    notices.about_set_aside_files(started)
    notices.about_scans(jobs)


onerror:
    controller.note_end(succeeded=False)
    notices.about_set_aside_files(started)
    explain_failure(LOGS, started, rules.results.output.table)
