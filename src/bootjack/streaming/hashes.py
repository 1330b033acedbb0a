"""A well-mixed 64-bit word for each label of a column."""

import numpy as np
import pandas as pd
import pyarrow as pa

from bootjack.arrays import AnyArray
from bootjack.streaming.kernels import hash_texts

ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplies one word before another is added


def hashed(labels: pd.Series) -> AnyArray:
    """pandas would make a Python object of each text, at ten times the cost of a row."""
    if not (len(labels) and isinstance(labels.dtype, pd.StringDtype)):
        return np.asarray(pd.util.hash_pandas_object(labels, index=False))
    texts = pa.chunked_array(labels).cast(pa.large_string()).combine_chunks()
    _, offsets, content = texts.buffers()
    ends, out = np.frombuffer(offsets, np.int64)[texts.offset :], np.empty(len(labels), np.uint64)
    hash_texts(np.frombuffer(content, np.uint8), ends, out)
    return out
