"""Effects, ratios, predictions and shares, from a model's stored replicates."""
