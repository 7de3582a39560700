"""The cache of compiled code, in fresh processes."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import execute

MODULE = """
import sys
import numpy as np
from eigenage.imaging.kernels import kernel

@kernel
def total(values):
    return values.sum() + 0

print("total", int(total(np.arange(10).astype(sys.argv[1]))))
"""


@pytest.fixture
def total(tmp_path):
    """Run a kernel in a new process, which says what it loads and saves."""
    (tmp_path / "module.py").write_text(MODULE)

    def run(kind="float32", install="install", home="home", **environment):
        places = {"NUMBA_CACHE_DIR": tmp_path / install, "XDG_CACHE_HOME": tmp_path / home}
        command = (sys.executable, tmp_path / "module.py", kind)
        return execute(*command, NUMBA_DEBUG_CACHE="1", **places, **environment)

    return run


def test_jobs_that_compile_at_once_share_no_file_but_with_their_like(total, tmp_path):
    variants = [{"kind": "float32"}, {"kind": "int16"}, {"NUMBA_CPU_NAME": "generic"}]
    with ThreadPoolExecutor(6) as pool:
        assert all("total 45" in said for said in pool.map(lambda v: total(**v), variants * 2))
    assert [len(list(folder.rglob("*.nbc"))) for folder in tmp_path.glob("install/*")] == [1] * 3
    for variant in variants:
        said = total(**variant)
        assert "data loaded" in said
        assert "total 45" in said


def test_a_changed_kernel_is_compiled_again(total, tmp_path):
    total()
    (tmp_path / "module.py").write_text(MODULE.replace("+ 0", "+ 1"))
    assert "total 46" in total()


def test_a_cache_that_is_unwritable_or_damaged_only_costs_time(total, tmp_path):
    unwritable = "module.py"  # no folder can be made in a file, even by root
    total(install=unwritable)
    assert f"data loaded from '{tmp_path / 'home'}" in total(install=unwritable)
    next(tmp_path.rglob("*.nbc")).write_bytes(b"")
    assert "total 45" in total(install=unwritable)
    assert "total 45" in total(install=unwritable, home=unwritable)
    assert not list(tmp_path.glob("__pycache__/*.nbc"))
