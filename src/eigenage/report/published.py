"""The test MAEs in Table 1 of the paper, from UK Biobank with 20,325 people to train on."""

from eigenage.config.channels import parse_channels
from eigenage.config.experiments import Experiment

SINGLES = {
    **{"moment1-2": 3.47, "moment1-3": 3.59, "moment1-4": 3.50},
    **{"moment1": 3.52, "moment2": 3.54, "moment3": 3.62, "moment4": 3.49},
    **{"eigen1-2": 3.36, "eigen1-3": 3.39, "eigen1-4": 3.41, "eigen1-5": 3.44},
    **{"eigen1-6": 3.42, "eigen1-7": 3.46, "eigen1-8": 3.46},
    **{"eigen1": 3.48, "eigen2": 3.57, "eigen3": 3.93, "eigen4": 3.99},
    **{"eigen5": 4.00, "eigen6": 4.11, "eigen7": 4.17, "eigen8": 4.28},
}
ENSEMBLES = {"eigen1-2": 3.18, "eigen1-3": 3.23, "eigen1-4": 3.19, "eigen1-5": 3.21}


def published_mae(experiment: Experiment, kind: str) -> float | None:
    for notation, mae in (SINGLES if kind == "single" else ENSEMBLES).items():
        if experiment.shared_channels == set(parse_channels(notation)):
            return mae
    return None
