"""Lists, `map`, threads and asyncio, and what becomes of finished rows when one goes wrong."""

import asyncio
import contextvars
import itertools
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import pydantic
import pytest
from support.tiny_models import PassCounter, tiny_model, tiny_network

import maskwright as mw

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

PROMPTS = [f"Row {number} " + "and so on " * (number % 4) for number in range(12)]
WORD = mw.regex("[a-z]{1,30}!")


def digits(count):
    """With SmolLM2's tokenizer, each is a pass."""
    return mw.regex(f"[0-9]{{{count}}}")


def checked(check):
    return Annotated[bool, pydantic.AfterValidator(check)]


def refuse(_):
    raise ValueError("never good enough")


@pytest.fixture
def model():
    return tiny_model("smollm2")


@pytest.fixture
def network():
    return tiny_network("smollm2")


def on_pass(network, number, action):
    count = itertools.count(1)
    return network.register_forward_pre_hook(lambda *_: action() if next(count) == number else None)


def interrupt():
    raise KeyboardInterrupt


def test_a_row_joins_as_soon_as_another_leaves(model, network):
    with PassCounter(network) as passes:
        model.generate(PROMPTS[:5], [digits(8), *[digits(2)] * 4], batch_size=2)
    assert len(passes.widths) == 8


def test_map_gives_what_run_gives_in_order(model):
    options = {"temperature": 1, "seed": 3, "batch_size": 3}
    results = list(model.map(iter(PROMPTS), WORD, **options))
    assert results == model.run(PROMPTS, WORD, **options)
    assert [result.index for result in results] == list(range(len(PROMPTS)))


def test_map_reads_lazily_and_leaves_nothing_running(model, network):
    numbers = itertools.count()
    results = model.map((f"Row {number}" for number in numbers), WORD, batch_size=2)
    assert next(numbers) == 0
    assert [result.index for result in itertools.islice(results, 3)] == [0, 1, 2]
    assert next(numbers) < 12
    results.close()
    with PassCounter(network) as passes:
        model.generate("Hi", digits(2))
    assert passes.widths[1:] == [1]


def test_a_rows_fault_is_its_own(model):
    calls = itertools.count()

    def odd(value):
        return [refuse, len, bool][next(calls)](value)

    prompts = ["a", None, "b", "word " * 300, "c"]
    results = list(model.map(prompts, checked(odd), batch_size=1))
    kinds = [mw.OutputError, mw.UsageError, mw.OutputError, mw.UsageError, type(None)]
    assert [type(result.error) for result in results] == kinds
    assert results[0].value is None and results[0].text in ("true", "false")
    assert isinstance(results[4].value, bool)


def test_a_row_that_breaks_the_pass_fails_alone(model, network):
    poison = model._backend.encode(" poison", templated=False)[0]

    def check(_network, _arguments, inputs):
        if poison in inputs["input_ids"]:
            raise RuntimeError("out of memory")

    with network.register_forward_pre_hook(check, with_kwargs=True):
        results = list(model.map(["a", "the poison", "b"], WORD))
    assert str(results[1].error) == "out of memory"
    assert results[::2] == model.run(["a", "b"], WORD)


def test_map_hands_out_its_rows_before_the_prompts_own_error(model):
    def prompts():
        yield from PROMPTS[:3]
        raise OSError("the disk is gone")

    results = []
    with pytest.raises(OSError, match="disk"):
        results.extend(model.map(prompts(), WORD))
    assert len(results) == 3


def test_a_lists_error_names_the_row_and_carries_the_results(model):
    with pytest.raises(mw.OutputError, match=r"(?s)^row 1: .*never good enough") as caught:
        model.generate(PROMPTS[:3], [digits(9), checked(refuse), digits(9)])
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert error.index == 1 and not error.budget_changed
        assert [(each.index, len(each.value)) for each in error.results] == [(0, 9), (2, 9)]


def test_a_bad_row_is_refused_before_any_runs(model, network):
    with PassCounter(network) as passes, pytest.raises(mw.UsageError, match=r"^row 12: the prompt"):
        model.generate([*PROMPTS, "word " * 300], WORD)
    assert not passes.widths


def test_a_bad_output_is_a_rows_fault_only_if_it_is_that_rows_own(model):
    with pytest.raises(mw.ConstraintError, match=r"^the output 'yes' is a str") as caught:
        model.generate(PROMPTS, "yes")
    assert caught.value.index is None
    with pytest.raises(mw.ConstraintError, match=r"^row 1: "):
        model.generate(PROMPTS[:2], [WORD, 5])


def test_neither_a_message_nor_a_label_is_lost_in_silence(model):
    with pytest.raises(mw.UsageError, match="message 0 has no content"):
        model.generate([{"role": "user", "parts": ["Hi"]}], WORD)
    with pytest.raises(mw.UsageError, match="the labels 1 and '1' are both written '1'"):
        model.classify("Hi", Literal[1, "1"])


def test_an_error_says_that_the_budget_changed_the_answer(model):
    output = Annotated[str, pydantic.AfterValidator(refuse)]
    with pytest.raises(mw.OutputError, match="closed early to fit max_tokens=4") as caught:
        model.generate("Go", output, max_tokens=4)
    assert caught.value.budget_changed and caught.value.index is None
    assert next(model.map(["Go"], output, max_tokens=4)).budget_changed


def test_ctrl_c_keeps_the_finished_rows_and_the_model(model, network):
    outputs = [digits(9), digits(2), digits(2), digits(9)]
    expected = model.run(PROMPTS[:4], outputs)
    model.clear_cache()
    with on_pass(network.model.layers[1], 5, interrupt), pytest.raises(KeyboardInterrupt) as caught:
        model.generate(PROMPTS[:4], outputs)
    assert caught.value.results == expected[1:3]
    assert model.run(PROMPTS[:4], outputs) == expected


def test_attention_that_ctrl_c_left_switched_is_switched_back(model, network):
    network.config._attn_implementation_internal = "maskwright_sdpa"
    model.generate("Go", WORD)
    assert network.config._attn_implementation == "sdpa"


def test_threads_get_their_own_answers_from_shared_passes(model, network):
    expected = [model.run(prompt, digits(20)) for prompt in PROMPTS[:6]]
    together = threading.Barrier(6)

    def ask(prompt):
        together.wait()
        return model.run(prompt, digits(20))

    with PassCounter(network) as passes, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, PROMPTS[:6])) == expected
    assert len(passes.widths) < 6 * 20


def test_calls_may_come_between_a_streams_pieces(model):
    one, other = model.stream("a", digits(6)), model.stream("b", digits(6))
    pieces = [(*pair, model.generate("c", digits(1))) for pair in zip(one, other, strict=True)]
    texts = ["".join(column) for column in zip(*pieces, strict=True)]
    assert texts[:2] == model.generate(["a", "b"], digits(6))


def test_a_validator_may_ask_the_model_and_sees_its_callers_context(model):
    user = contextvars.ContextVar("user")
    output = checked(lambda _: user.get() + model.generate("Again", digits(2)))
    user.set("me")
    expected = ["me" + model.generate("Again", digits(2))] * 3
    assert model.generate(PROMPTS[:3], output) == expected
    assert asyncio.run(model.agenerate(PROMPTS[:3], output)) == expected


def test_a_model_can_be_sent_to_another_process(model):
    assert pickle.loads(pickle.dumps(model)).run("a", WORD) == model.run("a", WORD)


def test_overlapping_awaits_share_a_batch(model, network):
    async def main():
        return await asyncio.gather(*(model.arun(each, digits(40)) for each in PROMPTS[:8]))

    with PassCounter(network) as passes:
        found = asyncio.run(main())
    assert found == model.run(PROMPTS[:8], digits(40))
    assert len(passes.widths) < 4 * 40


def test_cancelling_a_call_frees_its_row(model, network):
    async def main():
        loop, go_on = asyncio.get_running_loop(), threading.Event()
        long = asyncio.create_task(model.agenerate("a", digits(200), batch_size=1))
        long.add_done_callback(lambda _: go_on.set())

        def cancel():
            loop.call_soon_threadsafe(long.cancel)
            go_on.wait(60)

        with on_pass(network, 3, cancel):
            with pytest.raises(asyncio.CancelledError):
                await long
            return await model.agenerate("b", digits(2), batch_size=1)

    with PassCounter(network) as passes:
        found = asyncio.run(main())
    assert len(passes.widths) == 3 + 2 and found == model.generate("b", digits(2))
    for thread in threading.enumerate():
        if thread.name == "maskwright":
            thread.join(60)
            assert not thread.is_alive()


def test_async_verbs_stream_and_raise_as_the_others_do(model):
    async def main():
        with pytest.raises(mw.OutputError, match="row 1"):
            await model.agenerate(["a", "b"], [WORD, checked(refuse)])
        return [piece async for piece in model.astream("a", digits(5))]

    assert asyncio.run(main()) == list(model.stream("a", digits(5)))
