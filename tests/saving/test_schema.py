"""The schema against the library's classes, the manual and the kept files."""

import dataclasses
import json
import re
import zipfile
from typing import Literal, get_args, get_origin

import pytest
from numpy.testing import assert_allclose
from saving import samples

import bootjack as bj
from bootjack.bayes.forms import FORMS, Likelihood
from bootjack.inference.boundary import Boundary
from bootjack.inference.calibration import Calibration
from bootjack.run.provenance import Call, ModelErrors, Recipe
from bootjack.saving import schema

KEPT = samples.HERE / f"version-{schema.VERSION}"
RECORDS = [schema.Manifest, schema.SavedTerm, schema.Lock, *schema.TAGS]
RECORDS += [Calibration, Likelihood, ModelErrors, Recipe, Call]


def names(record):
    return {field.name for field in dataclasses.fields(record)}


def choices(annotation):
    parts = get_args(annotation)
    return set(parts) if get_origin(annotation) is Literal else set().union(*map(choices, parts))


def holds(new, old):
    """Whether all of one JSON value is in another, whose objects may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], each) for key, each in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


def test_every_boundary_has_a_tag():
    assert set(get_args(Boundary)) <= set(schema.TAGS)


def test_the_manual_lists_the_fields_and_their_choices():
    text = (samples.HERE.parents[1] / "docs/format.md").read_text(encoding="utf-8")
    for record in RECORDS:
        assert {name for name in names(record) if f"`{name}`" not in text} == set()
        wanted = set().union(*map(choices, record.__annotations__.values())) - {"jackknife"}
        wanted |= {*schema.TAGS.values(), *FORMS}
        assert {each for each in wanted if f'`"{each}"`' not in text} == set()
    for heading, records in [
        ("manifest.json", [schema.Manifest]),
        ("calibration", [Calibration]),
        ("likelihood", [Likelihood]),
    ]:
        table = text.split(f"# `{heading}`")[1].split("| Field |")[1].split("\n\n")[0]
        listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE)))
        assert set(listed) == set().union(*map(names, records))


@pytest.mark.parametrize("name", samples.VERSION_2)
def test_a_kept_file_reads_and_writes_as_it_did(name, tmp_path):
    boot = bj.load(KEPT / f"{name}.bj")
    expected = json.loads((KEPT / "readings.json").read_text())[name]
    assert_allclose(samples.readings(boot), expected, rtol=1e-9, atol=1e-12)
    boot.save(tmp_path / "again.bj")
    old, new = (manifest_of(each) for each in (KEPT / f"{name}.bj", tmp_path / "again.bj"))
    assert holds(new, old | {"written_by": {}})


def test_the_keys_are_those_of_the_kept_files():
    for name in ("proportions", "statistics", "few-treated"):
        live = bj.load(KEPT / f"{name}.bj", data=samples.D)
        assert_allclose(live.replicates, samples.VERSION_2[name]().replicates, rtol=1e-5)


def test_a_file_is_kept_for_every_form():
    manifests = [manifest_of(path) for path in KEPT.glob("*.bj")]
    terms = [term for manifest in manifests for term in manifest["terms"]]
    edges = [term["calibration"][key] for term in terms for key in ("boundary", "floor")]
    assert {each["form"] for each in edges if each} == set(schema.TAGS.values())
    assert {t["likelihood"]["form"] for t in terms if t["likelihood"]} == {*FORMS, "table"}
    assert {manifest["order"] for manifest in manifests} == choices(schema.Order)
