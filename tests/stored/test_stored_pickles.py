"""Pickles that releases wrote must open, and do what they did."""

import pickle
from pathlib import Path

import pytest
from stored.samples import (
    CALIBRATION,
    CALL_IN_TEMPLATE,
    CONSTRAINTS,
    TEMPLATE,
    VOCABULARIES,
    behaviour,
    bytes_vocabulary,
)

import maskwright as mw

FOLDERS = sorted(Path(__file__).parent.glob("version-*"))
every_version = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
since_version_2 = pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)


def load(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


def masks_along(compiled, text):
    matcher = compiled.matcher(max_tokens=200)
    masks = [matcher.allowed_tokens()]
    for token in [258] if text == "<|end|>" else text.encode():
        assert matcher.accept(token)
        masks.append(matcher.allowed_tokens())
    assert matcher.is_complete()
    return masks


def check(constraint, sample):
    assert constraint.matches(sample.valid)
    assert not constraint.matches(sample.invalid)
    value = sample.valid if sample.value is ... else sample.value
    assert constraint.parse(sample.valid) == value
    assert constraint._parse_with_thinking(sample.valid) == (value, sample.reasoning)
    if skipped := sample.attributes.get("skipped"):
        assert [(entry.keyword, entry.pointer) for entry in constraint.skipped] == skipped
    if captures := sample.attributes.get("captures"):
        assert constraint.captures(sample.valid) == captures
    vocabulary = bytes_vocabulary()
    assert masks_along(constraint.compile(vocabulary), sample.valid) == masks_along(
        sample.make().compile(vocabulary), sample.valid
    )


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_constraint_that_is_stored_today(name):
    check(pickle.loads(pickle.dumps(CONSTRAINTS[name].make())), CONSTRAINTS[name])


@pytest.mark.parametrize(
    "path",
    [path for folder in FOLDERS for path in sorted(folder.glob("constraint-*.pickle"))],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_stored_constraint(path):
    folder, name = path.parent, path.stem.removeprefix("constraint-")
    constraint = load(folder, f"constraint-{name}")
    check(constraint, CONSTRAINTS[name])
    check(pickle.loads(pickle.dumps(constraint)), CONSTRAINTS[name])
    assert mw.sequence("<", constraint, ">").matches(f"<{CONSTRAINTS[name].valid}>")


@every_version
def test_stored_limits_hold(folder):
    assert load(folder, "constraint-json_schema")._limits == mw.Limits(mask_work=5_000_000)


@every_version
def test_a_stored_reasoning_section_still_reads_the_prompt(folder):
    constraint = load(folder, "constraint-reasoning")
    answer = '{"name": "Mi", "kind": "猫"}'
    assert constraint._after_prompt("<think>\n\n</think>").matches(answer)
    assert constraint._after_prompt("<think>").matches("Hm</think>" + answer)
    assert not constraint._after_prompt("Hello").matches("Hm</think>" + answer)


@since_version_2
def test_stored_quotes_keep_their_places(folder):
    assert load(folder, "constraint-quote").parse("met Al").start == 4
    assert load(folder, "constraint-quoted_type").parse('["Oslo"]')[0].start == 14


@since_version_2
def test_a_stored_constraint_still_waits_for_its_template(folder):
    assert load(folder, "awaiting-calls")._for_template(TEMPLATE).matches(CALL_IN_TEMPLATE)
    thinking = TEMPLATE.replace(
        "{{ message.content }}",
        "{% if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>"
        "{% endif %}{{ message.content }}",
    )
    constraint = load(folder, "awaiting-reasoning")._for_template(thinking)
    assert constraint.matches("<think>Hm</think>" + CALL_IN_TEMPLATE)


@since_version_2
def test_a_stored_calibration(folder):
    assert load(folder, "calibration") == mw.Calibration.from_json(CALIBRATION)
    assert load(folder, "calibration").labels == ("yes", "no")


@every_version
@pytest.mark.parametrize("name", VOCABULARIES)
def test_a_stored_vocabulary(folder, name):
    vocabulary, recorded = load(folder, f"vocabulary-{name}")
    assert recorded["forced"]
    assert behaviour(vocabulary) == recorded
    assert behaviour(pickle.loads(pickle.dumps(vocabulary))) == recorded


@every_version
@pytest.mark.parametrize("name", ["from_type", "special_token", "hermes_calls"])
def test_a_stored_compiled_constraint(folder, name):
    compiled, sample = load(folder, f"compiled-{name}"), CONSTRAINTS[name]
    check(compiled.constraint, sample)
    fresh = sample.make().compile(bytes_vocabulary())
    assert masks_along(compiled, sample.valid) == masks_along(fresh, sample.valid)
