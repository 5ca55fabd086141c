"""Write random cohorts in every format, damage them as people do, and read them back.

Each read must give the truth or an `InputError`. `python -m tests.damage 20000` is a long run.
"""

import argparse
import gzip
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import gpuga
from tests.helpers import FORMATS, Sample, raw_read

BINARY = (".bed", ".pgen", ".bcf", ".bgen", ".bgi", ".xlsx")
SEPARATORS = {".csv": ",", ".txt": ";", ".raw": " ", ".fam": " "}
SEPARATORS |= dict.fromkeys((".gen", ".sample", ".tped", ".tfam"), " ")
GENOTYPE_ENDINGS = (".csv", ".txt", ".raw", ".gz", ".traw", ".hmp")


class Text:
    """A text file's lines, of which those from `first` on hold data."""

    def __init__(self, path, rng):
        data = path.read_bytes()
        self.lines = (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()
        self.path, self.rng, self.end = path, rng, "\n"
        self.separator = SEPARATORS.get(path.suffix, "\t")
        headed = path.suffix in GENOTYPE_ENDINGS and ".vcf" not in path.name
        self.first = (
            2 * (path.suffix == ".sample")
            or headed
            or sum(line.startswith("#") for line in self.lines)
        )
        last = len(self.lines) - 1
        self.at = rng.choice([self.first, last, rng.integers(self.first, last + 1)])
        self.cells = self.lines[self.at].split(self.separator)

    def put(self, cells):
        self.lines[self.at] = self.separator.join(cells)

    def save(self, cut=None):
        data = (self.end.join(self.lines) + self.end).encode()[:cut]
        self.path.write_bytes(gzip.compress(data) if self.path.suffix == ".gz" else data)


def windows_line_ends(text):
    text.end = "\r\n"


def byte_order_mark(text):
    text.lines[0] = "\ufeff" + text.lines[0]


def empty_lines(text):
    text.lines.insert(text.at + text.rng.integers(2), "")


def title(text):
    text.lines.insert(0, text.rng.choice(["Asthma study", "Exported on 3 May 2024, by the lab"]))


def spaces_at_line_ends(text):
    text.lines = [line + " " for line in text.lines]


def other_separator(text):
    new = text.rng.choice([",", ";", "\t", " "])
    text.lines = [line.replace(text.separator, new) for line in text.lines]


def extra_field(text):
    text.cells.insert(text.rng.integers(1, len(text.cells) + 1), text.rng.choice(text.cells))
    text.put(text.cells)


def lost_field(text):
    del text.cells[text.rng.integers(len(text.cells))]
    text.put(text.cells)


def half_a_line(text):
    text.put(text.cells[: text.rng.integers(1, len(text.cells))])


def joined_lines(text):
    at = min(text.at, len(text.lines) - 2)
    text.lines[at : at + 2] = [text.lines[at] + text.separator + text.lines[at + 1]]


def repeated_line(text):
    text.lines.insert(text.at, text.lines[text.at])


def lost_line(text):
    del text.lines[text.at]


def lost_name(text):
    if text.first:
        names = text.lines[text.first - 1].split(text.separator)
        del names[text.rng.integers(1, len(names))]
        text.lines[text.first - 1] = text.separator.join(names)


def stray_quotes(text):
    for at in {text.at, text.rng.integers(text.first, len(text.lines))}:
        text.lines[at] = '"' + text.lines[at]


def odd_call(text):
    if text.path.suffix in GENOTYPE_ENDINGS:
        odd = text.rng.choice(["x", "7", "-1", "Undetermined", "#VALUE!", "0/5", "1e100", "\0a"])
        text.cells[-text.rng.integers(1, 4)] = odd
        text.put(text.cells)


def zeroed_block(text):
    text.put(["\0" * len(text.lines[text.at])])


EDITS = [
    *(windows_line_ends, byte_order_mark, empty_lines, title, spaces_at_line_ends),
    *(other_separator, extra_field, lost_field, half_a_line, joined_lines, repeated_line),
    *(lost_line, lost_name, stray_quotes, odd_call, zeroed_block),
]


def damage(path, rng):
    """Damage one file, and return the name of what was done."""
    data = path.read_bytes()
    if path.suffix in BINARY or rng.random() < 0.1:
        at = rng.integers(len(data))
        if rng.random() < 0.5 or path.suffix not in (*BINARY, ".gz"):
            path.write_bytes(data[:at])
            return "cut_short"
        path.write_bytes(data[:at] + bytes([data[at] ^ rng.integers(1, 256)]) + data[at + 1 :])
        return "changed_byte"
    text = Text(path, rng)
    if rng.random() < 0.05:
        text.save(cut=rng.integers(sum(map(len, text.lines))))
        return "cut_short"
    (edit := rng.choice(EDITS))(text)
    text.save()
    return edit.__name__


def check_truth(sample, source, calls, done):
    """Require every call that was read to be the truth, and nothing to be lost without cause."""
    ids = [name.partition("#")[0] for name in source.variants.ids]
    people = [sample.people.index(person) for person in source.samples.iids]
    expected = sample.calls[people][:, [sample.ids.index(name) for name in ids]]
    calls = np.where((source.variants.counted == "G") & (calls >= 0), 2 - calls, calls)
    if done == "cut_short" and calls.size and calls[-1, -1] < 0:
        expected[-1, -1] = -1  # a file that ends on a separator is a valid one
    np.testing.assert_array_equal(calls, expected)
    lost = len(sample.people) - len(set(people)) + len(sample.ids) - len(set(ids))
    assert done == "cut_short" or lost <= (done == "lost_line")


def trial(seed):
    """Return a trial's format, its damage, and whether the file was read or refused."""
    rng = np.random.default_rng(seed)
    kind = FORMATS[seed % len(FORMATS)]
    sample = Sample.random(rng.integers(24, 90), rng.integers(10, 40), seed, rng.choice([0, 0.1]))
    sample.calls[:3] = [[0], [1], [2]]
    with tempfile.TemporaryDirectory() as folder:
        path = sample.write(folder, kind)
        files = [path] if kind == "bcf" else sorted(Path(folder).iterdir())
        done = damage(damaged := rng.choice(files), rng)
        try:
            source, calls, _ = raw_read(path)
        except gpuga.InputError:
            return kind, done, "refused"
        # These two formats have no checksum, so there a changed byte is just another call.
        if not (done == "changed_byte" and damaged.suffix in (".bed", ".pgen")):
            check_truth(sample, source, calls, done)
    return kind, done, "read"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    outcomes = Counter()
    for seed in range(options.first_seed, options.first_seed + options.trials):
        try:
            outcomes[trial(seed)[2]] += 1
        except Exception as error:
            outcomes["wrong"] += 1
            print(f"Seed {seed}: {type(error).__name__}: {str(error)[:200]!r}", flush=True)
    print(", ".join(f"{outcomes[name]} {name}" for name in ("read", "refused", "wrong")))
    return int(outcomes["wrong"] > 0)


if __name__ == "__main__":
    raise SystemExit(main())
