"""The real workflow on one synthetic cohort, delivered in each way that researchers get one."""

import gzip
import pickle
import shutil

import pytest
import yaml
from helpers import (
    QUICK_STUDY,
    contents,
    eigenage,
    nifti,
    results,
    run,
    write_files,
    write_study,
    zipped,
)

from eigenage.cli.study import inside_study
from eigenage.demo.phantoms import phantom
from eigenage.planning.jobs import Jobs

GREY = "T1/T1_fast/T1_brain_pve_1.nii.gz"
SPLITS = ["train", "validation", "test"] * 2 + ["test"]
PEOPLE = [(f"100000{n}", 30 + 7 * n, split) for n, split in enumerate(SPLITS)]
AWKWARD = "Brain MRI/it's {a} $(touch ran) é"


def grey_map(number):
    return gzip.compress(nifti(phantom(PEOPLE[number][1], number, 4).grey, 4).to_bytes(), mtime=0)


def table(header, template, separator=","):
    lines = [header, *(template.format(*person) for person in PEOPLE)]
    return "\n".join(lines).replace(",", separator)


def start(study, subjects, *flags, **options):
    eigenage("init", study, "--subjects", subjects, *flags, **options)
    written = yaml.safe_load((study / "config.yaml").read_text())
    settings = QUICK_STUDY | {key: written[key] for key in ("subjects", "inputs")}
    (study / "config.yaml").write_text(yaml.safe_dump(settings))
    return study


def ages(study):
    return sorted((r["age"], r["predicted_age"]) for r in results(study, "people/predictions.csv"))


@pytest.fixture(scope="module")
def delivery(tmp_path_factory):
    """A mock of UK Biobank."""
    archives = {
        f"Bulk/Brain MRI/T1/10/{eid}_20252_2_0.zip": zipped({GREY: grey_map(number)})
        for number, (eid, *_) in enumerate(PEOPLE)
    }
    folder = write_files(tmp_path_factory.mktemp("delivery") / AWKWARD, archives)
    return write_files(folder, {"ukb.csv": table("eid,p21003_i2,split", "{},{},{}")})


@pytest.fixture(scope="module")
def biobank_study(tmp_path_factory, delivery):
    study, before = tmp_path_factory.mktemp("biobank"), contents(delivery)
    run(start(study, delivery / "ukb.csv"))
    assert contents(delivery) == before
    return study


def test_a_table_with_mapped_columns_and_a_pattern_gives_the_same_results(biobank_study, tmp_path):
    folder = tmp_path / AWKWARD
    write_files(folder, {f"gm/{eid}_x.nii.gz": grey_map(n) for n, (eid, *_) in enumerate(PEOPLE)})
    write_files(folder, {"ages.csv": table("Nr,Visit,Alter,split", "{},2,{},{}", ";")})
    flags = [f"--column={pair}" for pair in ("participant_id=Nr", "age=Alter", "session=Visit")]
    flags += ["--gm-pattern", "gm/{participant_id}_*.nii.gz"]
    run(start(tmp_path / "study", "ages.csv", *flags, cwd=folder))
    for name in ("people/predictions.csv", "people/qc.csv"):
        assert results(tmp_path / "study", name) == results(biobank_study, name)
    assert not list(tmp_path.rglob("ran"))


def test_bids_derivatives_give_the_same_maps_and_cluster_jobs_do_not_index_again(
    biobank_study, tmp_path
):
    maps = {
        f"derivatives/smriprep/sub-{eid}/anat/sub-{eid}_label-GM_probseg.nii.gz": grey_map(number)
        for number, (eid, *_) in enumerate(PEOPLE)
    }
    maps["participants.tsv"] = table("participant_id,age,split", "sub-{},{},{}", "\t")
    root = write_files(tmp_path / AWKWARD, maps)
    assert "a folder of its own" in eigenage("init", root, "--subjects", root, succeeds=False)
    before, study = contents(root), start(tmp_path / "study", root)
    run(study)
    assert contents(root) == before
    assert [age for age, _ in ages(study)] == [age for age, _ in ages(biobank_study)]
    volumes = (
        [row["gm_ml"] for row in results(s, "people/qc.csv")] for s in (study, biobank_study)
    )
    assert next(volumes) == next(volumes)

    with inside_study(study, None) as live:
        receipt = Jobs(live).segment("batch0").receipt()
        frozen = pickle.dumps(live)
        shutil.rmtree(root)
        assert Jobs(pickle.loads(frozen)).segment("batch0").receipt() == receipt


def test_a_withdrawal_list_and_prune_leave_no_trace(delivery, tmp_path):
    folder = shutil.copytree(delivery, tmp_path / "delivery")
    study = start(tmp_path / "study", folder)
    run(study)
    eid = PEOPLE[-1][0]
    assert eid in (study / "results/people/qc.html").read_text()
    write_files(folder, {"w1_20270101.csv": eid})
    eigenage("prune", study, "--yes")
    assert "6 scans used" in run(study)
    assert not [path for path, content in contents(study).items() if eid.encode() in content]
    assert len(list(study.glob("work/store/scans/*/*"))) == 6 * 5
    assert results(study, "people/qc.csv")[-1]["reason"] == "withdrawn"

    # Deleting a row withdraws the person too, though their archive is still there.
    (folder / "ukb.csv").write_text((folder / "ukb.csv").read_text().replace(PEOPLE[0][0], "1"))
    write_files(folder, {"Bulk/Brain MRI/T1/1_20252_2_0.zip": zipped({GREY: "a newcomer's"})})
    eigenage("prune", study, "--yes")
    assert len(list(study.glob("work/store/scans/*/*"))) == 5 * 5
    assert not list(study.glob("work/store/networks/*"))
    assert not [path for path, text in contents(study).items() if PEOPLE[0][0].encode() in text]


def test_check_names_conflicting_rows_and_a_shared_file_before_any_run(people, tmp_path):
    rows = [*people, people[0] | {"age": "99"}, people[1] | {"participant_id": "copy"}]
    said = eigenage("check", write_study(tmp_path, rows, max_excluded_share=0.2))
    conflict, shared = (line for line in said.splitlines() if " like line " in line)
    assert conflict.endswith("[synthetic-01]")
    assert shared.endswith("[synthetic-02, copy]")


@pytest.mark.slow
def test_a_whole_head_is_stripped_and_used(real_data, six_people, tmp_path):
    head = {"participant_id": "head", "age": 25, "t1": real_data / "head/aomic-0001.nii.gz"}
    study = write_study(tmp_path, [*six_people, head | {"split": "test"}])
    run(study)
    row = results(study, "people/qc.csv")[-1]
    assert (row["status"], row["input"]) == ("ok", "head")
    assert results(study, "results.csv")[0]["n_test"] == "3"
