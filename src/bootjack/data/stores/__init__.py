"""Tables that are read a piece at a time: files, queries, Dask frames and long frames in memory."""
