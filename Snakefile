import time

from snakemake.utils import min_version

from eigenage.config.channels import AXES
from eigenage.model.card import CARD, WEIGHTS
from eigenage.planning import controller, notices
from eigenage.planning.jobs import COHORT, SPLIT, Jobs
from eigenage.planning.needs import Needs, local_gpus
from eigenage.planning.study import Study
from eigenage.progress import plain_errors
from eigenage.store.job_logs import explain_failure
from eigenage.store.receipts import LOGS
from eigenage.store.results_folder import MODELS, opened_ledger

min_version("9.27")


include: "workflow/rules/snakemake.smk"


if is_controller() and not config_files():

    configfile: "config/config.yaml"


with plain_errors():
    if is_controller():
        study = Study(config, config_files()[0])
        study.check_cohort()
        notices.at_start(study)
    else:
        study = Study.frozen()
jobs, needs, started = Jobs(study), Needs(study), time.time()


include: "workflow/rules/common.smk"
include: "workflow/rules/hooks.smk"
include: "workflow/rules/segment.smk"
include: "workflow/rules/project.smk"
include: "workflow/rules/gather.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/results.smk"


rule all:
    default_target: True
    input:
        rules.results.output.table,
        rules.results.output.report,
