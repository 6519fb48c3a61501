from html.parser import HTMLParser

import pytest
from support.tiny_models import tiny_model, tiny_network, uncached_log_probabilities
from support.tokenizers import load_tokenizer, load_vocabulary

import maskwright as mw
from maskwright.models.token_labels import candidate_label, token_labels


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")
def test_the_figures_agree_with_a_plain_computation():
    model, tokenizer = tiny_model("gpt2"), load_tokenizer("gpt2")
    output = mw.regex(r"[0-9] is the number of [a-z ]+\.")
    # Long enough to take more than one pass.
    trace = model.trace("Go", output, max_tokens=70)
    result = model.run("Go", output, max_tokens=70)
    tokens = [step.token for step in trace.steps]
    assert tokens == [*result.tokens, tokenizer.eos_token_id] and trace.text == result.text

    rows = uncached_log_probabilities(tiny_network("gpt2"), tokenizer.encode("Go"), result.tokens)
    matcher = output.compile(model.vocabulary).matcher(max_tokens=70, leading_space=True)
    for step, row in zip(trace.steps, rows.exp(), strict=True):
        assert step.probability == pytest.approx(row[step.token].item(), 1e-3)
        row[matcher.allowed_tokens()] = 0
        assert step.removed == pytest.approx(row.sum().item(), 1e-3)
        wanted = [share for share in row.topk(3).values.tolist() if share >= 0.01]
        assert [share for _, share in step.wanted] == pytest.approx(wanted, 1e-3)
        matcher.accept(step.token)
    assert any(step.wanted for step in trace.steps)
    assert [step.text for step in trace.steps if step.forced] == [
        " is",
        " the",
        " number",
        " of",
        "<|endoftext|>",
    ]
    assert [place for place, step in enumerate(trace.steps) if step.budget_driven] == [69]


def test_a_cut_off_answer_can_be_traced():
    trace = tiny_model("gpt2").trace("Go", max_tokens=2, finish_in_budget=False)
    assert trace.cut_off and [step.removed for step in trace.steps] == [0, 0]
    assert "cut off" in str(trace)


def test_split_characters_are_readable():
    vocabulary, tokenizer = load_vocabulary("gpt2"), load_tokenizer("gpt2")
    tokens = tokenizer.encode("a 🐈\n<|endoftext|>")
    assert token_labels(tokens, vocabulary) == [
        "a",
        " 🐈(1/3)",
        "🐈(2/3)",
        "🐈(3/3)",
        "\\n",
        "<|endoftext|>",
    ]
    assert candidate_label(tokens[1], tokens[:1], vocabulary) == " \\xf0\\x9f"
    assert candidate_label(tokens[3], tokens[:3], vocabulary) == "🐈"


def test_the_models_text_stays_text():
    text = '<script>alert("&lt;")</script><img/src=x/onerror=f()>\x1b[2J\u202e'
    trace = tiny_model("smollm2").trace("Go", mw.choice([text]))
    for html in (trace.html(), trace._repr_html_()):
        page = Page(html)
        assert text.replace("\x1b", "\\x1b").partition("\u202e")[0] in page.text
        assert not page.tags & {"script", "img", "link"}
        assert page.attributes <= {"class", "style", "title", "lang", "charset", "name", "content"}
    assert not {"\x1b", "\u202e"} & set(str(trace) + trace.html())
