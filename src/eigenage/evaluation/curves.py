"""The networks' learning curves."""

from collections.abc import Mapping

from eigenage.evaluation.tested import Members
from eigenage.privacy import shareable
from eigenage.storage import Record

CURVE_COLUMNS = ("epoch", "train_loss", "validation_loss", "validation_mae", "seconds")


def shared_curves(members: Members, people: Mapping[str, int]) -> list[list[Record]]:
    """What may be shared of each member's curve. `people` is the size of each set."""

    def shared(epoch: Record) -> Record:
        cells = {name: epoch[name] for name in ("epoch", "seconds")}
        for of_set in ("train", "validation"):
            figures = {name: value for name, value in epoch.items() if name.startswith(of_set)}
            cells |= shareable(figures, people[of_set])
        return cells

    return [list(map(shared, member["curve"])) for member in members]
