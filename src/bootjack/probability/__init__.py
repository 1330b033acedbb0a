"""Named distributions and exact box models."""

from bootjack.probability import dist
from bootjack.probability.box import Box

__all__ = ["Box", "dist"]
