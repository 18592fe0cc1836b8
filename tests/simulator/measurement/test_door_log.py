import numpy as np
import pytest

import doorwave as dw
from simulator.measurement.timeline import Timeline, door_groups

EVENTS = "time,door,state\n600,lab-a,open\n1800,lab-a,closed\n1200,lab-b,open\n"


def load(labs, folder, text, encoding="utf-8"):
    (folder / "doors.csv").write_bytes(text.encode(encoding))
    (folder / "labs.toml").write_text(labs.to_toml() + '\n[door_timing]\nlog = "doors.csv"\n')
    return dw.load(folder / "labs.toml")


@pytest.mark.parametrize(
    "text",
    [
        EVENTS,
        "Doors of the labs\n\n" + EVENTS,
        "\ufeffState; Door ;Time\r\nOpen;LAB-A;600,0;\r\n0;lab-a;1800\r\n\r\nTRUE;lab-b;1200;\r\n",
        "time,x,door:lab-a,lab-b\n0,3,0,0\n600,3,1,\n900,3,1,0\n1200,3,,1\n1800,3,0,1\n",
        "time\tdoor\tstate\n2025-03-14 09:00\tlab-a\toff\n2025-03-14T09:10:00Z\tlab-a\ton\n"
        "2025-03-14 10:30:00+01:00\tlab-a\toff\n2025-03-14 09:20\tlab-b\ton\n",
        EVENTS.replace("time", "Time (s)"),
        '"time_min",door,state\n10,lab-a,open\n30,lab-a,closed\n20,lab-b,open\n',
        "Timestamp;lab-a;lab-b\n14.03.2025 09:00;0;0\n14.03.2025 09:10;1;\n"
        "14.03.2025 09:20:00;;1\n14.03.2025 09:30;0;\n",
        "Date,Time,lab-a,lab-b\n3/14/2025,23:45,0,0\n3/14/2025,23:55,1,\n"
        "3/15/2025,0:05,,1\n3/15/2025,0:15,0,\n",
    ],
)
def test_doors_follow_a_log(labs, tmp_path, text):
    scenario = load(labs, tmp_path, text)
    (tmp_path / "doors.csv").unlink()
    data = dw.generate(dw.Scenario.from_toml(scenario.to_toml()))
    seconds, (a, b) = data["survey"].time.values, data["survey"].door_open.values.T
    np.testing.assert_array_equal(a, (seconds >= 600) & (seconds < 1800))
    np.testing.assert_array_equal(b, seconds >= 1200)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EVENTS + "5,lab-c,open\n", "line 5: unknown door 'lab-c'"),
        (EVENTS + "5,lab-a,ajar\n", "line 5: the state 'ajar'"),
        ("time,lab-a\n3/4/2025,1\n4/4/2025,0\n", "row 2.*day or the month first; write it like"),
        ("time,lab-a\nnoon,1\n", "row 2.*'noon' is not a time"),
        (EVENTS + "-5,lab-a,open\n", "line 5: the time '-5'"),
        (EVENTS + "2025-03-04,lab-a,open\n", "all as seconds or dates"),
        (EVENTS + '"1,800",lab-a,open\n', "line 5: the time '1,800' may be in thousands"),
        ("time,door,state\n45730.375,lab-a,open\n", "a spreadsheet's day numbers"),
        ("when,door,state\n", "needs the columns time, door and state"),
        ("time,door,state\n", "holds no door states"),
    ],
)
def test_faults_in_a_log_are_named(labs, tmp_path, text, message):
    with pytest.raises(dw.InputError, match=rf"doors\.csv.*{message}"):
        load(labs, tmp_path, text)


def test_a_column_that_names_no_door_is_reported(labs, tmp_path):
    with pytest.warns(dw.InputWarning, match="name no door: lab-c"):
        load(labs, tmp_path, "time,lab-a,lab-c\n0,1.0,0.0\n")


def test_a_log_must_be_utf_8(labs, tmp_path):
    with pytest.raises(dw.InputError, match="not UTF-8"):
        load(labs, tmp_path, EVENTS, "utf-16")


def test_doors_move_in_groups():
    table = dw.office(7).model_dump(exclude_unset=True)
    extras = [
        {"group": "fire"},
        {"group": "Fire", "open_seconds": 60, "closed_seconds": 180},
        {"group": "fire", "state": "open"},
        {"schedule": [[0, 1]]},
        {"schedule": [[0, 1]]},
        {},
        {},
    ]
    table["doors"] = [door | extra for door, extra in zip(table["doors"], extras, strict=True)]
    scenario = dw.Scenario.from_dict(table)
    assert door_groups(scenario).tolist() == [0, 0, -1, 1, 1, 2, 3]
    states = Timeline.of(scenario, 0).door_open(np.arange(0, 1e6, 5.0))
    assert (states[:, 0] == states[:, 1]).all() and states[:, 2].all()
    assert states[:, 0].mean() == pytest.approx(0.25, abs=0.02)
    table["doors"][0]["open_seconds"] = 5
    with pytest.raises(dw.InputError, match="group 'Fire' move in different ways"):
        dw.Scenario.from_dict(table)
