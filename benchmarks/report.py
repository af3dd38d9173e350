#!/usr/bin/env python3
"""Redraws the tables and charts of the manual from the benchmarks' JSON files.

A block of a Markdown page starts with one of these lines, and ends with <!-- end -->:

  <!-- results: REGEX -->        a table with a row for each case whose name REGEX is found in
  <!-- grid: COUNTER REGEX -->   one counter; REGEX's last group names the column, the others the row
  <!-- chart: FILE.svg REGEX --> bars of gbio and its peers, as shares of the device's limit
  <!-- summary: REGEX -->        ranges of the same figures; REGEX's groups name the row
  <!-- spread: COUNTER REGEX --> the least, mean and greatest of one counter, for each program

A block stays as it is unless one of its cases was measured. A table names its device only if that
differs from the one of the table before it.

The README's table of whole jobs is written by hand. After a change to it, --jobs README.md redraws
its chart.
"""

import argparse
import json
import math
import re
import statistics
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

BLOCK = re.compile(
    r"^(<!-- (results|grid|chart|summary|spread): ([^\n]+?) -->\n)(?:(?!<!-- ).)*?^<!-- end -->",
    re.MULTILINE | re.DOTALL,
)
TABLE_END = re.compile(r"(?<=\|\n)(\nMeasured on .*\n)?(?=\n<!-- end -->)")
JOBS = re.compile(r"\]\(([^)]+\.svg)\)\s+\| Job \|.*\n.*\n((?:\|.*\n)+)")
OWN_COLOUR, PEER_COLOUR = "#1f6fb2", "#e69f00"
SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
# The numbers in a run that are not counters.
BOOKKEEPING = re.compile(r".*_index|repetitions|threads|iterations|real_time|cpu_time")
# The heading, factor and format of each counter that the harness reports.
COLUMNS = {
    "bytes_per_second": ("GB/s", 1e-9, ",.0f"),
    "of_copy": ("Of copy", 1, ".2f"),
    "flop_per_second": ("TFLOP/s", 1e-12, ".1f"),
    "cells_per_second": ("GCUPS", 1e-9, ",.0f"),
    "items_per_second": ("Items/s", 1, ""),
    "of_peak": ("Of peak", 1, ".2f"),
    "of_best": ("Of best", 1, ".2f"),
}


@dataclass
class Case:
    name: str
    program: str
    device: str
    seconds: float | None  # None if it did not run.
    counters: dict[str, float]

    def share_of_limit(self) -> float:
        """Of memory's limit or of arithmetic's, whichever binds; 0 if neither is known."""
        return max(self.counters.get("of_copy", 0), self.counters.get("of_peak", 0))

    def speedups(self) -> dict[str, float]:
        """By the name of the peer."""
        return {
            name.removeprefix("vs_"): value
            for name, value in self.counters.items()
            if name.startswith("vs_") and name != "vs_default"
        }


def read_case(run: dict[str, Any], context: dict[str, Any]) -> Case:
    program = Path(context.get("executable", "")).name
    device = context.get("device", "an unnamed device")
    name = re.sub(r"/(iterations:\d+|repeats:\d+|(manual|real|process)_time)", "", run["run_name"])
    if run.get("error_occurred") or run.get("skipped"):
        return Case(name, program, device, None, {})
    counters = {
        key: value
        for key, value in run.items()
        if type(value) in (int, float) and not BOOKKEEPING.fullmatch(key) and math.isfinite(value)
    }
    seconds = run["real_time"] * SECONDS_PER_UNIT[run["time_unit"]]
    return Case(name, program, device, seconds, counters)


def read_cases(files: list[Path]) -> list[Case]:
    """A later run of a case replaces an earlier one, and so the median replaces its repetitions."""
    cases: dict[str, Case] = {}
    for file in files:
        try:
            results = json.loads(file.read_bytes())
            for run in results["benchmarks"]:
                if run.get("aggregate_name", "median") == "median":
                    case = read_case(run, results["context"])
                    if cases.get(case.name, case).program != case.program:
                        raise ValueError(f"another program has the case {case.name} too")
                    cases[case.name] = case
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{file} is not the JSON of a benchmark: {error!r}") from error
    return list(cases.values())


def three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:#.3g}"


def format_time(seconds: float | None) -> str:
    if seconds is None:
        return "not run"
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((unit for unit in units if seconds >= unit[0]), (1e-9, "ns"))
    return f"{three_digits(seconds / size)} {unit}"


def format_counter(counter: str, value: float | None) -> str:
    if value is None:
        return ""
    if counter.startswith("vs_"):
        return f"{value:,.2f}x" if value < 10 else f"{value:,.0f}x"
    _, factor, form = COLUMNS.get(counter, ("", 1, ""))
    if form:
        return format(value * factor, form)
    return f"{value:,.0f}" if value == round(value) else three_digits(value)


def devices_of(cases: list[Case]) -> str:
    return " and ".join(sorted({case.device for case in cases}))


def markdown_table(rows: list[list[str]], cases: list[Case]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    lines = ["| " + " | ".join(row) + " |" for row in cells]
    lines.insert(1, "|---|" + "---:|" * (len(rows[0]) - 1))
    return "\n".join(lines) + f"\n\nMeasured on {devices_of(cases)}.\n"


def results_table(cases: list[Case]) -> str:
    present = {counter for case in cases for counter in case.counters}
    counters = [name for name in COLUMNS if name in present] + sorted(present - COLUMNS.keys())
    headings = [
        COLUMNS[name][0] if name in COLUMNS else name.replace("_", " ") for name in counters
    ]
    rows = [["Case", "Time", *headings]]
    for case in cases:
        values = [format_counter(name, case.counters.get(name)) for name in counters]
        rows.append([f"`{case.name}`", format_time(case.seconds), *values])
    return markdown_table(rows, cases)


def groups_of(case: Case, pattern: str) -> list[str]:
    match = re.search(pattern, case.name)
    if match is None or not match.groups():
        raise ValueError(f"{pattern} needs a group")
    return list(match.groups(""))


def grid_table(cases: list[Case], counter: str, pattern: str) -> str:
    grid: dict[str, dict[str, str]] = {}
    for case in cases:
        *row, column = groups_of(case, pattern)
        text = format_counter(counter, case.counters.get(counter)) if case.seconds else "not run"
        grid.setdefault(" ".join(row), {})[column] = text
    columns = list(dict.fromkeys(column for row in grid.values() for column in row))
    rows = [[name, *(row.get(column, "") for column in columns)] for name, row in grid.items()]
    return markdown_table([["", *columns], *rows], cases)


def format_spread(counter: str, values: list[float]) -> str:
    if not values:
        return ""
    spread = (min(values), statistics.median(values), max(values))
    return " / ".join(format_counter(counter, value) for value in spread)


def summary_table(cases: list[Case], pattern: str) -> str:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        if case.seconds:
            groups.setdefault(" ".join(groups_of(case, pattern)), []).append(case)
    rows = [["", "Cases", "Of the limit", "Speed against the peer"]]
    for name, members in groups.items():
        shares = [case.share_of_limit() for case in members if case.share_of_limit()]
        speedups = [value for case in members for value in case.speedups().values()]
        spreads = [format_spread("of_copy", shares), format_spread("vs_", speedups)]
        rows.append([name, str(len(members)), *spreads])
    if not any(case.speedups() for case in cases):
        rows = [row[:-1] for row in rows]
    return markdown_table(rows, cases)


def spread_table(cases: list[Case], counter: str) -> str:
    programs: dict[str, list[float]] = {}
    for case in cases:
        programs.setdefault(case.program, []).append(case.counters[counter])
    rows = [["Program", "Cases", "Least", "Mean", "Greatest"]]
    for program, values in programs.items():
        spread = (min(values), statistics.mean(values), max(values))
        cells = [format_counter(counter, value) for value in spread]
        rows.append([f"`{program}`", str(len(values)), *cells])
    return markdown_table(rows, cases)


def split_names(cases: list[Case]) -> tuple[str, list[str]]:
    """The routines with the fields that all names share, and the rest of each."""
    names = [case.name.split("/") for case in cases]
    shared = [field for field in names[0] if all(field in name for name in names)]
    routines = ", ".join(dict.fromkeys(name[0] for name in names))
    title = " ".join([routines, *(field for field in shared if field != routines)])
    return title, [" ".join(f for f in name if f not in shared) for name in names]


def svg_text(x: float, y: float, text: str, anchor: str = "start", weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def svg_bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def svg_picture(width: float, height: float, parts: list[str]) -> str:
    size = f'width="{width:.0f}" height="{height}"'
    font = 'font-family="sans-serif" font-size="12" fill="#222"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([start, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def draw_chart(cases: list[Case]) -> str:
    letter, top, limit_width = 7, 62, 400
    cases = [case for case in cases if case.share_of_limit()]
    if not cases:
        raise ValueError("no case of the chart reports a share of the device's limit")
    title, labels = split_names(cases)
    peers = sorted({peer for case in cases for peer in case.speedups()})
    left = 20 + letter * max(map(len, labels))
    row_height = 26 if peers else 18
    bottom = top + row_height * len(cases)
    longest = max(c.share_of_limit() / s for c in cases for s in [1, *c.speedups().values()])
    notes = left + limit_width * max(1, longest) + 14

    parts = [svg_text(10, 20, f"{title} on {devices_of(cases)}", weight="bold")]
    parts += [svg_bar(left, 33, 10, 10, OWN_COLOUR), svg_text(left + 15, 42, "gbio")]
    if peers:
        parts.append(svg_bar(left + 60, 33, 10, 10, PEER_COLOUR))
        parts.append(svg_text(left + 75, 42, ", ".join(peers)))
    for tick in (0, 0.25, 0.5, 0.75, 1):
        x = left + limit_width * tick
        parts.append(svg_bar(x, top - 6, 1, bottom - top + 6, "#ddd"))
        parts.append(svg_text(x, bottom + 14, f"{tick:g}", "middle"))
    for row, (case, label) in enumerate(zip(cases, labels)):
        y, share = top + row * row_height, case.share_of_limit()
        parts.append(svg_text(left - 8, y + row_height / 2, label, "end"))
        parts.append(svg_bar(left, y, limit_width * share, 11, OWN_COLOUR))
        note = f"{share:.2f}"
        if case.speedups():
            speedup, peer = min((speedup, peer) for peer, speedup in case.speedups().items())
            parts.append(svg_bar(left, y + 12, limit_width * share / speedup, 7, PEER_COLOUR))
            note += f", {format_counter('vs_', speedup)} {peer}"
        parts.append(svg_text(notes, y + row_height / 2, note))
    parts.append(svg_bar(left + limit_width, top - 14, 1.5, bottom - top + 14, "#222"))
    parts.append(svg_text(left + limit_width, 42, "the device's limit", "middle"))
    return svg_picture(notes + letter * 22, bottom + 24, parts)


def seconds_in(cell: str) -> float:
    time = re.search(r"(\d[\d,.]*) (m?s)\b", cell)
    if time is None:
        raise ValueError(f"'{cell}' has no time in s or ms")
    return float(time[1].replace(",", "")) * SECONDS_PER_UNIT[time[2]]


def draw_jobs(rows: list[str]) -> str:
    """Two bars for each row of job, input, gbio's time, the other program and its time."""
    left, top, row_height, longest = 12, 52, 68, 480
    title = "The time of each job, on a scale of its own. Shorter is faster."
    parts = [svg_text(left, 22, title)]
    for number, row in enumerate(rows):
        plain = re.sub(r"\]\(.*?\)|[\[`]", "", row)
        job, data, own_time, peer, peer_time = map(str.strip, plain.strip("|").split("|"))
        y = top + number * row_height
        parts.append(svg_text(left, y, job, weight="bold"))
        parts.append(svg_text(left + longest + 8, y, f"Input: {data[0].lower()}{data[1:]}"))
        scale = longest / max(seconds_in(own_time), seconds_in(peer_time))
        for name, time, colour in (("gbio", own_time, OWN_COLOUR), (peer, peer_time, PEER_COLOUR)):
            y += 18
            width = scale * seconds_in(time)
            parts.append(svg_bar(left, y - 11, width, 14, colour))
            parts.append(svg_text(left + width + 8, y, f"{name}: {time.lower()}"))
    return svg_picture(left + longest + 340, top + row_height * len(rows) - 16, parts)


def redraw_jobs(page: Path) -> None:
    table = JOBS.search(page.read_text(encoding="utf-8"))
    if table is None:
        raise ValueError(f"{page} has no picture that is followed by a table of jobs")
    picture = page.parent / table[1]
    picture.write_text(draw_jobs(table[2].splitlines()), encoding="utf-8")
    print(f"wrote {picture}")


def redraw_block(block: re.Match[str], all_cases: list[Case], files: dict[Path, str]) -> str:
    """Returns the block's new text, and puts its chart into `files`."""
    first_line, kind, pattern = block.groups()
    word = ""
    if kind in ("grid", "chart", "spread"):
        word, _, pattern = pattern.partition(" ")
    cases = [case for case in all_cases if re.search(pattern, case.name)]
    if kind == "spread":
        cases = [case for case in cases if word in case.counters]
    if not any(case.seconds for case in cases):
        return block[0]
    if kind == "chart":
        files[Path(word)] = draw_chart(cases)
        body = f"![{Path(word).stem}: speed as a share of the device's limit]({word})\n"
    elif kind == "spread":
        body = spread_table(cases, word)
    elif kind == "grid":
        body = grid_table(cases, word, pattern)
    else:
        body = results_table(cases) if kind == "results" else summary_table(cases, pattern)
    return f"{first_line}\n{body}\n<!-- end -->"


def name_devices(text: str, with_repeats: bool) -> str:
    last = ""

    def line_of(table_end: re.Match[str]) -> str:
        nonlocal last
        earlier, last = last, table_end[0] or last
        return last if with_repeats or last != earlier else ""

    return TABLE_END.sub(line_of, text)


def redraw_page(page: Path, cases: list[Case]) -> None:
    files: dict[Path, str] = {}
    old = page.read_text(encoding="utf-8")
    try:
        # A table that is not redrawn must keep the device that it took from one that is.
        new = name_devices(old, with_repeats=True)
        new = BLOCK.sub(lambda block: redraw_block(block, cases, files), new)
        new = name_devices(new, with_repeats=False)
    except (ValueError, re.error) as error:
        raise ValueError(f"{page}: {error}") from error
    if new != old:
        files[Path(page.name)] = new
    for name, text in files.items():
        (page.parent / name).write_text(text, encoding="utf-8")
        print(f"wrote {page.parent / name}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", nargs="*", type=Path, help="JSON files, or folders of them")
    parser.add_argument("--jobs", type=Path, metavar="PAGE", help="redraw only its chart of jobs")
    parser.add_argument(
        "--docs",
        type=Path,
        default=Path(__file__).resolve().parent.parent / "docs",
        help="a page, or a folder of pages (default: the manual)",
    )
    arguments = parser.parse_args()
    files = [
        file
        for path in arguments.results
        for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])
    ]
    docs: Path = arguments.docs
    try:
        if arguments.jobs:
            return redraw_jobs(arguments.jobs)
        cases = read_cases(files)
        if not any(case.seconds for case in cases):
            raise ValueError("no case was measured, so the manual is unchanged")
        for page in sorted(docs.rglob("*.md")) if docs.is_dir() else [docs]:
            redraw_page(page, cases)
    except (OSError, ValueError) as error:
        sys.exit(f"report.py: {error}")


if __name__ == "__main__":
    main()
