"""The bootstrap of statistics."""
