"""The bootstrap read as Bayes: density of the replicates ∝ prior × likelihood."""

from bootjack.bayes import likelihoods, priors

__all__ = ["likelihoods", "priors"]
