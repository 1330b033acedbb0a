"""Files, as people save them, to frames."""
