import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from doorwave import InputError, read_scans

pytestmark = pytest.mark.filterwarnings("ignore::doorwave_base.errors.InputWarning")
MACS = tuple(f"aa:bb:cc:00:00:0{number}" for number in range(10))


def readings(seed):
    """60 scans, five at each point, as a matrix and as a row for each reading."""
    random = np.random.default_rng(seed)
    rss = random.integers(-90, -30, (60, 10)).astype(float)
    rss[random.random(rss.shape) < 0.2] = np.nan
    scan, ap = np.nonzero(~np.isnan(rss))
    rows = {"scan": scan, "x": scan // 5 * 2.0, "y": 1.0, "time": 5 * scan + ap / 100}
    return rss, pd.DataFrame(rows | {"bssid": np.array(MACS)[ap], "rssi": rss[scan, ap]})


LAYOUTS = {
    "a time on each reading": lambda t: t,
    "a position on each reading": lambda t: t.assign(x=t.time / 10),
    "shuffled": lambda t: t.sample(frac=1, random_state=0),
    "numbers start again at each point": lambda t: t.assign(scan=t.scan % 5),
    "numbers start again at one point": lambda t: t.assign(scan=t.scan % 5, x=0),
    "numbers start again for each device": lambda t: t.assign(scan=t.scan % 2, device=t.scan // 2),
    "a time on each scan": lambda t: t.drop(columns="scan").assign(time=t.scan),
    "no labels, by name": lambda t: t.drop(columns=["scan", "time"]),
    "unknown headers": lambda t: t.rename(columns={"bssid": "Adresse", "rssi": "Pegel"}),
    "an SSID too": lambda t: t.rename(columns={"bssid": "MAC Addr"}).assign(SSID="campus"),
    "a name too": lambda t: t.rename(columns={"bssid": "radio"}).assign(ap="hall"),
    "the phone's address": lambda t: t.assign(own=MACS[0], noise=-95, channel=36),
    "two spellings": lambda t: t.assign(
        bssid=t.bssid.where(t.scan < 30, t.bssid.str.upper().str.replace(":", "-"))
    ),
    "rows twice": lambda t: pd.concat([t, t[:7]]),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_scans(read, layout, seed):
    rss, frame = readings(seed)
    scans = read(LAYOUTS[layout](frame).to_csv(index=False))
    assert len(scans.access_points) == 10
    order = np.argsort(scans.time) if layout == "shuffled" else slice(None)
    assert_array_equal(scans.heard_by(MACS).rss[order], rss)


def test_scans_listed_strongest_first(read):
    rss, frame = readings(2)
    frame = frame.sort_values(["scan", "rssi"], ascending=[True, False])
    assert_array_equal(read(frame[["bssid", "rssi"]].to_csv(index=False)).heard_by(MACS).rss, rss)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="scan"), "'time' differs from reading to reading"),
        (lambda t: t.drop(columns="scan").assign(time=(t.time * 25).round()), "'time' differs"),
        (lambda t: t.assign(bssid="02:00:00:00:00:00"), "row 2, column 'bssid'.* no address"),
        (lambda t: t.assign(bssid=MACS[0]), "does not tell access points apart"),
        (lambda t: t.assign(b=t.pop("bssid").str[-1].astype(int)), "'b' may name access points"),
        (lambda t: t.assign(bssid="xx:xx:xx"), "does not tell access points apart"),
        (lambda t: t.assign(bssid=t.bssid.where(t.scan != 9, "<redacted>")), "no address"),
        (lambda t: t.assign(bssid=t.bssid.where(t.index != 9, "1.2E+11")), "row 11.* not a MAC"),
        (
            lambda t: t.assign(bssid=t.bssid.str[-1].map("net{}".format).str.replace("1", "2")),
            "two readings",
        ),
        (
            lambda t: t[["x", "y", "rssi"]].assign(ssid=np.where(t.index % 3, "a", "b")),
            "share an SSID",
        ),
    ],
)
def test_a_table_that_hides_its_scans_or_access_points_is_refused(read, change, message):
    with pytest.raises(InputError, match=message):
        read(change(readings(0)[1]).to_csv(index=False))


@pytest.mark.parametrize("case", ["long-form-scan-id-and-timestamps", "ssid-taken-for-bssid"])
def test_the_samples_equal_their_wide_form(samples, case):
    scans, wide = read_scans(samples / case / "scans.csv.gz"), read_scans(samples / "test.csv.gz")
    assert_array_equal(scans.heard_by(MACS).rss, wide.rss)
    assert_array_equal(scans.xy, wide.xy)


def test_redacted_addresses_are_refused(samples):
    with pytest.raises(InputError, match="column 'bssid': '<redacted>' is no address"):
        read_scans(samples / "redacted-bssid/t.csv.gz")


@pytest.mark.parametrize("spelling", ["Pixel\u00a07", "Pixel  7", "Pixel 7\0"])
def test_another_spelling_of_a_device_does_not_split_a_scan(read, spelling):
    scans = read(f"time,device,bssid,rssi\n0,{spelling},a,-50\n0,Pixel 7,b,-60\n9,Pixel 7,a,-51\n")
    assert scans.device.tolist() == ["Pixel 7"] * 2
    assert scans.rss[0].tolist() == [-50, -60]
