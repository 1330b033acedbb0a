"""The four directions of the Bayes identity, on a `Bootstrap`."""
