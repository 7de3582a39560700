"""The rules of docs/architecture.md that can be read off the source."""

import ast
import re
from graphlib import TopologicalSorter

from helpers import REPOSITORY

from eigenage.config.channels import MAPS
from eigenage.config.preprocessing import METHODS
from eigenage.imaging.registration.template import TEMPLATES
from eigenage.imaging.tissues.segmentation import MAKERS, SEGMENTERS
from eigenage.imaging.tissues.stripping import STRIPPERS
from eigenage.projection.project import PROJECTORS

SOURCE = REPOSITORY / "src"
ORDER = [
    *("errors", "progress", "privacy", "startup", "config", "store", "cohort", "imaging"),
    *("projection", "gathering", "learning", "model", "evaluation", "report", "planning"),
    *("demo", "cli", "__main__"),
]
FILES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.glob("eigenage/**/*.py")
    if path != SOURCE / "eigenage/__init__.py"  # it offers `load_model`, and imports it late
}


def imports(path):
    """Lazy ones too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, path
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_no_package_imports_a_later_one_and_no_modules_import_each_other():
    graph = {module: FILES.keys() & set(imports(path)) for module, path in FILES.items()}
    ranks = {module: ORDER.index(module.split(".")[1]) for module in FILES}
    assert [(a, b) for a in graph for b in graph[a] if ranks[b] > ranks[a]] == []
    assert "eigenage.config.settings" in graph["eigenage.cohort.designs"]
    TopologicalSorter(graph).prepare()  # raises for a cycle


def test_code_outside_learning_knows_no_kind_of_predictor():
    kinds = re.compile(r"torch|eigenage\.learning\.(network|ridge|three_views)")
    users = {module for module, path in FILES.items() if any(map(kinds.match, imports(path)))}
    outside = {module for module in users if not module.startswith("eigenage.learning.")}
    assert outside == {"eigenage.evaluation.baselines"}  # which chooses the baselines


def test_snakemakes_internals_are_used_in_one_file():
    files = [REPOSITORY / "Snakefile", *REPOSITORY.glob("workflow/*/*.*"), *FILES.values()]
    users = [file.name for file in files if re.search(r"\bworkflow\.[a-z]", file.read_text())]
    assert users == ["snakemake.smk"]


def test_every_method_that_a_model_may_name_has_its_code():
    named = {(step, number) for step, numbers in METHODS.items() for number in numbers}
    coded = {*SEGMENTERS, *(("strip", n) for n in STRIPPERS), *(("project", n) for n in PROJECTORS)}
    assert named == coded | {("template", n) for n in TEMPLATES}
    assert set(MAPS) == MAKERS.keys()
