import time

from snakemake.utils import min_version

from eigenage.channels import AXES
from eigenage.learning.card import CARD, WEIGHTS
from eigenage.planning import controller, notices
from eigenage.planning.gpus import local_gpus
from eigenage.planning.jobs import COHORT, FOLD, Jobs
from eigenage.planning.needs import Needs
from eigenage.planning.study import Study
from eigenage.progress import explain_failure, plain_errors
from eigenage.receipts import LOGS
from eigenage.results_folder import MODELS, opened_ledger

min_version("9.27")

if workflow.is_main_process and not workflow.configfiles:

    configfile: "config/config.yaml"


with plain_errors():
    if workflow.is_main_process:
        study = Study(config, workflow.configfiles[0])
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
