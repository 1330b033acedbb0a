"""Effects, ratios, predictions and shares, from stored replicates."""
