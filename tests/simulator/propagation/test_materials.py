from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simulator.propagation.materials import MATERIALS, slab_fields

SLABS = pd.read_csv(Path(__file__).parents[2] / "data" / "slab.csv")


def test_slabs_match_a_transfer_matrix_solver():
    for row in SLABS.itertuples():
        cos = np.cos(np.radians(row.angle_deg))
        fields = slab_fields(MATERIALS[row.material], row.thickness_m, row.freq_GHz, cos)
        found = 20 * np.log10(np.abs(fields)[:, int(row.pol == "TM")])
        assert found == pytest.approx([row.T_dB, row.R_dB], abs=0.01)


@pytest.mark.parametrize("name", MATERIALS)
def test_no_slab_makes_power(name):
    for thickness, ghz in np.random.default_rng(0).uniform((0.001, 1), (1, 40), (20, 2)):
        through, back = slab_fields(MATERIALS[name], thickness, ghz, np.linspace(1e-6, 1, 50))
        assert (abs(through) ** 2 + abs(back) ** 2 <= 1 + 1e-9).all()
