"""Whole commands on unrelated people at unlinked variants, with their peak anonymous memory.

The trait has 200 loci and a heritability of 0.3. `scan` leaves out the pairs, `cluster` repeats
that on two local workers and compares the tables, and `search` is a default nested one. Memory is
that of the command's own process. The genotypes need room in the temporary folder, twice.
"""

import filecmp
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import gpuga
from benchmarks.common import GPUGA, options, report

LOW_BITS = np.uint64(0x5555555555555555)
COMMANDS = {
    "scan": ["scan", "scan.top=0"],
    "cluster": ["scan", "scan.top=0", "cluster=local:2"],
    "search": ["search"],
}


def write_cohort(folder, variants, people):
    """Write frequencies of 1/2, 1/4 and 1/8 as so many random words, anded. Return the loci."""
    rng, words, genetic = np.random.default_rng(people), -(-people // 32), np.zeros(people)
    loci = set(rng.choice(variants, 200, replace=False).tolist())
    with (folder / "cohort.bed").open("wb") as stream:
        stream.write(b"\x6c\x1b\x01")
        for at in range(variants):
            bits = np.bitwise_and.reduce(rng.bit_generator.random_raw((1 + at % 3, words)))
            first, second = bits & LOW_BITS, bits >> 1 & LOW_BITS
            row = (~((first | second) | (first & second) << 1)).view(np.uint8)[: people // 4]
            stream.write(row.data)
            if at in loci:
                counts = np.unpackbits(row, bitorder="little").reshape(-1, 2).sum(axis=1)
                genetic += rng.normal() * counts
    trait = genetic / genetic.std() * 0.3**0.5 + rng.normal(0, 0.7**0.5, people)
    ids, at = [f"p{each}" for each in range(people)], np.arange(variants)
    bim = [1 + 22 * at // variants, [f"v{each}" for each in at], 0, 5000 * (at + 1), "A", "G"]
    for ending, columns in ("fam", [ids, ids, 0, 0, 0, trait]), ("bim", bim):
        table = pd.DataFrame(dict(enumerate(columns)))
        table.to_csv(folder / f"cohort.{ending}", sep="\t", header=False, index=False)
    return {f"v{each}" for each in loci}


def measured(*words):
    """Run a command, and look at its memory ten times a second."""
    started, before, most = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN), 0
    with subprocess.Popen([*GPUGA, *words], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            most = max(most, int((status.partition("RssAnon:")[2] or "0").split()[0]))
            time.sleep(0.1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "seconds": time.perf_counter() - started,
        "CPU seconds": sum(after[:2]) - sum(before[:2]),
        "anonymous GB": most * 1024 / 1e9,
    }


def rows(commands, shape):
    with tempfile.TemporaryDirectory() as name:
        loci = write_cohort(folder := Path(name), *map(int, shape.split("x")))
        for each in commands:
            row = {"command": each, "variants x people": shape}
            row |= measured(*COMMANDS[each], f"input={folder}/cohort.bed", f"out={folder / each}")
            found = set(gpuga.load(folder / each).loci)
            row |= {"true loci": len(found & loci), "false loci": len(found - loci)}
            if each == "cluster":
                tables = (folder / own / "variants.tsv" for own in ("scan", "cluster"))
                row["the same"] = filecmp.cmp(*tables, shallow=False)
            print(row, flush=True)
            yield row


def main():
    given = options(__doc__, tall=["50000x500000"], wide=["500000x50000"])
    jobs = [(["scan", "cluster"], each) for each in given.tall]
    jobs += [(["search"], each) for each in given.wide]
    report(given.json, commands=[row for job in jobs for row in rows(*job)])


if __name__ == "__main__":
    main()
