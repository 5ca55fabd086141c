from dataclasses import dataclass


@dataclass
class Explainer:
    a: int
