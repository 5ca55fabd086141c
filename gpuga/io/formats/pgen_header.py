"""The header of a .pgen file, or of its external index, for what pgenlib does not tell."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags
from gpuga.io.text import existing, reading

_MAGIC, _BYTES, _BLOCK = b"\x6c\x1b", 12, 1 << 16
_FIXED_DOSAGES, _VARIABLE, _EXTERNAL_INDEX = (3, 4), 0x10, (0x20, 0x21)


class PgenHeader(NamedTuple):
    """Its first fields, and the file that holds them."""

    path: Path
    mode: int
    variants: int
    samples: int
    layout: int  # the twelfth byte

    @property
    def may_hold_dosages(self) -> bool:
        """Whether the storage mode has dosages, or a record's type has room to say so."""
        return self.mode in _FIXED_DOSAGES or (self.mode >= _VARIABLE and self.layout & 0xC == 4)

    def provisional(self) -> Flags | None:
        """Flag the sites whose REF is only PLINK's guess, unless that is left to the .pvar file."""
        if (storage := self.layout >> 6) < 3:
            return np.broadcast_to(storage == 2, self.variants) if storage else None
        sizes = np.diff([*range(0, self.variants, _BLOCK), self.variants]).tolist()
        variable, flags = self.mode >= _VARIABLE, [np.zeros(0, np.uint8)]
        type_bits = 8 if self.layout & 4 else 4
        length_and_alleles = (self.layout & 3) + 1 + (self.layout >> 4 & 3)
        with reading(self.path), self.path.open("rb") as stream:
            stream.seek(_BYTES + 8 * len(sizes) * variable)
            for size in sizes:
                stream.seek(variable * ((size * type_bits + 7) // 8 + size * length_and_alleles), 1)
                octets = np.frombuffer(stream.read((size + 7) // 8), np.uint8)
                if not len(octets):
                    break  # pgenlib refuses the file
                flags.append(np.unpackbits(octets, count=size, bitorder="little"))
        return np.concatenate(flags).astype(bool)


def pgen_header(path: Path) -> PgenHeader | None:
    """Return the header, or None if the file has none, as a renamed .bed file has not."""
    with reading(path), path.open("rb") as stream:
        start = stream.read(_BYTES)
    if start[:2] == _MAGIC and start[2:3] and start[2] in _EXTERNAL_INDEX:
        return pgen_header(existing(f"{path}.pgi", f"that it is beside {path.name}, as its index"))
    if len(start) < _BYTES or start[:2] != _MAGIC or start[2] < 2:
        return None
    return PgenHeader(path, *struct.unpack("<BIIB", start[2:]))
