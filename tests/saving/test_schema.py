"""The schema against the library's classes, the manual and the kept files."""

import dataclasses
import json
import re
import zipfile
from typing import Literal, get_args, get_origin

import pytest
from saving import samples
from numpy.testing import assert_allclose

import bootjack as bj
from bootjack.bayes.forms import FORMS, Likelihood
from bootjack.inference.boundary import Boundary
from bootjack.run.provenance import Provenance
from bootjack.saving import schema
from bootjack.saving.translation import TWINS

KEPT = samples.HERE / f"version-{schema.VERSION}"
RECORDS = [each for each in vars(schema).values() if dataclasses.is_dataclass(each)]


def names(record):
    return {field.name for field in dataclasses.fields(record)}


def choices(annotation):
    parts = get_args(annotation)
    return set(parts) if get_origin(annotation) is Literal else set().union(*map(choices, parts))


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


def test_every_field_of_the_librarys_records_is_saved():
    for twin in TWINS:
        assert set(twin.names.values()) == names(twin.live)
        for key, name in twin.names.items():
            live = next(f.type for f in dataclasses.fields(twin.live) if f.name == name)
            assert choices(live) - {"jackknife"} == choices(twin.saved.__annotations__[key])
    assert set(get_args(Boundary)) <= {twin.live for twin in TWINS}
    assert names(Likelihood) == names(schema.Likelihood)
    assert {*FORMS, "table"} == choices(schema.Likelihood.__annotations__["form"])
    in_recipe, by_term = {"step", "loaded"}, {"nulls", "no_effect"}
    assert names(Provenance) - in_recipe - by_term <= names(schema.Manifest)


def test_the_manual_lists_the_fields_and_their_choices():
    manual = (samples.HERE.parents[1] / "docs/format.md").read_text(encoding="utf-8")
    text = manual.split(f"## The format, version {schema.VERSION}")[1]
    for record in RECORDS:
        assert {name for name in names(record) if f"`{name}`" not in text} == set()
        wanted = set().union(*map(choices, record.__annotations__.values()))
        assert {each for each in wanted if f'`"{each}"`' not in text} == set()
    for heading, records in [
        ("manifest.json", [schema.Manifest]),
        ("calibration", [schema.Calibration]),
        ("likelihood", [schema.Likelihood]),
    ]:
        table = text.split(f"### `{heading}`")[1].split("| Field |")[1].split("\n\n")[0]
        listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE)))
        assert set(listed) == set().union(*map(names, records))


@pytest.mark.parametrize("name", samples.VERSION_2)
def test_a_kept_file_reads_and_writes_as_it_did(name, tmp_path):
    boot = bj.load(KEPT / f"{name}.bj")
    expected = json.loads((KEPT / "readings.json").read_text())[name]
    assert_allclose(samples.readings(boot), expected, rtol=1e-9, atol=1e-12)
    boot.save(tmp_path / "again.bj")
    old, new = (manifest_of(each) for each in (KEPT / f"{name}.bj", tmp_path / "again.bj"))
    assert new | {"written_by": None} == old | {"written_by": None}


def test_the_keys_are_those_of_the_kept_files():
    for name in ("proportions", "statistics", "few-treated"):
        live = bj.load(KEPT / f"{name}.bj", data=samples.D)
        assert_allclose(live.replicates, samples.VERSION_2[name]().replicates, rtol=1e-5)


def test_a_file_is_kept_for_every_form():
    manifests = [manifest_of(path) for path in KEPT.glob("*.bj")]
    terms = [term for manifest in manifests for term in manifest["terms"]]
    edges = [term["calibration"][key] for term in terms for key in ("boundary", "floor")]
    assert {each["form"] for each in edges if each} == {twin.form for twin in TWINS if twin.form}
    assert {t["likelihood"]["form"] for t in terms if t["likelihood"]} == {*FORMS, "table"}
    assert {manifest["order"] for manifest in manifests} == choices(schema.Order)
