"""Markdown tables, and the command line that chooses among them."""

import argparse
from collections.abc import Callable

SHAPE = "Family | n | d | k | gap"


def line(*cells: object) -> None:
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def header(*titles: str) -> None:
    print()
    line(*titles)
    line(*["---"] * (" | ".join(titles).count("|") + 1))


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def times(ratio: float) -> str:
    return f"{ratio:.1f}×" if ratio >= 3 else f"{ratio:.2f}×"


def run_suites(description: str, suites: list[Callable[[], None]], fit: Callable[[list[str]], None]) -> None:
    """Runs the suites that the command line names, or else the first. `fit` takes the files of `--fit`."""
    named = {suite.__name__: suite for suite in suites}
    listing = "\n".join(f"  {name:12}{suite.__doc__}" for name, suite in named.items())
    parser = argparse.ArgumentParser(
        description=description, epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: {suites[0].__name__}")
    parser.add_argument("--fit", nargs="+", metavar="CSV:K", help="compare default fits on these files")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(named):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    for name in options.suites or ([] if options.fit else [suites[0].__name__]):
        named[name]()
    if options.fit:
        fit(options.fit)
