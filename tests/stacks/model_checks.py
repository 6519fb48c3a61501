"""What `Model` must do on every stack. Its fixtures: `smollm2`, `tiny` and `tokens_run`."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from stack_cases import FOODS, SPACE_P, STORY, STORY_PROMPT, UNIQUE, Person, valid

import maskwright as mw
from maskwright.models.backends.base import Encoded, Read, Session


class ModelChecks:
    def test_generates_a_type(self, smollm2):
        assert isinstance(smollm2.generate("Invent a person.", Person, max_tokens=24), Person)

    def test_generates_for_a_list_of_prompts(self, tiny):
        results = tiny.run(["a", "b c"], mw.json_schema(UNIQUE), max_tokens=40)
        assert [len(valid(result.text, UNIQUE)) for result in results] == [3, 3]

    def test_streams_whole_characters(self, smollm2):
        pieces = list(smollm2.stream("Cats!", mw.regex("🐈[a-c]𠜎")))
        assert len(pieces) > 1
        assert re.fullmatch("🐈[a-c]𠜎", "".join(pieces))

    def test_knows_an_answer(self, smollm2):
        question, cities = "What is the capital of France?", ["London", "Paris", "Berlin"]
        probabilities = smollm2.classify(question, cities)
        assert max(probabilities, key=probabilities.get) == "Paris"
        assert sum(probabilities.values()) == pytest.approx(1)

    def test_closes_a_long_answer_within_the_budget(self, tiny):
        with pytest.warns(mw.BudgetWarning):
            result = tiny.run(STORY_PROMPT, mw.json_schema(STORY), max_tokens=30)
        valid(result.text, STORY)
        assert len(result.tokens) <= 30

    def test_a_label_may_begin_with_its_space_token(self, tiny):
        result = tiny.run("Dinner?", mw.choice(FOODS), temperature=0)
        assert (result.tokens[0], result.value) == (SPACE_P, "Pizza")
        assert "".join(tiny.stream("Dinner?", mw.choice(FOODS), temperature=0)) == "Pizza"

    def test_looking_ahead_agrees_with_reading_and_sessions_do_not_mix(self, smollm2):
        backend = smollm2._backend
        prompt = backend.encode(
            "one two three four five six seven eight nine " * 2, templated=False
        )
        session, other = Session(Encoded(tuple(prompt))), Session(Encoded(tuple(prompt[:3])))
        reads = [Read(session, (100, 200)), Read(session, (300,)), Read(other)]
        first, second, _ = (logits.numpy() for logits in backend.read(reads, []))
        assert (first.shape, second.shape) == ((2, 49152), (1, 49152))
        for written, expected in (([100, 200], first[1:]), ([300], second)):
            smollm2.clear_cache()
            (logits,) = backend.read([Read(session.extended(written))], [])
            assert logits.numpy() == pytest.approx(expected, abs=0.1)
        assert first[0] != pytest.approx(second[0], abs=0.1)

    def test_prefixes_that_take_turns_are_run_once(self, tiny, tokens_run):
        prompts = [f"{word} " * 80 for word in ("cat", "dog")]
        expected = []
        for prompt in prompts:
            tiny.clear_cache()
            expected.append(tiny.classify(prompt + "again", FOODS))
        tiny.clear_cache()
        tiny.generate(prompts, mw.choice(FOODS))
        assert sum(tokens_run) > 160
        tokens_run.clear()
        for prompt, table in zip(prompts, expected, strict=True):
            assert tiny.classify(prompt + "again", FOODS) == pytest.approx(table, 0.05)
        assert sum(tokens_run) < 60

    def test_threads_and_awaits_get_their_own_answers(self, tiny):
        prompts, output = ["a", "b c", "d e f"], mw.regex("[a-z]{8}")
        expected = tiny.generate(prompts, output)
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(tiny.generate, prompts, [output] * 3)) == expected
        assert asyncio.run(tiny.agenerate(prompts, output)) == expected
        assert [result.value for result in tiny.map(prompts, output)] == expected
