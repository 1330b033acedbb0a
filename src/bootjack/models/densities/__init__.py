"""Models declared by one row's log density, which is traced, differentiated and compiled."""
