"""All that is made of one scan alone. A study and a saved model both come this way."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eigenage.config.preprocessing import Preprocessing, ScanKind
from eigenage.imaging.measures import measures
from eigenage.imaging.registration import morphometry, traits
from eigenage.imaging.registration.pose import find_pose
from eigenage.imaging.registration.template import shipped_template
from eigenage.imaging.tissues.segmentation import segmentation
from eigenage.imaging.volume import Volume
from eigenage.store.outcomes import Measures, Traits


class Inspection:
    """Raises for a scan that can't be used."""

    def __init__(self, volume: Volume, kind: ScanKind, preprocessing: Preprocessing) -> None:
        self._template = shipped_template(preprocessing.methods["template"])
        self.found = segmentation(volume, kind, preprocessing)
        self._pose = find_pose(self.found.grey, self._template)

    @cached_property
    def measures(self) -> Measures:
        fit, tilt = self._pose.fit.correlation, self._pose.tilt_degrees
        return measures(self.found) | {"template_fit": round(fit, 3), "tilt_degrees": round(tilt)}

    @cached_property
    def traits(self) -> Traits:
        return Traits(
            signature=traits.signature(self._pose, self._template),
            size=round(self._pose.fit.size, 2),
            has_a_templates_box=traits.has_a_templates_box(self.found.grey),
        )

    def folds(self) -> str | None:
        return traits.folds(self.found.grey, self._pose, self._template)

    def morphometry(self) -> NDArray[np.float16]:
        assert self.found.t1, "a ready map is refused where morphometry is needed"
        return morphometry.features(self.found.t1, self._pose.fit.affine, self._template)
