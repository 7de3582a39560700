from snakemake.utils import min_version

from eigenage import provenance
from eigenage.channels import AXES
from eigenage.cohort.splits import FOLDS
from eigenage.progress import explain_failure, plain_errors
from eigenage.study import Study, record_stamp

min_version("9.27")

if not workflow.configfiles:

    configfile: "config/config.yaml"


with plain_errors():
    study = Study(config, workflow.configfiles[0])
    if workflow.is_main_process:
        study.check_cohort()


include: "workflow/rules/common.smk"
include: "workflow/rules/segment.smk"
include: "workflow/rules/project.smk"
include: "workflow/rules/gather.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/results.smk"


onstart:
    with plain_errors():
        study.check_fast(batches_that_need_fast_on_path())
    if not provenance.is_lost(Path.cwd()):
        provenance.mark_as_whole()


onerror:
    explain_failure(Path("work/logs"), study.started, rules.results.output.table)


rule all:
    default_target: True
    input:
        rules.results.output,
        rules.qc.output,
