"""Public texts as tables with the columns `text` and `label`.

They come from the extra `bench`, from the Debian packages fortunes and wordnet-base, and from the
index of Debian's packages.
"""

import subprocess
from email.parser import HeaderParser

import pandas as pd

from benchmarks.large_pools.sources import SHARE, from_r

MOST_TEXTS = 20_000


def corpus(texts, labels):
    table = pd.DataFrame({"text": [" ".join(text.split()) for text in texts], "label": labels})
    table = table[table.text != ""]
    return table.sample(min(len(table), MOST_TEXTS), random_state=0).reset_index(drop=True)


def wordnet(part_of_speech):
    """The class is the number of the lexicographer file."""
    lines = (SHARE / f"wordnet/data.{part_of_speech}").read_text().splitlines()
    lines = [line for line in lines if not line.startswith(" ")]
    definitions = [line.partition("|")[2].partition('; "')[0] for line in lines]
    return corpus(definitions, [line.split()[1] for line in lines])


def noun_definitions():
    return wordnet("noun")


def verb_definitions():
    return wordnet("verb")


def sayings():
    """Those of the program `fortune`, without their attributions. The class is the file."""
    texts, files = [], []
    for index in sorted((SHARE / "games/fortunes").glob("*.dat")):
        own = index.with_suffix("").read_text(errors="replace").split("\n%\n")
        texts += [saying.partition("\t-- ")[0] for saying in own]
        files += [index.stem] * len(own)
    return corpus(texts, files)


def strike_reports():
    """Reports of birds that hit aircraft. The class is the effect on the flight."""
    table = from_r("openintro", "birds").dropna(subset="remarks")
    return corpus(table.remarks, table.effect.fillna("none").tolist())


def package_summaries():
    """The one-line descriptions of Debian's packages. The class is the section."""
    index = subprocess.check_output(["apt-cache", "dumpavail"], text=True)
    packages = [HeaderParser().parsestr(entry) for entry in index.strip().split("\n\n")]
    packages.sort(key=lambda package: package["Package"])
    return corpus([p["Description"] for p in packages], [p["Section"] for p in packages])
