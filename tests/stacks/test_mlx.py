import mlx.core as mx
import mlx_lm
import numpy as np
import outlines
import pytest
from mlx_lm.models import mamba
from model_checks import ModelChecks
from stack_cases import FOODS, SMOLLM2, SPACE_P, STORY, TINY, UNIQUE, run_page, valid

import maskwright as mw
from maskwright.integrations import outlines as for_outlines
from maskwright.integrations.mlx import LogitsProcessor
from maskwright.models.backends.base import Encoded, Read, Session


@pytest.fixture(scope="module")
def smollm2():
    network, tokenizer = mlx_lm.load(SMOLLM2)
    # MLX has no fast bfloat16 on a CPU.
    network.set_dtype(mx.float32)
    return mw.wrap(network, tokenizer)


@pytest.fixture(scope="module")
def tiny():
    return mw.load(TINY, backend="mlx")


@pytest.fixture(scope="module")
def loaded():
    return mlx_lm.load(TINY)


@pytest.fixture
def tokens_run(tiny, monkeypatch):
    counts, family = [], type(tiny._backend._network)
    run = family.__call__

    def counted(network, ids, **options):
        counts.append(ids.size)
        return run(network, ids, **options)

    monkeypatch.setattr(family, "__call__", counted)
    return counts


class TestModel(ModelChecks):
    pass


def test_mistakes_are_named(loaded, tmp_path):
    with pytest.raises(mw.UsageError, match="expected the tokenizer"):
        mw.wrap(loaded[0])
    with pytest.raises(mw.UsageError, match="cannot load"):
        mw.load(tmp_path, backend="mlx")


def test_one_processor_serves_many_calls(loaded):
    processor = LogitsProcessor(mw.choice(FOODS), loaded[1])
    for prompt in ("Dinner?", "Dinner?", "Lunch?"):
        steps = list(mlx_lm.stream_generate(*loaded, prompt, logits_processors=[processor]))
        assert steps[0].token == SPACE_P
        assert "".join(step.text for step in steps) == "Pizza"


def test_a_long_answer_ends_within_its_limit(loaded):
    processor = LogitsProcessor(mw.json_schema(STORY), loaded[1], max_tokens=30)
    with pytest.warns(mw.BudgetWarning):
        text = mlx_lm.generate(*loaded, "Go", logits_processors=[processor], max_tokens=31)
    valid(text, STORY)


@pytest.mark.parametrize("same_draft", [True, False])
def test_speculative_decoding(loaded, same_draft):
    draft, _ = mlx_lm.load(TINY)
    if not same_draft:
        draft.lm_head.weight = -draft.lm_head.weight
    processor = LogitsProcessor(mw.json_schema(UNIQUE), loaded[1])
    options = {"logits_processors": [processor], "max_tokens": 250}
    text = mlx_lm.generate(*loaded, "Go", draft_model=draft, num_draft_tokens=3, **options)
    valid(text, UNIQUE)
    assert text == mlx_lm.generate(*loaded, "Go", **options)


def test_outlines(loaded):
    model = outlines.from_mlxlm(*loaded)
    processor = for_outlines.LogitsProcessor(mw.choice(FOODS), model)
    assert outlines.Generator(model, processor=processor)("Dinner?") == "Pizza"


def test_page():
    assert run_page("reference/mlx.md", [(SMOLLM2, TINY)])["text"] in ("yes", "no")


def test_a_recurrent_network_forks_and_goes_back(tiny):
    sizes = {"hidden_size": 16, "intermediate_size": 32, "state_size": 4, "time_step_rank": 2}
    layers = {"num_hidden_layers": 1, "conv_kernel": 3, "use_bias": False, "use_conv_bias": True}
    network = mamba.Model(mamba.ModelArgs("mamba", tiny.vocabulary.size, **sizes, **layers))
    backend = mw.wrap(network, tiny._backend._tokenizer)._backend
    start = Session(Encoded(tuple(range(40))))
    reads = [Read(start), Read(start, (7, 8)), Read(start, (7, 9), 1), Read(start.extended([5, 6]))]
    reads += [Read(start.extended([5])), Read(start, (3,))]
    for read, logits in zip(reads, backend.read(reads, []), strict=True):
        expected = np.array(network(mx.array([read.tokens]))[0, -read.rows :, :50])
        assert logits.numpy()[:, :50] == pytest.approx(expected, abs=1e-4)


def test_a_draft_model_hides_the_prompt_from_reasoning(loaded):
    draft, _ = mlx_lm.load(TINY)

    def written(text, **options):
        processor = LogitsProcessor(
            mw.reasoning(mw.choice(FOODS), max_tokens=2), loaded[1], **options
        )
        return mlx_lm.generate(
            *loaded, text, draft_model=draft, logits_processors=[processor], max_tokens=20
        )

    opened, closed = "Go<think>\n", "Go<think>\n</think>\n"
    for text in written(opened), written(opened, prompt=opened):
        assert "<think>" not in text and "</think>" in text
    assert written(closed, prompt=closed).strip() in FOODS
