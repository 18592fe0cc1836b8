"""The sentences of a report's first screen, which several kinds of report share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from doorwave.report.page import Method, MethodList

MAX_LISTED_SEEDS = 4


def joined(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def seeds_text(seeds: Sequence[int]) -> str:
    if len(seeds) > MAX_LISTED_SEEDS and list(seeds) == list(range(seeds[0], seeds[-1] + 1)):
        return f"seeds {seeds[0]} to {seeds[-1]}"
    return f"seed{'s' * (len(seeds) > 1)} {joined(map(str, seeds))}"


def who_won(errors_m: pd.Series, measure: str, is_significant: bool) -> str:
    """`errors_m` is by method, best first. `is_significant` is about the lead over the second."""
    (best, best_m), *others = errors_m.items()
    if not others:
        return f"The {measure} of {best} was {best_m:.2f} m."

    def lead_over(method: object, error_m: float) -> str:
        share = 1 - best_m / error_m if error_m else 0
        return f"{error_m - best_m:.2f} m ({share:.0%}) less than {method}"

    if is_significant:
        text = f"{best} won: its {measure} was {best_m:.2f} m. That is "
        text += f"{lead_over(*others[0])}, which came second"
        return text + (f", and {lead_over(*others[-1])}, which came last." if others[1:] else ".")
    return (
        f"{best} had the lowest {measure}, {best_m:.2f} m. That is {lead_over(*others[0])}, "
        "but this lead could be chance, because its 95% interval includes zero."
    )


def who_had_more(results: pd.DataFrame) -> list[str]:
    """A sentence on each method that was given more than the survey."""
    helped = results[results["given"] != ""].drop_duplicates("method")
    return [
        f"{row.method} was given {joined(f'the {extra}' for extra in row.given.split(', '))}."
        for row in helped.itertuples()
    ]


def shortened(descriptions: Mapping[str, str]) -> dict[str, str]:
    """By method. One that extends another method's description names that method instead."""
    short = dict(descriptions)
    for name, text in descriptions.items():
        bases = [other for other, start in descriptions.items() if text.startswith(f"{start} ")]
        if bases:
            base = min(bases, key=lambda other: len(descriptions[other]))
            short[name] = f"Like {base}.{text.removeprefix(descriptions[base])}"
    return short


def method_lists(summary: pd.DataFrame, errors_m: pd.Series, measure: str) -> Iterator[MethodList]:
    """Each method with its error, best first. Those that were given more stand apart."""
    methods = summary.drop_duplicates("method").set_index("method", drop=False)
    methods = methods.assign(error_m=errors_m.astype(float)).sort_values("error_m", kind="stable")
    stopped = summary[summary["status"] != "ok"].groupby("method")["status"].first()
    descriptions = shortened(methods["description"].to_dict())
    titles = {
        False: f"{measure.capitalize()}, from the survey alone",
        True: "Given more than the survey, and so not ranked",
    }
    for was_helped, title in titles.items():
        lines = []
        for row in methods[(methods["given"] != "") == was_helped].itertuples():
            no_error = stopped.get(row.method, "see below")
            result = no_error if pd.isna(row.error_m) else f"{row.error_m:.2f} m"
            lines.append(Method(row.method, result, descriptions[row.method]))
        yield MethodList(title, lines)
