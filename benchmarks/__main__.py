"""All benchmarks that need no extra, one after another: python -m benchmarks [DATA_FOLDER]"""

import subprocess
import sys

from benchmarks.calibration import SITES

folder = sys.argv[1:]
runs = [
    ["interfaces"],
    ["propagation", *folder, "--scale"],
    ["measurement"],
    ["reading"],
    ["pictures", "--unseen"],
    ["placement"],
    ["editor"],
]
runs += [["localizers", *folder], ["joint", *folder]]
if folder:
    runs += [["realism", *folder], ["ranking", *folder]]
    runs += [["calibration", *folder, part] for part in ("recovery", "speed")]
    runs += [
        ["calibration", *folder, part, site] for part in ("maps", "transfer") for site in SITES
    ]
for name, *arguments in runs:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
