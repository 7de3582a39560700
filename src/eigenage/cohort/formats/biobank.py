"""UK Biobank as delivered: a table with a row a person, and an archive for each imaging visit."""

import re
from calendar import month_name
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from unicodedata import normalize

from eigenage.cohort.formats.archives import find_archives
from eigenage.cohort.people.spellings import with_all_digits
from eigenage.cohort.scan import Identity, Row, unlisted_row
from eigenage.cohort.tables.ages import parse_age
from eigenage.cohort.tables.cells import Table, read_table
from eigenage.cohort.tables.columns import Columns
from eigenage.cohort.tables.values import (
    Values,
    check_fits_header,
    given,
    parse_date,
    scan_row,
    users_path,
)
from eigenage.config.settings import InputSettings
from eigenage.errors import EigenageError, UnusableScanError

EID_COLUMNS = ("eid", "f.eid", "participant.eid")
# A field and its visit, as in 21003-2.0, f.21003.2.0 and participant.p21003_i2.
FIELD_COLUMN = re.compile(r"(?:participant\.)?(?:f\.|p|x)?(\d+)(?:[_.]i?(\d)(?:\.0)?)?")
VISITS = ("2", "3")
AGE, VISIT_DATE, BIRTH_YEAR, BIRTH_MONTH = "21003-{}", "53-{}", "34-0", "52-0"
SEX, SITE = "31-0", "54-{}"
PURPOSES = {"eid": "participant_id", SEX: "sex", BIRTH_YEAR: "birth", BIRTH_MONTH: "birth"} | {
    field.format(visit): purpose
    for field, purpose in {AGE: "age", VISIT_DATE: "date", SITE: "site"}.items()
    for visit in VISITS
}
SEX_CODES = {"0": "female", "1": "male"}
MONTHS = {name.lower(): str(number) for number, name in enumerate(month_name)}
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx")
WITHDRAWALS_NAME = re.compile(r"(w\d+_\d|withdraw).*\.(csv|txt|tsv|xlsx)", re.IGNORECASE)


def table_in(folder: Path) -> Path:
    """The one UK Biobank table in a folder."""
    tables = [path for path in sorted(folder.iterdir()) if _is_biobank_table(path)]
    if len(tables) > 1:
        raise EigenageError(
            f"both {tables[0]} and {tables[1]} are UK Biobank tables. Name one as the subjects."
        )
    if not tables:
        raise EigenageError(
            f"{folder} has no participants.tsv, as a BIDS folder would, and no UK Biobank table "
            "of up to 64 MiB with an eid column. Name the table of ages as the subjects."
        )
    return tables[0]


def withdrawal_lists(table: Path) -> list[Path]:
    """Those that lie beside the table, under the names that UK Biobank sends them with."""
    return [path for path in table.parent.iterdir() if WITHDRAWALS_NAME.fullmatch(path.name)]


def biobank_rows(
    table: Table, columns: Columns, inputs: InputSettings, config_folder: Path
) -> Iterator[Row]:
    """A row for each archive, and for each imaging visit that has none."""
    table = _with_field_names(table)
    folder = users_path(inputs.archives, config_folder) if inputs.archives else table.path.parent
    archives = find_archives(folder, "gm" if inputs.ready_maps else "t1")
    if not archives:
        raise EigenageError(
            f"found no archives such as 1234567_20252_2_0.zip in {folder}. Name their folder as "
            "inputs.archives in the config, or with `init --archives`."
        )
    unlisted = dict(archives)
    for header in table.header:
        if header in PURPOSES:
            columns.use(header, PURPOSES[header])
    records = columns.records(table)
    columns.require(table.path)
    for line, values in records:
        eid = _digits(values.get("eid", ""))
        for visit in VISITS:
            if source := archives.get((eid, visit)):
                unlisted.pop((eid, visit), None)
                identity = Identity(eid, visit)
                try:
                    check_fits_header(values)
                    age, labelled = partial(_age, values, visit), _with_labels(values, visit)
                    yield scan_row(line, identity, age, source, labelled, inputs)
                except UnusableScanError as error:
                    yield Row(line, identity, reason=str(error))
            elif given(values, AGE.format(visit)) or given(values, VISIT_DATE.format(visit)):
                yield _without_archive(line, eid, visit)
    for eid, visit in sorted(unlisted):
        yield unlisted_row(Identity(eid, visit), table.path)


def _digits(cell: str) -> str:
    """A whole number, as it was before pandas or a spreadsheet reformatted it."""
    number = with_all_digits(normalize("NFKC", cell)).removesuffix(".0")
    return re.sub(r"\D", "", number) if re.fullmatch(r"\d([,. ']\d{3})+", number) else number


def _without_archive(line: int, eid: str, visit: str) -> Row:
    if not (eid.isascii() and eid.isdigit()):
        reason = f"not an eid: {eid!r} must be plain digits. Did a spreadsheet reformat it?"
        return Row(line, Identity(eid, visit), reason=reason)
    # Few researchers fetch every archive.
    reason = f"no archive: found no {eid}_20252_{visit}_0"
    return Row(line, Identity(eid, visit), reason=reason, is_counted=False)


def _is_biobank_table(path: Path) -> bool:
    if path.suffix.lower() not in TABLE_SUFFIXES or WITHDRAWALS_NAME.fullmatch(path.name):
        return False
    try:
        return any(map(FIELD_COLUMN.fullmatch, read_table(path, *EID_COLUMNS).header))
    except EigenageError:
        return False


def _with_field_names(table: Table) -> Table:
    """The same table, whatever its dialect, with headers such as eid and 21003-2."""
    header = []
    for column in table.header:
        field = FIELD_COLUMN.fullmatch(column)
        named = f"{field[1]}-{field[2] or 0}" if field else column
        header.append("eid" if column in EID_COLUMNS else named)
    dated = [VISIT_DATE.format(visit) for visit in VISITS]
    aged = [AGE.format(visit) for visit in VISITS]
    if not (
        {*aged} & {*header} or ({*dated} & {*header} and {BIRTH_YEAR, BIRTH_MONTH} <= {*header})
    ):
        raise table.lacks(
            "the age at an imaging visit: field 21003 at instance 2 or 3, or fields 34, 52 and 53",
            "Name a column of such ages 21003-2.0. Or, if the table has a column of image paths, "
            "map participant_id to eid under inputs.columns in the config.",
        )
    renamed = Table(table.path, header, table.lines)
    renamed.check_unique(["eid", BIRTH_YEAR, BIRTH_MONTH, *aged, *dated])
    return renamed


def _with_labels(values: Values, visit: str) -> Values:
    sex, site = (_digits(given(values, each)) for each in (SEX, SITE.format(visit)))
    return {"sex": SEX_CODES.get(sex, sex), "site": site, **values}


def _age(values: Values, visit: str) -> float:
    """Field 21003, in whole years, or else from the middle of the month of birth to the visit."""
    if any(AGE.format(each) in values for each in VISITS):
        if not (age := given(values, AGE.format(visit))):
            raise UnusableScanError(f"no age: field 21003 has no value for instance {visit}")
        return parse_age(age)
    year, month, day = (
        given(values, f) for f in (BIRTH_YEAR, BIRTH_MONTH, VISIT_DATE.format(visit))
    )
    try:
        born = date(int(float(_digits(year))), int(float(MONTHS.get(month.lower(), month))), 15)
        return parse_age(f"{(parse_date(day) - born).days / 365.25:.2f}")
    except ValueError, OverflowError:
        raise UnusableScanError(
            f"no age: fields 34, 52 and 53 hold {year!r}, {month!r} and {day!r}, where a year, a "
            "month and an unambiguous date such as 2019-03-28 are needed. Did a spreadsheet "
            "reformat the date?"
        ) from None
