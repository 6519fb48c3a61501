"""Plots each engine's latency by percentile, with the slow tail stretched out."""

import numpy as np

_STYLES = {
    "maskwright": {"color": "#0b5cad", "linewidth": 3},
    "maskwright-empty-cache": {"color": "#0b5cad", "linestyle": "--"},
    "maskwright-any-order": {"color": "#0b5cad", "linestyle": ":"},
    "llguidance": {"color": "#d55e00"},
    "glrmask": {"color": "#009e73"},
    "xgrammar": {"color": "#b5528f"},
    "xgrammar-dynamic": {"color": "#b5528f", "linestyle": "--"},
    "outlines-core": {"color": "#666666"},
}


def plot_latencies(latencies, title, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.6), dpi=130, layout="constrained")
    steps, first = figure.subplots(1, 2)
    _panel(
        steps,
        "Each token: mask + accept",
        {engine: values.steps_us / 1e6 for engine, values in latencies.items()},
        [10, 50, 90, 99, 99.9],
    )
    _panel(
        first,
        "Each new schema: time to its first mask",
        {engine: values.first_mask_ms / 1e3 for engine, values in latencies.items()},
        [10, 50, 90, 99],
    )
    steps.set_ylabel("lower is faster")
    figure.legend(
        *steps.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    figure.suptitle(title, fontsize=10, color="#555555")
    figure.savefig(path)


def _panel(axes, title, seconds, ticks):
    from matplotlib.ticker import EngFormatter, NullFormatter

    positions = np.linspace(_stretch(ticks[0]), _stretch(ticks[-1]), 200)
    for engine, values in seconds.items():
        curve = np.percentile(values, 100 / (1 + np.exp(-positions)))
        axes.plot(positions, curve, label=engine, **{"linewidth": 1.8, **_STYLES.get(engine, {})})
    axes.set_title(title, fontweight="bold")
    axes.set_xticks([_stretch(tick) for tick in ticks], [f"p{tick}" for tick in ticks])
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(EngFormatter(unit="s"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#e3e3e3")
    axes.margins(x=0.01)
    axes.spines[["top", "right"]].set_visible(False)


def _stretch(percentile):
    return np.log(percentile / (100 - percentile))
