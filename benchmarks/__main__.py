"""All benchmarks that need no extra, one after another: python -m benchmarks [DATA_FOLDER]"""

import subprocess
import sys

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
runs += [[name, *folder] for name in ("realism", "ranking", "calibration") if folder]
for name, *arguments in runs:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
