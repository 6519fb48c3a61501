"""Calibrated labels: the arithmetic on made-up scores, and the verbs on models."""

import enum
import pickle

import numpy as np
import pytest
from support.tiny_models import PassCounter, real_model, tiny_model, tiny_network

import maskwright as mw
from maskwright.models.answering.calibration import fit
from maskwright.models.answering.probes import probe_prompts

LABELS = ["sport", "cooking", "SpaceTravel"]
PROMPTS = [f"Text: row {number}\nTopic:" for number in range(4)]


@pytest.mark.parametrize("share", [0.1, 0.8, 1.0])
def test_a_strong_taste_is_taken_out_however_common_one_label_is(share):
    random, labels = np.random.default_rng(0), list("abcdefghij")
    taste = random.normal(-10, 4, 10)

    def scores(truth):
        return taste + 3 * np.eye(10)[truth] + random.normal(0, 0.7, (len(truth), 10))

    truth = np.where(random.random(200) < share, 0, random.integers(10, size=200))
    rows = scores(truth)
    calibration = fit(labels, labels, [1] * 10, scores(np.arange(10)), rows)
    assert np.mean(rows.argmax(1) == truth) < 0.5
    assert np.mean(calibration._scores(rows).argmax(1) == truth) > 0.85


def test_probes_keep_what_the_prompts_share():
    assert probe_prompts(["Q: a?\nA:", "Q: bb.\nA:"], ["top_up"])[0] == "Q: top up\nA:"
    assert probe_prompts(["Long text\nTopic:"], ["SpaceTravel"])[0] == "space travel\nTopic:"
    system = {"role": "system", "content": "Sort it."}
    probes = probe_prompts([[system, {"role": "user", "content": "x"}]], ["a"])
    assert probes[0] == [system, {"role": "user", "content": "a"}]


def test_a_calibration_is_kept_and_gives_the_same_again():
    model = tiny_model("smollm2")
    tables = model.classify(PROMPTS, LABELS, calibrate=True)
    assert all(
        list(table) == LABELS and sum(table.values()) == pytest.approx(1) for table in tables
    )
    fitted = model.calibrate(PROMPTS, LABELS)
    for kept in (mw.Calibration.from_json(fitted.to_json()), pickle.loads(pickle.dumps(fitted))):
        again = model.classify(PROMPTS[1], LABELS[::-1], calibrate=kept)
        assert list(again) == LABELS[::-1] and again == pytest.approx(tables[1], abs=1e-3)


def test_single_prompts_pay_for_their_probes_once():
    model = tiny_model("smollm2")
    model.clear_cache()
    counts = []
    for prompt in ("One", "Two"):
        with PassCounter(tiny_network("smollm2")) as passes:
            model.classify(prompt, LABELS, calibrate=True)
        counts.append(passes.tokens)
    assert counts[1] < counts[0] / 3


def test_enums_sources_and_empty_lists_are_taken():
    model, topic = tiny_model("smollm2"), enum.Enum("Topic", LABELS)
    assert list(model.classify(mw.Source("Hi"), topic, none=True)) == [*topic, None]
    assert model.classify([], LABELS, calibrate=True) == []


def test_a_calibration_for_something_else_is_refused():
    model = tiny_model("smollm2")
    fitted = model.calibrate("Hi", LABELS)
    with pytest.raises(mw.UsageError, match="other labels"):
        model.classify("Hi", [*LABELS, "art"], calibrate=fitted)
    with pytest.raises(mw.UsageError, match="True, False or a Calibration"):
        model.classify("Hi", LABELS, calibrate="yes")
    for text in ("", "[]", "{}", fitted.to_json().replace('"means": [', '"means": [1, ')):
        with pytest.raises(mw.UsageError, match="calibrate again"):
            mw.Calibration.from_json(text)


def test_a_row_may_have_several_labels_or_none():
    labels = ["football", "cooking", "astronomy", "banking", "gardening"]
    texts = [
        "The striker scored a goal in the football match.",
        "I was cooking a pasta recipe while reading about astronomy and planets.",
        "Hello there.",
    ]
    prompts = [f"{text}\nWhat is the topic?" for text in texts]
    one, two, neither = real_model("smollm2").classify(prompts, labels, multiple=True, none=True)
    assert [label for label in one if one[label] > 0.5] == ["football"]
    assert sorted(two, key=two.get)[-2:] in (["cooking", "astronomy"], ["astronomy", "cooking"])
    assert max(neither, key=neither.get) is None
