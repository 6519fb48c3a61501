"""What `Model` must do on every stack. A subclass's module has `smollm2` and `tiny` fixtures."""

import re

import pytest
from stack_cases import FOODS, SPACE_P, STORY, STORY_PROMPT, UNIQUE, Person, valid

import maskwright as mw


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

    def test_looking_ahead_agrees_with_feeding_and_sessions_do_not_mix(self, smollm2):
        backend = smollm2._backend
        prompt = backend.encode(
            "one two three four five six seven eight nine " * 2, templated=False
        )
        session, other = backend.start([prompt]), backend.start([prompt[:3]])
        session.feed([[]])
        first, second = session.look_ahead([[100, 200], [300]])
        other.feed([[]])
        assert (first.shape, second.shape) == ((2, 49152), (1, 49152))
        assert session.feed([[100, 200]])[0] == pytest.approx(first[1], abs=0.1)
        assert backend.start([prompt]).feed([[300]]) == pytest.approx(second, abs=0.1)
        assert first[0] != pytest.approx(second[0], abs=0.1)
