"""R's answers and their data, kept beside the checkout. Tests that need them skip without."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "reference"
if os.environ.get("BOOTJACK_REQUIRE_REFERENCE") and not FOLDER.is_dir():
    raise FileNotFoundError(f"The reference answers are required, and {FOLDER} is absent.")

needed = pytest.mark.skipif(not FOLDER.is_dir(), reason="the reference answers are absent")


def cases(file, part=None):
    """One pytest parameter for each case of a JSON file."""
    if not FOLDER.is_dir():
        return [pytest.param(None, marks=needed)]
    content = json.loads((FOLDER / file).read_text())
    return [pytest.param(case, id=case["name"]) for case in (content[part] if part else content)]


def data(path):
    """A reference table, by its path in a case, such as 'data/cars.csv'."""
    return pd.read_csv(FOLDER / path)
