"""Print a pip constraint that pins each dependency at the minimum that pyproject.toml declares."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["dask"] + extras["xarray"]:
    print(requirement.replace(">=", "=="))
