"""The figures and the summary of grid_transfer.py."""

import numpy as np
from matplotlib.figure import Figure

from mairl.grids.drawing import draw

METHODS = {
    "cloning": ("behaviour cloning", "#000000", "o-"),
    "max-gap": ("randomised Max Gap (no prior)", "#E69F00", "s--"),
    "prior": ("sum of margins (own cell + collision)", "#009E73", "^-"),
}
QUANTITIES = {
    "printed bound": ("printed bound", "#D55E00", "s--"),
    "sound bound": ("sound bound", "#0072B2", "o-"),
    "projected reward": ("measured: the expert's gap under a recovered reward", "#009E73", "^-"),
    "imitation gap": ("measured: imitation gap of Max Gap", "#000000", "x:"),
}


def column(rows, name, **wanted):
    return np.array([row[name] for row in rows if wanted.items() <= row.items()])


def band(values):
    """A 95% bootstrap interval for the mean."""
    means = np.random.default_rng(0).choice(values, (2000, len(values))).mean(axis=1)
    return np.quantile(means, [0.025, 0.975])


def curve(axes, rows, name, style, **wanted):
    label, colour, line = style
    counts = np.unique(column(rows, "samples"))
    values = [column(rows, name, samples=count, **wanted) for count in counts]
    axes.plot(counts, np.mean(values, axis=1), line, color=colour, label=label, ms=4)
    axes.fill_between(
        counts, *np.transpose(list(map(band, values))), color=colour, alpha=0.15, lw=0
    )


def gap_figure(rows, path):
    figure = Figure(figsize=(10, 3.7), layout="constrained")
    counts = np.unique(column(rows, "samples"))
    ticks = counts[counts != 864]
    for axes, environment in zip(figure.subplots(1, 3), dict.fromkeys(column(rows, "environment"))):
        for method, style in METHODS.items():
            curve(axes, rows, "gap", style, environment=environment, method=method)
        axes.axvline(1152, color="0.8", lw=1, zorder=0)
        axes.set(title=environment, xscale="log", xlabel="samples (1152 is one round)")
        axes.set_xticks(ticks, ticks, fontsize=8)
        axes.minorticks_off()
    figure.axes[0].set_ylabel("Nash imitation gap from the start")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(f"Mean of {len(set(column(rows, 'seed')))} seeds, with 95% bands", fontsize=10)
    figure.savefig(path, dpi=130)


def path_figure(worlds, policies_by_seed, rows, path):
    """For the seed at which cloning has its median gap in the obstacle grid."""
    figure, samples = Figure(figsize=(7.5, 8), layout="constrained"), column(rows, "samples").max()
    cloning = column(rows, "gap", environment="obstacle", method="cloning", samples=samples)
    seed = list(policies_by_seed)[cloning.argsort(kind="stable")[len(cloning) // 2]]
    policies = policies_by_seed[seed]
    for line, method in zip(figure.subplots(3, 3), METHODS):
        line[0].set_ylabel(method, fontsize=12)
        for axes, (environment, world) in zip(line, worlds.items()):
            draw(world, policies[environment, method], axes)
            key = {"environment": environment, "method": method, "samples": samples, "seed": seed}
            axes.set_title(f"{environment}: gap {column(rows, 'gap', **key)[0]:.3g}", fontsize=10)
    figure.suptitle(
        f"Seed {seed}. Disc: start. Star: goal. Ring: a lost step. Cross: stuck.", fontsize=10
    )
    figure.savefig(path, dpi=110)


def bound_figure(rows, path):
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.subplots()
    for quantity, style in QUANTITIES.items():
        curve(axes, rows, "value", style, quantity=quantity)
    axes.set(title="The slippery grid", xscale="log", xlabel="samples", ylabel="Nash gap")
    axes.set_yscale("symlog", linthresh=1e-5, linscale=0.5)
    axes.set_ylim(-3e-6, 3 * column(rows, "value").max())
    figure.legend(loc="outside lower center", ncols=2, fontsize=9)
    figure.savefig(path, dpi=130)


def summary(rows, layouts):
    """A Markdown table of the mean gaps at the largest sample count."""
    samples = column(rows, "samples").max()
    groups = {
        environment: [r for r in rows if (r["environment"], r["samples"]) == (environment, samples)]
        for environment in dict.fromkeys(column(rows, "environment"))
    }
    groups["random layouts"] = layouts
    lines = [["method", *groups], ["---"] * (1 + len(groups))]
    for method in dict.fromkeys(column(rows, "method")):
        lines.append([method])
        for group in groups.values():
            start, everywhere = (column(group, n, method=method) for n in ("gap", "gap_all_states"))
            lines[-1].append(f"{start.mean():.2f} / {everywhere.mean():.2f}" if len(start) else "")
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"Mean gap, from the start / over all states\n\n{table}"
