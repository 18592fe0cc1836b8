"""A report for each paper's study."""

from pathlib import Path

import pandas as pd

from doorwave.figures import studies as figures
from doorwave.report.comparison import cdf_pictures
from doorwave.report.opening import joined, seeds_text
from doorwave.report.page import Method, MethodList, Part, Picture, Section, Table, write_page
from doorwave.tables import write_table
from doorwave_base.wording import counted
from localization.descriptions import describe
from localization.methods import make
from scenarios.papers import Study
from scenarios.papers.conditions import AS_BUILT
from scenarios.papers.mfnb_signals import noisiest_link, two_level_link
from scenarios.papers.rssdcs import SELECTED
from scenarios.papers.study import MAX_SHARE_TO_HOLD, MIN_SHARE_TO_COUNT, MIN_SHARE_TO_HOLD

METHODS = {
    "mf-nb": ("mf-nb", "wknn", "fcloc-like", "tiloc-like"),
    "rssd-cs": ("rssd-cs", "rss-cs", "rssd-knn", "knn", "ssd"),
}


def write_study(study: Study, folder: Path) -> None:
    """Write `report.html`, `results.csv`, `figures/` and `tables/` into an empty folder."""
    write = {"mf-nb": _write_mf_nb, "rssd-cs": _write_rssd_cs}[study.paper]
    write(study, folder)


def _write(study: Study, folder: Path, title: str, source: str, sections: list[Section]) -> None:
    verdicts = study.claims["verdict"].value_counts()
    counts = [f"\u201c{verdict}\u201d for {count}" for verdict, count in verdicts.items()]
    opening: list[Part] = [
        f"The experiments of {source} were rerun on simulated scans, in the building "
        f"{study.scenario.name}, with {seeds_text(study.seeds)}. They test the method, and not the "
        "authors' data.",
        f"{counted(len(study.claims), 'claim')} were tested. The verdict is {joined(counts)}.",
        MethodList(
            "The methods",
            [Method(name, "", describe(make(name))) for name in METHODS[study.paper]],
        ),
    ]
    rule = (
        f"A claim holds if our effect is {MIN_SHARE_TO_HOLD:.0%} to {MAX_SHARE_TO_HOLD:.0%} of the "
        f"published one, and is weaker or stronger outside that. Under {MIN_SHARE_TO_COUNT:.0%} it "
        "does not hold, and it is unclear if the interval includes zero. Low and high bound a 95% "
        "interval, over test points or over seeds."
    )
    claims = Section("Claims", [Table("claims", study.claims.round(2), rule)])
    write_table(study.claims, folder / "results.csv")
    write_page(folder, title, [claims, *sections], opening)


def _as_built(study: Study) -> pd.DataFrame:
    return study.errors[study.errors["varied"] == AS_BUILT[0]]


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.round({name: 1 for name in table if name.endswith("percent")})


def _extremes(conditions: pd.DataFrame, column: str, subject: str) -> str:
    least, most = (
        "{:+.0f}% ({}: {})".format(*conditions.loc[row, [column, "varied", "setting"]])
        for row in (conditions[column].idxmin(), conditions[column].idxmax())
    )
    return f"{subject} runs from {least} to {most}.".replace("nothing: ", "")


def _write_mf_nb(study: Study, folder: Path) -> None:
    signals, tables, errors = study.signals, study.tables, _as_built(study)
    doors: list[Part] = [
        Picture(
            "figure-4",
            figures.two_levels(two_level_link(signals)),
            "Figure 4: a link with the typical step, among those that show two levels; a miss "
            "reads -95 dBm. Published: -63 and -71 dBm.",
        ),
        Picture(
            "figure-5",
            figures.closed_and_open(study.scenario, signals["map_dbm"]),
            "Figure 5: the access point whose far side gains most. Published: the far corner "
            "rises from below -65 dBm to about -40.",
        ),
    ]
    denoising: list[Part] = [
        Picture(
            "figures-6-to-8",
            figures.denoising(signals.isel(noisiest_link(signals)), tables["fingerprints"]),
            "Figures 6 to 8: the noisiest link. Published: its deviation falls from 17.85 to "
            "3.91 dB.",
        ),
        Table(
            "table-2",
            tables["fingerprints"],
            "Table 2: the fingerprints at that point. Published: RPCA raises the noisiest from "
            "-42.55 to -36.11 dBm, and the other nine by 0.06 to 0.84 dB.",
        ),
    ]
    panels = {
        title: errors[errors["database"] == name].assign(method=lambda rows: rows["matcher"])
        for name, title in (("single", "One database of means"), ("multi", "MF-NB"))
    }
    databases: list[Part] = [
        *cdf_pictures("figure-9", panels, "Figure 9: the share of queries within each error."),
        Table(
            "table-3",
            tables["errors"],
            "Table 3, and three more databases. The published figures are for the real FCLoc and "
            "TILoc; fcloc-like and tiloc-like are our reconstructions.",
        ),
    ]
    conditions = tables["conditions"]
    gains = {
        "gain_percent": "MF-NB over means",
        "denoising_percent": "RPCA over means",
        "printed_percent": "Paper's classifier over RPCA",
        "true_state_percent": "True state over RPCA",
    }
    why: list[Part] = [
        "MF-NB changes two things at once: RPCA in place of means, and a database per state. "
        "Here they are taken apart, with WKNN, as one setting at a time is changed.",
        _extremes(conditions, "denoising_percent", "What RPCA alone gains"),
        _extremes(conditions, "printed_percent", "What the paper's classifier adds"),
        _extremes(conditions, "true_state_percent", "What knowing the state would add"),
        Picture(
            "conditions",
            figures.across_conditions(conditions, gains, "Fall in mean error (%)", published=24),
            "How far each change lowers the mean error, under each condition.",
        ),
        Table(
            "conditions",
            _rounded(conditions),
            "The mean errors, and how far each change lowers the error. The last column says how "
            "often the paper's classifier gets every door right.",
            ["varied", "setting", "single_m", "multi_m", *gains, "printed_accuracy"],
            {
                "single_m": "One database (m)",
                "multi_m": "MF-NB (m)",
                "printed_accuracy": "State right",
            }
            | {column: f"{name} (%)" for column, name in gains.items()},
        ),
    ]
    sections = [
        Section("Doors", doors),
        Section("RPCA", denoising),
        Section("Several databases against one", databases),
        Section("What decides the result", why),
    ]
    source = "Hou and Zhang (Sensors 24(18), 5940, 2024, doi:10.3390/s24185940)"
    _write(study, folder, "The MF-NB paper, rerun", source, sections)


def _write_rssd_cs(study: Study, folder: Path) -> None:
    tables, errors = study.tables, _as_built(study)

    def by_device(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
        titles = {"same": "Same device", "other": "Other device"}
        return {title: rows[rows["device_group"] == name] for name, title in titles.items()}

    plain = errors[errors["method"].isin(["knn", "rssd-knn"])]
    plain = plain.assign(
        method=plain["method"] + ", " + plain["access_points"].astype(str) + " APs"
    )
    differences: list[Part] = [
        Picture(
            "figure-4",
            figures.two_devices(study.signals),
            "Figure 4, for the median pair of access points. Published: the devices differ by up "
            "to 14.31 dB in RSS, and 1.74 dB in its difference.",
        ),
        *cdf_pictures(
            "figure-5",
            by_device(plain),
            "Figure 5: knn matches the readings themselves, and rssd-knn their differences.",
        ),
    ]
    selecting = errors[errors["access_points"] == SELECTED[0]]
    sensing: list[Part] = [
        *cdf_pictures(
            "figures-6-and-7",
            by_device(selecting),
            f"Figures 6 and 7, with the {SELECTED[0]} strongest access points. Bounded reads "
            "equation 25 with a noise bound. Centred coarse matching, non-negative recovery and "
            "ssd, which uses all pairs of access points, are not in the paper.",
        ),
        Table("within", tables["within"], "The shares that the paper's text gives."),
        Table("errors", tables["errors"], "Errors of each method, beside the published ones."),
    ]
    conditions = tables["conditions"]
    shown = "knn", "rssd-knn", "rssd-cs", "rssd-cs, bounded", "rssd-cs, nonneg"
    series = {f"{name}_m": name for name in shown}
    why: list[Part] = [
        f"One setting at a time is changed, with the {SELECTED[0]} strongest access points. The "
        "last three rows remove the noise, put the queries on the reference points, or do both.",
        _extremes(conditions, "over_rssd_knn_percent", "RSSD-CS's gain over KNN on differences"),
        _extremes(conditions, "over_rss_cs_percent", "Its gain over RSS-CS"),
        Picture(
            "conditions",
            figures.across_conditions(conditions, series, "Mean error with the other device (m)"),
            "Each method's mean error, under each condition.",
        ),
        Table(
            "conditions",
            _rounded(conditions),
            "Errors and gains are with the other device. Exact is the share of RSSD-CS's answers "
            "within 0.4 m with the same device.",
        ),
    ]
    sections = [
        Section("RSS against its differences", differences),
        Section("Compressive sensing", sensing),
        Section("What decides the result", why),
    ]
    source = (
        "the RSSD-CS paper (EURASIP Journal on Wireless Communications and Networking, 2020, "
        "doi:10.1186/s13638-020-01683-8)"
    )
    _write(study, folder, "The RSSD-CS paper, rerun", source, sections)
