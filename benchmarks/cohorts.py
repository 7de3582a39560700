"""Reading 30,000 subjects in each form, and their QC pages. The people are made up."""

import tempfile
import time
from pathlib import Path

import openpyxl
from helpers import write_files, zipped
from measuring import cost, print_table, real_scans

from eigenage.cohort.scan import Identity, Row, Scan
from eigenage.cohort.source import Source
from eigenage.config.preprocessing import PAPER_GRID, Preprocessing
from eigenage.gathering.qc import write_qc
from eigenage.gathering.screening import Screening
from eigenage.imaging.job import segment_batch
from eigenage.progress import amount
from eigenage.store.layout import Store
from eigenage.store.outcomes import read_outcomes
from eigenage.store.receipts import Receipt

IDS = [str(1_000_000 + number) for number in range(30_000)]
BIOBANK_PEOPLE = 502_000


def lines(header, template, ids=IDS):
    return "\n".join([header, *map(template.format, ids)])


def cohorts(folder):
    """Each form's name, and what `init` needs for it. The images are empty files."""
    write_files(folder, {"plain.csv": lines("participant_id,age,t1", "{0},50,t1/{0}-a.nii")})
    write_files(folder, [f"t1/{eid}-a.nii" for eid in IDS])
    yield "CSV", ["plain.csv"]
    yield "CSV, and a pattern with `*`", ["plain.csv", "--t1-pattern", "t1/{participant_id}-*"]

    book = openpyxl.Workbook()
    for line in (folder / "plain.csv").read_text().splitlines():
        book.active.append(line.split(","))
    book.save(folder / "plain.xlsx")
    yield "Excel", ["plain.xlsx"]

    write_files(folder, {"bids/participants.tsv": lines("participant_id\tage", "sub-{}\t50")})
    write_files(folder, [f"bids/sub-{eid}/ses-1/anat/sub-{eid}_ses-1_T1w.nii.gz" for eid in IDS])
    yield "BIDS", ["bids"]
    sessions = "session_id\tage\nses-1\t51\n"
    write_files(folder, {f"bids/sub-{eid}/sub-{eid}_sessions.tsv": sessions for eid in IDS})
    maps = "bids/derivatives/fmriprep/sub-{0}/anat/sub-{0}_label-GM_probseg.nii.gz"
    write_files(folder, list(map(maps.format, IDS)))
    yield "BIDS, with a sessions.tsv and a ready map each", ["bids"]

    unscanned = lines("", "{},1,50,,", range(2_000_000, 2_000_000 + BIOBANK_PEOPLE - len(IDS)))
    table = lines("eid,p31,p21003_i0,p21003_i2,p21003_i3", "{},1,50,60,") + unscanned
    write_files(folder, {"ukb/ukb.csv": table})
    archive = zipped({"T1/T1_fast/T1_brain_pve_1.nii.gz": ""})
    write_files(folder, {f"ukb/Bulk/Brain MRI/T1/{e[:2]}/{e}_20252_2_0.zip": archive for e in IDS})
    yield f"UK Biobank, with a table of {BIOBANK_PEOPLE:,}", ["ukb/ukb.csv"]


def indexing(folder):
    for number, (name, (subjects, *flags)) in enumerate(cohorts(folder)):
        flags = [flag if flag.startswith("-") else folder / flag for flag in flags]
        spent = cost("init", folder / f"study{number}", "--subjects", folder / subjects, *flags)
        assert "30,000 are usable" in spent.said, spent.said
        yield name, spent


def quality_control(folder):
    """Every scan has one real scan's picture. A tenth are excluded, and a fiftieth flagged."""
    store = Store(folder / "store", Preprocessing("builtin", PAPER_GRID))
    source = Source(min(real_scans().glob("ixi-1mm/t1/*")), "t1")
    receipt = Receipt(str(folder / "receipt"), "")
    segment_batch({"": source}, store, None, receipt)
    real, rows, outcomes = read_outcomes(receipt.path)[""], [], {}
    for number, who in enumerate(map(Identity, IDS)):
        row = Row(number + 2, who, Scan(who, 50, source))
        rows.append(row.left_out("not a T1") if number % 10 == 0 else row)
        odd = {"gm_ml": 200} if number % 50 == 1 else {}
        outcomes[who.key] = real | {"measures": real["measures"] | odd}
    started = time.process_time()
    _, *pages = write_qc(folder / "qc.csv", folder / "qc.html", Screening(rows, outcomes), store)
    seconds, size = time.process_time() - started, amount(max(p.stat().st_size for p in pages))
    return f"QC: {seconds:.1f} s, for {len(pages)} pages of up to {size}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(("30,000 subjects as", "`eigenage init`"), indexing(Path(scratch)))
        print(f"\n{quality_control(Path(scratch))}")
