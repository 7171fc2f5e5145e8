"""What a person should know about a detector, besides its rates."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from crucible.core.assessment import Insight
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.charts import CHANNELS, scores_chart, values_chart
from crucible.domains.series.dataset import Dataset
from crucible.domains.series.siege import Siege
from crucible.domains.series.times import in_words

SHOWN_INCIDENTS = 5


def incident_delays(data: Dataset, scores: Matrix, threshold: float) -> list[int | None]:
    """Rows from each labelled incident's start to the first alarm in it. One alarm is one event."""
    alarms = (
        np.flatnonzero(scores[first : last + 1] >= threshold) for first, last in data.incidents
    )
    return [int(rows[0]) if len(rows) else None for rows in alarms]


def overview(data: Dataset, scores: Matrix, threshold: float) -> Insight:
    layout, times = data.layout, data.times
    season = f"a season of {len(layout.profile):,} rows" if layout.seasonal else "no season"
    tuning, later = (in_words(times[end]) for end in data.ends[:2])
    text = f"{len(times):,} rows with {season}. "
    text += f"Tuning starts at {tuning}, and measuring at {later} UTC."
    if delays := incident_delays(data, scores, threshold):
        found = [f"{delay:,}" for delay in delays if delay is not None]
        text += f" It finds {len(found)} of {len(delays)} labelled incidents"
        text += (
            f" (rows to the first alarm: {'; '.join(found)})."
            if 0 < len(found) <= SHOWN_INCIDENTS
            else "."
        )
    shading = ", with labelled incidents shaded" * bool(delays)
    charts = [
        values_chart(name + shading, times, {"value": values}, data.incidents)
        for name, values in zip(layout.channels[:CHANNELS], data.values.T, strict=False)
    ]
    return Insight(
        kind="series", text=text, charts=(*charts, scores_chart(times, scores, threshold))
    )


def weaknesses(siege: Siege, kinds: Sequence[str]) -> Iterator[Insight]:
    injected = Counter(kinds)
    caught = Counter(kind for kind, hit in zip(kinds, siege.caught, strict=True) if hit)
    for kind, count in injected.items():
        if 2 * caught[kind] < count:
            text = f"It misses {count - caught[kind]} of {count} anomalies of the kind {kind}."
            yield Insight(kind="blind", subject=kind, text=text)
    ways = Counter(way for way, evaded in zip(siege.tactics, siege.evaded, strict=True) if evaded)
    for way, count in ways.most_common(1):
        text = f"Of the {caught.total()} anomalies that it catches, {count} get past it by {way}."
        yield Insight(kind="evasion", subject=way, text=text)
