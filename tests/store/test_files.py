import numpy as np
import pytest

from eigenage.errors import EigenageError
from eigenage.store import files
from eigenage.store.spreadsheet import write_csv


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def rows():
        yield {"a": 2}
        raise OSError("disk full")

    write_csv(tmp_path / "t.csv", ["a"], [{"a": 1}])
    with pytest.raises(OSError, match="disk full"):
        write_csv(tmp_path / "t.csv", ["a"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a\n1\n"]


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "t.csv", "abcd", [{"a": "=1+1", "b": "@x", "c": -1.5, "d": "x,\ny"}])
    assert (tmp_path / "t.csv").read_bytes().endswith(b"'=1+1,'@x,-1.5,\"x,\ny\"\n")


def test_a_file_cut_short_counts_as_missing(tmp_path):
    path = tmp_path / "arrays"
    files.write_arrays(path, {"a": np.arange(6).reshape(2, 3).T}, {"note": 1})
    assert files.stored_record(path) == {"note": 1}
    assert files.read_arrays(path)[0]["a"].tolist() == [[0, 3], [1, 4], [2, 5]]
    path.write_bytes(path.read_bytes()[:-1])
    assert files.stored_record(path) is None
    with pytest.raises(EigenageError, match="missing or damaged"):
        files.read_arrays(path)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "record").write_text('{"format": 2}')
    with pytest.raises(EigenageError, match="newer eigenage"):
        files.read_record(tmp_path / "record")


def test_a_file_is_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch):
    path, synced = tmp_path / "record", []
    monkeypatch.setattr(files.os, "fsync", lambda file: synced.append((file.read(), path.exists())))
    files.write_record(path, {})
    assert synced == [(path.read_bytes(), False)]
