"""Prints what bench/everything measured: a table in Markdown, and the worst of each column."""
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional

import harness
import managers
from everything_steps import Measure, Results, Setting, Step

WORST_NAMED = 3


@dataclass
class Figures:
    """The results of this build and of the rival are by size, and OpenSM's seconds by row."""
    seed: int
    opensm_size: int
    ours: dict[int, Results] = field(default_factory=dict)
    rival: dict[int, Results] = field(default_factory=dict)
    opensm: dict[str, float] = field(default_factory=dict)


Column = dict[str, float]


def short(value: Optional[float]) -> str:
    """Two significant digits, or the whole number."""
    return "" if not value else f"{value:,.0f}" if value >= 9.95 else f"{value:.2g}"


def growths(rows: list[tuple[str, Step]], figures: Figures) -> Column:
    """From the second largest size to the largest: that of the CPU time over that of the work."""
    sizes = sorted(figures.ours)[-2:]
    settings = {(shape, size): Setting(harness.BUILD, size, figures.seed, shape)
                for shape in {shape for shape, _ in rows} for size in sizes}
    costs = {step.name: [figures.ours[size][step.name].cpu_seconds
                         / settings[shape, size].job(step.job) for size in sizes]
             for shape, step in rows}
    return {name: pair[1] / pair[0] for name, pair in costs.items()
            if len(pair) == 2 and min(pair) > 0}


def rival_ratios(steps: list[Step], ours: Results, theirs: Results) -> Column:
    def time_of(step: Step, results: Results) -> float:
        measure = results.get(step.name, Measure(0, 0, 0))
        return measure.seconds if step.is_a_wait else measure.cpu_seconds
    return {step.name: time_of(step, theirs) / time_of(step, ours) for step in steps
            if step.has_rival and min(time_of(step, theirs), time_of(step, ours)) > 0}


def opensm_ratios(figures: Figures) -> Column:
    """An engine is compared without the reading and judging around it."""
    ours = figures.ours.get(figures.opensm_size, {})
    return {name: seconds / (ours[name].routing_seconds or ours[name].cpu_seconds)
            for name, seconds in figures.opensm.items() if not ours[name].failure}


def name_of_rival() -> str:
    return harness.run([Path(str(managers.RIVAL)).resolve() / "ibsmctl", "--version"]
                       ).output.split()[-1]


def print_worst(what: str, column: Column, highest: bool = False) -> None:
    names = sorted(column, key=column.__getitem__, reverse=highest)[:WORST_NAMED]
    if names:
        print(f"- {what}:", "; ".join(f"`{name}` {short(column[name])}" for name in names) + ".")


def print_table(rows: list[tuple[str, Step]], figures: Figures) -> None:
    """Each row is a step with the shape of its fabric."""
    steps, largest = [step for _, step in rows], max(figures.ours)

    def measured(size: int, figure: Callable[[Measure], float]) -> Column:
        return {name: figure(measure) for name, measure in figures.ours[size].items()}

    rival = name_of_rival() if figures.rival else ""
    ratios = {size: rival_ratios(steps, figures.ours[size], theirs)
              for size, theirs in figures.rival.items()}
    columns = {
        **{f"CPU, {size:,}": measured(size, lambda measure: 1000 * measure.cpu_seconds)
           for size in figures.ours},
        "Elapsed": measured(largest, lambda measure: 1000 * measure.seconds),
        "MB": measured(largest, lambda measure: measure.megabytes),
        "Growth": growths(rows, figures),
        **{f"{rival}, {size:,}": column for size, column in ratios.items()},
        f"OpenSM, {figures.opensm_size:,}": opensm_ratios(figures),
    }
    columns = {heading: column for heading, column in columns.items() if column}
    print("| Row |", " | ".join(columns), "|")
    print("|---|" + "--:|" * len(columns))
    for name in (step.name for step in steps):
        has_failed = any(results[name].failure for results in figures.ours.values())
        cells = " | ".join(short(column.get(name)) for column in columns.values())
        print(f"| `{name}` |", "failed" if has_failed else cells, "|")
    print(f"\nThis run had seed {figures.seed}.\n")
    for size, column in ratios.items():
        print_worst(f"Lowest ratios to {rival} at {size:,} hosts", column)
    print_worst("Lowest ratios to OpenSM", opensm_ratios(figures))
    print_worst("Highest growth", columns.get("Growth", {}), highest=True)
    print()
