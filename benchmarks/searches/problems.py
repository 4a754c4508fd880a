"""The problems: a class of at most 2 % among texts or in a table.

The sentences were written before any result was seen, and so was the split into two halves.
"""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from benchmarks.large_pools import sources
from benchmarks.searches import corpora


class Topic(NamedTuple):
    corpus: Callable[[], pd.DataFrame]
    name: str  # of the class
    sentence: str
    misleading: str  # it describes other texts of the corpus


class Rarity(NamedTuple):
    source: Callable[[], pd.DataFrame]
    name: str  # of the class
    without: tuple[str, ...] = ()


NOUNS, VERBS = corpora.noun_definitions, corpora.verb_definitions
SAYINGS, PACKAGES = corpora.sayings, corpora.package_summaries

TUNING_TOPICS = {
    "nouns-feeling": Topic(NOUNS, "12", "a feeling or emotion", "a kind of vehicle"),
    "nouns-money": Topic(NOUNS, "21", "money, payment or property", "a part of the body"),
    "nouns-time": Topic(NOUNS, "28", "a period or point of time", "a food or drink"),
    "nouns-quantity": Topic(NOUNS, "23", "a number or unit of measure", "a kind of bird"),
    "sayings-law": Topic(SAYINGS, "law", "lawyers, judges and laws", "computer programming"),
    "sayings-food": Topic(SAYINGS, "food", "food, cooking and eating", "war and politics"),
    "packages-sound": Topic(PACKAGES, "sound", "audio and music software", "a web server"),
    "packages-mail": Topic(PACKAGES, "mail", "software for email", "a typeface"),
}
HELD_OUT_TOPICS = {
    "nouns-shape": Topic(NOUNS, "25", "a geometric shape or figure", "a disease"),
    "nouns-phenomenon": Topic(
        NOUNS, "19", "a natural or physical phenomenon", "a piece of clothing"
    ),
    "verbs-weather": Topic(VERBS, "43", "to rain, snow, storm or shine", "to buy or sell"),
    "verbs-eating": Topic(VERBS, "34", "to eat or drink", "to walk or travel"),
    "sayings-sports": Topic(SAYINGS, "sports", "sports and athletes", "love and marriage"),
    "sayings-medicine": Topic(SAYINGS, "medicine", "doctors, illness and health", "art and music"),
    "packages-games": Topic(PACKAGES, "games", "a game to play", "a database client"),
    "packages-electronics": Topic(
        PACKAGES, "electronics", "electronic circuit design and simulation", "a text editor"
    ),
}
TUNING_TABLES = {
    "flights-late": Rarity(sources.flights, "late"),
    "flights-lost": Rarity(sources.flights, "lost", without=("dep_delay",)),
    "shuttle": Rarity(sources.shuttle, "3"),
    "skin": Rarity(sources.skin, "skin"),
    "letter-h": Rarity(sources.letter, "H"),
    "fashion-sandal": Rarity(sources.fashion, "sandal"),
    "wages": Rarity(sources.wages, "high"),
    "loans": Rarity(sources.loans, "risky"),
}
HELD_OUT_TABLES = {
    "crashes": Rarity(sources.crashes, "dead"),
    "diamonds-fair": Rarity(sources.diamonds, "Fair"),
    "movies": Rarity(sources.movies, "animation"),
    "magic": Rarity(sources.magic, "hadron"),
    "rodents-sigmodon": Rarity(sources.rodents, "Sigmodon"),
    "glyphs-myanmar": Rarity(sources.glyphs, "MYANMAR"),
    "packages": Rarity(sources.packages, "slow"),
    "letter-q": Rarity(sources.letter, "Q"),
}
