"""Opinions of a shot's light, pooled. They fade as the camera travels, since it may be going into another light."""

from math import exp

import numpy as np

from greycard.balance.steady import Opinion

REACH = 1.5
"""Whole views of new ground over which an opinion's weight falls by a factor of e."""
RULED_OUT = 0.8
"""A balance holds until the pooled light is this share of its radius away."""


class Pool:
    def __init__(self) -> None:
        self.total, self.weight = np.zeros(len(Opinion._fields)), 0.0

    @property
    def opinion(self) -> Opinion:
        return Opinion(*(self.total / self.weight).tolist())

    def fade(self, share_kept: float) -> None:
        share_kept = max(share_kept, 1e-3 / max(self.weight, 1e-3))  # With no newer opinion, the last one stands.
        self.total, self.weight = self.total * share_kept, self.weight * share_kept

    def add(self, opinion: Opinion, weight: float, travel: float) -> None:
        """`travel` is the new ground since the last one."""
        self.fade(exp(-travel / REACH))
        self.total, self.weight = self.total + weight * np.array(opinion), self.weight + weight
