"""Statistics and models of tables that are read in pieces."""
