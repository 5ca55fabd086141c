"""What a partial scan left out, as a result's notes and its summary say it."""

import math

from gpuga.discovery.budget import MOST_TRIPLES
from gpuga.notes import counted
from gpuga.results.records import SetScan
from gpuga.scans.plan import NOUNS


def _left_out(scan: SetScan, order: int) -> str:
    """Say what a partial scan leaves out, and how to cover it."""
    noun, share = NOUNS[order], scan.scanned / scan.possible
    percent = f"{min(share, 0.999):.1%}" if share >= 0.001 else "under 0.1%"
    duplicates = counted(scan.near_duplicates, "near-duplicate variant")
    text = f"{percent} of {noun}s were scanned"
    if scan.near_duplicates:
        text += f", leaving out {duplicates}"
    if scan.anchored:
        some, smaller = ("one", "single-SNP") if order == 2 else ("two", "single-SNP or pair")
        text += (
            f"{' and keeping' if scan.near_duplicates else ','} only those with {some} of the "
            f"{scan.anchors:,} best variants, so a {noun} with no {smaller} effect may be missed"
        )
    if order == 3 and (scan.possible > MOST_TRIPLES or not scan.anchored):
        return text
    scale = 10 ** math.floor(math.log10(scan.work_for_all))
    enough = f"{math.ceil(scan.work_for_all / scale) * scale:.0e}".replace("+", "")
    return f"{text}. To scan all, set scan.max_work={enough}"


def not_covered(pairs: SetScan | None, triples: SetScan | None) -> dict[str, str]:
    """Return the line that says what the scans left out, if they left out anything."""
    partial = [
        _left_out(scan, order)
        for order, scan in ((2, pairs), (3, triples))
        if scan and scan.scanned < scan.possible
    ]
    return (
        {"Not covered": ". ".join(text[0].upper() + text[1:] for text in partial)}
        if partial
        else {}
    )
