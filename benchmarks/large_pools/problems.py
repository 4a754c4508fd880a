"""The problems: a public table, its classes, and what it costs to miss each of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from benchmarks.large_pools import sources

MOST_ROWS = 60_000
EMBEDDINGS = (
    sources.fashion,
    sources.glyphs,
    sources.nouns,
    sources.fortunes,
    sources.bird_strikes,
)


@dataclass(frozen=True)
class Problem:
    """`misses` gives the cost of missing a class; any other error costs 1.

    With one entry it is that class against the rest, thinned to `share` if that is given.
    """

    source: Callable[[], pd.DataFrame]
    misses: dict[str, int] = field(default_factory=dict)
    share: float | None = None
    without: tuple[str, ...] = ()

    @property
    def scale(self):
        return "none" if self.source in EMBEDDINGS else "standard"

    @property
    def ratio(self):
        return max(self.misses.values(), default=1)

    def table(self, whole, most_rows=MOST_ROWS):
        """The problem's rows, from the table that `source` gave."""
        table = whole.drop(columns=list(self.without))
        if len(self.misses) == 1:
            is_rare = table.label.isin(self.misses)
            table = table.assign(label=np.where(is_rare, table.label, "other"))
            if self.share:
                count = round((~is_rare).sum() * self.share / (1 - self.share))
                table = pd.concat([table[~is_rare], table[is_rare].sample(count, random_state=0)])
        return table.sample(min(len(table), most_rows), random_state=0)

    def costs(self, classes):
        lines = [(t, p, self.misses.get(t, 1)) for t in classes for p in classes if t != p]
        return pd.DataFrame(lines, columns=["truth", "predicted", "cost"])


# The lexicographer files with under 2 % of the nouns.
_RARE_NOUNS = ["03", "11", "12", "16", "17", "19", "21", "22", "23", "24", "25", "28"]

TUNING = {
    "flights-late": Problem(sources.flights, {"late": 20}),
    "flights-lost": Problem(sources.flights, {"lost": 30}, without=("dep_delay",)),
    "shuttle": Problem(sources.shuttle, {"2": 100, "3": 100, "4": 2, "5": 5, "6": 100, "7": 100}),
    "skin": Problem(sources.skin, {"skin": 100}, share=0.003),
    "letter-h": Problem(sources.letter, {"H": 20}),
    "fashion-sandal": Problem(sources.fashion, {"sandal": 50}, share=0.01),
    "fashion": Problem(sources.fashion, {"shirt": 5, "bag": 5}),
    "nouns-feeling": Problem(sources.nouns, {"12": 100}),
    "nouns": Problem(sources.nouns, dict.fromkeys(_RARE_NOUNS, 5)),
    "wages": Problem(sources.wages, {"high": 10}),
    "loans": Problem(sources.loans, {"risky": 30}),
    "hotels": Problem(sources.hotels),
}
HELD_OUT = {
    "crashes": Problem(sources.crashes, {"dead": 20}),
    "diamonds-fair": Problem(sources.diamonds, {"Fair": 30}),
    "diamonds": Problem(sources.diamonds, {"Fair": 5, "Good": 5}),
    "movies": Problem(sources.movies, {"animation": 10}),
    "magic": Problem(sources.magic, {"hadron": 50}, share=0.02),
    "rodents-sigmodon": Problem(sources.rodents, {"Sigmodon": 100}),
    "rodents": Problem(sources.rodents, {"Sigmodon": 30, "Baiomys": 100}),
    "glyphs-myanmar": Problem(sources.glyphs, {"MYANMAR": 50}),
    "glyphs-arabic": Problem(sources.glyphs, {"ARABIC": 10}),
    "fortunes-startrek": Problem(sources.fortunes, {"startrek": 100}, share=0.005),
    "bird-strikes": Problem(sources.bird_strikes, {"Aborted Take-off": 30}),
    "packages": Problem(sources.packages, {"slow": 1}),
}
