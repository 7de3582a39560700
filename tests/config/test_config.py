from pathlib import Path

import pytest
import yaml
from helpers import REPOSITORY

from eigenage.config.file import check_config, commented_config, read_settings
from eigenage.config.settings import Config
from eigenage.errors import EigenageError
from eigenage.learning.kinds import schedule


def config(text):
    return check_config({"subjects": "s.tsv"} | yaml.safe_load(text), Path("config.yaml"))


def test_the_default_recipe_is_tuned_and_the_papers_is_as_published():
    defaults = config("{}")
    assert (defaults.grid.shape, defaults.grid.voxel_mm) == ((208, 256, 256), 1)
    assert (defaults.training.recipe, defaults.preprocessing.placement) == ("tuned", "upright")
    paper = config((REPOSITORY / "config/paper.yaml").read_text())
    assert (paper.preprocessing.placement, paper.repeats) == ("padded", 4)
    assert (paper.training.learning_rate, paper.training.loss) == (0.003, "mse")
    for recipe in (paper.training, config("training: {recipe: paper}").training):
        assert schedule(recipe, 90) == schedule(recipe, 20_000) == (400, 32)


def test_a_small_cohort_gets_more_epochs_of_smaller_batches_unless_the_config_says():
    auto, chosen = config("{}").training, config("training: {epochs: 7, batch_size: 5}").training
    assert [schedule(auto, scans) for scans in (90, 900, 20_000)] == [(150, 16), (60, 16), (60, 32)]
    assert schedule(chosen, 90) == (7, 5)


def test_experiments_take_ranges_mixed_families_and_channels_by_axis():
    mixed, named = config(
        "experiments: [Moment2 + eigen15-16, "
        "{name: mine, sagittal: eigen3, coronal: moment1-2, axial: eigen2+eigen1}]"
    ).experiments
    assert mixed.name == "moment2+eigen15-16"
    assert mixed.channels == (("moment2", "eigen15", "eigen16"),) * 3
    assert named.channels == (("eigen3",), ("moment1", "moment2"), ("eigen2", "eigen1"))


def test_a_blend_shares_its_parts_with_the_other_experiments():
    chosen = config("experiments: [Eigen1 + Morphometry, morphometry+moment1, moment1]")
    assert [[part.name for part in chosen.trained_for(each)] for each in chosen.experiments] == [
        ["eigen1+morphometry:morphometry", "eigen1+morphometry:network"],
        ["eigen1+morphometry:morphometry", "moment1"],
        ["moment1"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat: 3", "unknown key 'repeat'. Did you mean 'repeats'?"),
        ("training: {epoch: 3}", "training: unknown key 'epoch'. Did you mean 'epochs'?"),
        ("epochs: 3", "unknown key 'epochs'. Did you mean 'training.epochs'?"),
        ("training: {epochs: 0}", "training.epochs: should be 'auto', or should be greater than"),
        ("training: {batch_size: 1}", "or should be greater than or equal to 2"),
        ("training: 5", "training: should be a group of `key: value` settings"),
        ("repeats: yes", "repeats: needs a number"),
        ("segmenter: spm", "segmenter: should be 'builtin' or 'fsl'"),
        ("batches: many", "batches: should be 'auto' or 'per-subject', or should be a valid int"),
        ("grid: {shape: [64, 64]}", "grid.shape: Tuple should have at least 3 items"),
        ("grid: {shape: [64, 64, 9999]}", "grid.shape: should be less than or equal to 512"),
        ("experiments: [eigen17]", "eigen channels run upwards from 1 to 16"),
        ("experiments: [moment3-2]", "moment channels run upwards from 1 to 4"),
        ("experiments: [eigen1+eigen1-2]", "names a channel twice"),
        ("experiments: [mean]", "'mean' names no channels"),
        ("experiments: [eigen1, Eigen1]", "'eigen1' is listed twice"),
        ("experiments: [{name: a, axial: eigen1}]", "experiments.sagittal: is required"),
        ("experiments: [{name: ../a}]", "experiments.name: may hold only letters"),
        ("experiments: []", "needs at least one experiment"),
        ("experiments: [morphometry+morphometry]", "names no channels"),
        ("experiments: [{name: a, predictor: morphometry, axial: eigen1}]", "takes no channels"),
        ("{experiments: eigen1, ensembles: [eigen3]}", "'eigen3' is not among the experiments"),
    ],
)
def test_a_bad_setting_gets_one_line_that_names_it(text, message):
    with pytest.raises(EigenageError) as raised:
        config(text)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"training: {epochs: 5}\ntraining: {loss: mae}", "line 2 sets 'training' a second time"),
        ("seed: 1".encode("utf-16"), "'utf-8' codec can't decode"),
        (b"- subjects", "must hold settings"),
    ],
)
def test_a_file_that_is_no_config_is_refused(tmp_path, content, message):
    (tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(EigenageError, match=message):
        read_settings(tmp_path / "config.yaml")


def test_the_shipped_config_is_the_models_own():
    shipped = (REPOSITORY / "config" / "config.yaml").read_text()
    assert shipped == commented_config({"subjects": "subjects.tsv"})


def test_a_commented_config_keeps_what_was_chosen():
    chosen = read_settings(REPOSITORY / "config" / "paper.yaml") | {"subjects": "a: #b/é.tsv"}
    assert config(commented_config(chosen)) == config(yaml.safe_dump(chosen))


def test_a_choice_may_be_in_any_letter_case():
    config = Config(subjects="A.tsv", segmenter="FSL", batches="Auto", training={"device": "CPU"})
    chosen = (config.subjects.name, config.segmenter, config.batches, config.training.device)
    assert chosen == ("A.tsv", "fsl", "auto", "cpu")
