"""Builds the template that ships, from 35 scans of ixi-2mm and 36 of ds002748."""

from measuring import real_cohort

from eigenage.config.preprocessing import Preprocessing
from eigenage.imaging.reading.files import decode_image
from eigenage.imaging.registration.building import Brain, build_template
from eigenage.imaging.registration.template import TEMPLATES, write_template
from eigenage.imaging.tissues.segmentation import segmentation

EVERY_NTH = {"ixi-2mm": 4, "ds002748": 2}

if __name__ == "__main__":
    brains = []
    for site, nth in EVERY_NTH.items():
        for scan in real_cohort(site)[::nth]:
            found = segmentation(decode_image(scan.source.read()).volume, "t1", Preprocessing())
            brains.append(Brain(found.t1, found.grey, site))
    write_template(path := TEMPLATES[max(TEMPLATES)], build_template(brains))
    print(f"Wrote {path}, of {path.stat().st_size / 1000:.0f} kB.")
