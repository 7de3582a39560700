def batches_that_need_fast_here():
    """The batches about to be segmented, unless each job gets FSL from conda or a container."""
    if jobs_bring_their_software():
        return []
    return [wildcards.batch for wildcards in wildcards_about_to_run("segment")]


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
        hide_config_files_from_jobs()  # or each job would parse the live file too
    elif allowed_gpus() is None:
        allow_gpus(local_gpus())  # one training for each


onsuccess:
    controller.note_end(succeeded=True)
    notices.about_set_aside_files(started)
    notices.about_scans(jobs)


onerror:
    controller.note_end(succeeded=False)
    notices.about_set_aside_files(started)
    explain_failure(LOGS, started, rules.results.output.table)
