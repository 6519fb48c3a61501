"""Our backend under SGLang's own factory, cache, mask builders and detokenizer, without a model."""

import json
import re
import threading
from array import array
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import sglang_on_cpu  # noqa: F401
import torch
from named_tokens import KIMI_K3, WEATHER, NamedTokens, kimi_k3_turn
from sglang.srt.constrained.base_grammar_backend import (
    InvalidGrammarObject,
    create_grammar_backend,
)
from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.constrained.reasoner_grammar_backend import ErgoReasonerGrammarObject
from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat
from sglang.srt.environ import envs
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.managers import incremental_detokenize
from sglang.srt.managers.scheduler_components import request_list
from sglang.srt.managers.tokenizer_manager import TokenizerManager
from sglang.srt.parser import answer_frame
from sglang.srt.parser.inkling_tokenizer import INKLING_SPECIAL_TOKEN_IDS
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context, get_exec, get_parallel
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree
from sglang.srt.sampling.sampling_params import SamplingParams
from sglang.srt.server_args import prepare_server_args
from stack_cases import FOODS, GROWS, SPACE_P, STATE_LIMIT, STORY, TINY, UNIQUE, valid
from transformers import AutoTokenizer

import maskwright as mw
from maskwright.integrations.sglang.backend import Backend
from maskwright.integrations.sglang.grammar import Grammar

SIZE, STOP, THINK_END = 32_064, 2, 32_001
FOOD = ("regex", "|".join(FOODS))
TOKENIZER = AutoTokenizer.from_pretrained(TINY)


@contextmanager
def started(size=SIZE, **options):
    load_plugins()
    with get_context().override_server_args(grammar_backend="maskwright", **options) as arguments:
        yield create_grammar_backend(arguments, TOKENIZER, size, {STOP})


@pytest.fixture(scope="module")
def backend():
    with started() as backend:
        return backend


def grammar_for(backend, key, reasoning=False):
    """As SGLang's grammar manager does it."""
    grammar, is_cached = backend.get_cached_or_future_value(key, reasoning)
    if not is_cached:
        grammar = grammar.result()
        backend.set_cache(key, grammar.copy())
    return grammar


@contextmanager
def managed(**options):
    """SGLang's own grammar manager, for a scheduler of one rank."""
    scheduler = MagicMock(tokenizer=TOKENIZER)
    scheduler.model_config = SimpleNamespace(
        vocab_size=SIZE, hf_eos_token_id={STOP}, think_end_ids=[THINK_END]
    )
    scheduler.dp_tp_group.world_size = 1
    alone = {"pp_rank": 0, "pp_size": 1, "pp_group": None, "tp_rank": 0}
    with started(**options), get_parallel().override(**alone):
        yield GrammarManager(scheduler)


def admitted(manager, max_new_tokens, reasoning=False):
    """The request is a stand-in, since SGLang's own imports its GPU code."""
    params = SamplingParams(max_new_tokens=max_new_tokens, json_schema=json.dumps(STORY))
    request = MagicMock(sampling_params=params, require_reasoning=reasoning, owner_list=None)
    request.finished.return_value = False
    if manager.process_req_with_grammar(request):
        request.grammar.result()
        assert request in manager.get_ready_grammar_requests()
        request_list.move([request], request_list.KeyedReqList(request_list.ListKind.WAITING))
    return request


def masked(grammars, generator=None):
    logits = torch.randn(len(grammars), SIZE, generator=generator)
    build_grammar_mask(grammars, vocab_size=SIZE, device="cpu").apply(logits)
    return logits


def allowed(grammar):
    return masked([grammar])[0].isfinite().nonzero().flatten().tolist()


def sample(grammar, seed=0, most=500):
    generator, tokens = torch.Generator().manual_seed(seed), []
    while not grammar.is_terminated():
        assert len(tokens) < most
        tokens.append(masked([grammar], generator)[0].argmax().item())
        grammar.accept_token(tokens[-1])
    return TOKENIZER.decode(tokens, skip_special_tokens=True)


def test_the_flag_is_offered_and_is_not_the_default():
    load_plugins()
    flags = ["--model-path", TINY, "--device", "cpu", "--host", "127.0.0.1"]
    assert prepare_server_args(flags).grammar_backend != "maskwright"
    chosen = prepare_server_args([*flags, "--grammar-backend", "maskwright"])
    assert chosen.grammar_backend == "maskwright"


def test_copies_from_the_cache_are_independent(backend):
    grammars = [grammar_for(backend, ("json", json.dumps(UNIQUE))) for _ in range(4)]
    assert grammars[-1].grammar_stats.is_cache_hit
    for seed, grammar in enumerate(grammars):
        valid(sample(grammar, seed), UNIQUE)


@pytest.mark.parametrize(
    ("key", "texts"),
    [
        (("regex", "🐈|é"), {"🐈", "é"}),
        (("ebnf", 'root ::= "(" [xy] ")"'), {"(x)", "(y)"}),
        (("ebnf", 'start: "<" /[pq]/ ">"'), {"<p>", "<q>"}),
        (("structural_tag", '{"format": {"type": "const_string", "value": "hi"}}'), {"hi"}),
    ],
)
def test_each_kind(backend, key, texts):
    assert sample(grammar_for(backend, key)) in texts


def test_any_json(backend):
    grammar = grammar_for(backend, ("json", "$$ANY$$"))
    assert not grammar.try_accept_tokens(TOKENIZER.encode("[01]", add_special_tokens=False))
    assert grammar.try_accept_tokens([*TOKENIZER.encode("[1]", add_special_tokens=False), STOP])


def test_a_tool_call_in_the_older_form(backend):
    call = {"begin": "<f>", "schema": None, "end": "</f>"}
    tag = {"type": "structural_tag", "structures": [call], "triggers": ["<f"], "at_least_one": True}
    grammar = grammar_for(backend, ("structural_tag", json.dumps(tag)))
    assert STOP not in allowed(grammar)
    tokens = TOKENIZER.encode("<f>{}</f>", add_special_tokens=False)
    assert grammar.try_accept_tokens([*tokens, STOP])


def test_a_bad_constraint_carries_our_message(backend):
    grammar = grammar_for(backend, ("json", '{"items": {"type": "text"}}'))
    assert isinstance(grammar, InvalidGrammarObject)
    assert "/items/type" in grammar.error_message


def test_rows_without_a_grammar_are_free(backend):
    logits = masked([None, grammar_for(backend, FOOD)])
    assert logits[0].isfinite().all()
    assert 0 < logits[1].isfinite().sum() < 40


def test_a_tree_of_drafts(backend):
    grammar = grammar_for(backend, FOOD)
    before = allowed(grammar)
    izza = TOKENIZER.convert_tokens_to_ids("izza")
    mask = grammar.allocate_vocab_mask(SIZE, 5, "cpu")
    # Under the root: ▁P, izza, the stop token; and beside ▁P, a forbidden izza.
    children, siblings = torch.tensor([1, 2, 3, -1, -1]), torch.tensor([-1, 4, -1, -1, -1])
    traverse_tree(children, siblings, torch.tensor([0, SPACE_P, izza, STOP, izza]), grammar, mask)
    logits = torch.zeros(5, SIZE)
    grammar.apply_vocab_mask(logits, mask)
    assert logits[1, izza] == 0
    assert logits[2].isfinite().nonzero().flatten().tolist() == [STOP]
    assert allowed(grammar) == before
    with pytest.raises(ValueError, match="forbids"):
        grammar.accept_token(izza)


def test_a_label_may_begin_with_its_space_token(backend):
    def reply(grammar):
        params = SimpleNamespace(
            skip_special_tokens=True, spaces_between_special_tokens=True, no_stop_trim=False
        )
        request = SimpleNamespace(
            grammar=grammar,
            sampling_params=params,
            origin_input_ids_unpadded=array("q", TOKENIZER.encode("Dinner?")),
            http_worker_ipc=None,
        )
        header = incremental_detokenize.build_detokenize_header(request)
        state = incremental_detokenize.DetokenizeState.from_header(header=header, vocab_size=SIZE)
        running = {"finished_reason": None, "trim_matched_stop": lambda text, *_: text}
        text = ""
        for token in tokens:
            state.decode_ids.append(token)
            read, before = map(TOKENIZER.decode, state.decode_inputs(**running))
            text += state.step(read_text=read, surr_text=before, **running)
        return text

    tokens = TOKENIZER.encode("Pizza", add_special_tokens=False)
    grammar = grammar_for(backend, FOOD)
    assert tokens[0] == SPACE_P
    assert grammar.try_accept_tokens(tokens)
    assert (reply(grammar), reply(None)) == ("Pizza", " Pizza")


def test_the_constraint_waits_for_the_reasoning():
    with started(reasoning_parser="deepseek-r1") as backend:
        grammar = grammar_for(backend, FOOD, reasoning=True)
    grammar.accept_token(SPACE_P)
    assert len(allowed(grammar)) > 32_000
    grammar.accept_token(THINK_END)
    assert SPACE_P not in allowed(grammar)
    assert sample(grammar) in FOODS


@pytest.mark.parametrize(
    ("option", "texts"),
    [
        ({"constrained_json_disable_any_whitespace": True}, {"[1]"}),
        ({"constrained_json_max_whitespace_cnt": 0}, {"[1]"}),
        ({"constrained_json_whitespace_pattern": "\t"}, {"[\t1\t]"}),
    ],
)
def test_white_space_flags(option, texts):
    schema = {"type": "array", "items": {"const": 1}, "minItems": 1, "maxItems": 1}
    with started(**option) as backend:
        assert sample(grammar_for(backend, ("json", json.dumps(schema)))) in texts


def test_max_new_tokens_is_a_budget_for_new_and_cached_grammars():
    with managed() as manager:
        for room in (30, 20, 40):
            valid(sample(admitted(manager, room).grammar, most=room), STORY)


def test_reasoning_comes_out_of_the_budget():
    with managed(reasoning_parser="deepseek-r1") as manager:
        grammar = admitted(manager, 40, reasoning=True).grammar
    # A draft ends the reasoning early and begins the answer, and is rejected.
    grammar.accept_token(THINK_END)
    grammar.accept_token(allowed(grammar)[0])
    grammar.rollback(2)
    for token in [*[SPACE_P] * 14, THINK_END]:
        grammar.accept_token(token)
    valid(sample(grammar, most=25), STORY)
    assert grammar.tokens_after_end == 25


@pytest.mark.parametrize("thought", [[], [THINK_END]])
def test_too_small_a_budget_is_refused_with_one_that_would_do(thought):
    with managed(reasoning_parser="deepseek-r1" if thought else None) as manager:
        for _ in ("compiled", "cached"):
            (message,) = admitted(manager, 2, bool(thought)).set_finish_with_abort.call_args.args
        needed = int(re.search(r"at least (\d+)", message)[1])
        grammar = admitted(manager, needed, bool(thought)).grammar
    for token in thought:
        grammar.accept_token(token)
    valid(sample(grammar, most=needed - len(thought)), STORY)


def test_reasoning_that_opens_again_comes_out_of_the_budget_too(backend):
    inner = grammar_for(backend, ("regex", "[0-9]*"))
    grammar = ErgoReasonerGrammarObject(
        inner, [THINK_END], think_open_id=THINK_END - 1, token_filter_fn=backend.set_token_filter
    )
    grammar.maybe_init_reasoning(True)
    inner.fit(10, grammar, 1)
    digit = TOKENIZER.convert_tokens_to_ids("7")
    for token in [SPACE_P, THINK_END, THINK_END - 1, SPACE_P, THINK_END, *[digit] * 4]:
        grammar.accept_token(token)
    assert allowed(grammar) == [STOP]


def test_no_budget_starts_in_the_schedulers_thread(monkeypatch):
    threads, matcher = [], mw.CompiledConstraint.matcher

    def watched(*arguments, **options):
        threads.append(threading.current_thread())
        return matcher(*arguments, **options)

    monkeypatch.setattr(mw.CompiledConstraint, "matcher", watched)
    with managed() as manager:
        for is_cached in (False, True):
            grammar = admitted(manager, 30).grammar
            assert grammar.grammar_stats.is_cache_hit == is_cached
            valid(sample(grammar, most=30), STORY)
    assert threads
    assert threading.current_thread() not in threads


@pytest.mark.parametrize(("mode", "room"), [("prefill", 1), ("null", 0)])
def test_a_request_that_writes_no_answer_here_has_no_budget(mode, room):
    with managed(disaggregation_mode=mode) as manager:
        admitted(manager, room).set_finish_with_abort.assert_not_called()


def test_the_cache_holds_no_automata(backend):
    grammar_for(backend, FOOD)
    assert backend.cache[FOOD]._served._matcher is None


def test_a_limit_in_the_first_mask_is_refused_when_compiling(backend, monkeypatch):
    """After a prefill, SGLang would take the failure's stop token for a good, empty reply."""
    limits = mw.Limits(mask_work=1)
    monkeypatch.setattr("maskwright.integrations.sglang.backend.DEFAULT_LIMITS", limits)
    grammar = grammar_for(backend, ("regex", "[a-q]+!"))
    assert isinstance(grammar, InvalidGrammarObject)
    assert "mask_work" in grammar.error_message


@pytest.mark.parametrize("limit", ["mask_work", "automaton_states"])
def test_a_limit_before_the_first_token_is_refused_on_admission(backend, limit):
    limits = mw.Limits(**{limit: 1 if limit == "mask_work" else STATE_LIMIT})
    pattern = "[a-q]+!" if limit == "mask_work" else "(x|yz){2000}"
    compiled = mw.regex(pattern, limits=limits).compile(backend._vocabulary)
    with managed() as manager:
        cached = Grammar(compiled, False, 0, MagicMock())
        manager.grammar_backend.set_cache(("json", json.dumps(STORY)), cached)
        (message,) = admitted(manager, 600).set_finish_with_abort.call_args.args
    assert limit in message


def test_a_limit_aborts_the_request_and_spares_the_batch(backend):
    growing = mw.regex(GROWS, limits=mw.Limits(automaton_states=STATE_LIMIT))
    grammar = Grammar(growing.compile(backend._vocabulary), False, 0, None)
    with pytest.raises(ValueError, match="automaton_states"):
        sample(grammar)
    assert allowed(grammar) == [STOP]


def tool_judge(parser, tokens, tool_choice, strict):
    tools = [Tool(function={"name": "weather", "parameters": WEATHER, "strict": strict})]
    kind, tag = FunctionCallParser(tools, parser).get_structure_constraint(tool_choice)
    grammar = grammar_for(Backend(tokens.vocabulary, None, False), (kind, tag.model_dump_json()))
    assert not isinstance(grammar, InvalidGrammarObject), grammar
    return lambda text: grammar.copy().try_accept_tokens(tokens.encode(text))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("tool_choice", ["auto", "required"])
def test_kimi_k3_may_reply_or_call(tool_choice, strict):
    takes = tool_judge("kimi_k3", NamedTokens(KIMI_K3), tool_choice, strict)
    assert takes(kimi_k3_turn("<|open|>response<|sep|>Hello")) == (tool_choice == "auto")
    assert takes(kimi_k3_turn("Let me see.", "Oslo"))
    assert takes(kimi_k3_turn("", "Reykjavik")) != strict
    assert not takes(kimi_k3_turn("", "Oslo").replace("weather", "other"))


@pytest.mark.parametrize(("name", "builds"), [("maskwright", True), ("llguidance", False)])
def test_the_chat_route_builds_for_us_the_tags_that_it_builds_for_xgrammar(name, builds):
    load_plugins()
    route = SimpleNamespace(
        tool_call_parser="beam", tokenizer_manager=TokenizerManager.__new__(TokenizerManager)
    )
    with (
        get_context().override_server_args(grammar_backend=name),
        envs.SGLANG_ENABLE_RESPONSE_TEMPLATE_TURN_GRAMMAR.override(True),
    ):
        assert OpenAIServingChat._template_turn_grammar(route) == builds
        assert get_exec().kernel.grammar_backend == name


def test_inklings_answer_is_framed_by_its_messages():
    model, thinking, text, end = (
        INKLING_SPECIAL_TOKEN_IDS[f"<|{name}|>"]
        for name in ("message_model", "content_thinking", "content_text", "end_message")
    )
    with started(size=200_064, reasoning_parser="inkling") as backend:
        grammar = grammar_for(backend, FOOD, reasoning=True)
    pizza = [TOKENIZER.convert_tokens_to_ids(piece) for piece in ("P", "izza")]
    answer = [model, text, *pizza, end, STOP]
    assert grammar.copy().try_accept_tokens(answer)
    assert grammar.copy().try_accept_tokens([model, thinking, SPACE_P, end, *answer])
    assert not grammar.copy().try_accept_tokens(pizza)
    assert not grammar.copy().try_accept_tokens([model, text, pizza[0], end])


def test_a_frames_tokens_are_not_text_even_if_the_tokenizer_says_so():
    frame, ids = answer_frame.MuseAnswerFrame(), answer_frame.MUSE_SPECIAL_TOKEN_IDS
    pieces = [*(bytes([byte]) for byte in range(256)), *[None] * 199_800]
    for name, token in ids.items():
        pieces[token] = name.encode()
    backend = Backend(mw.Vocabulary.from_bytes(pieces, stop_tokens="<|eot|>"), None, False)
    backend.reserve_framing_tokens(frame.framing_token_ids())
    grammar = backend.compile_framed_grammar(
        backend.dispatch_json('{"type": "string"}'),
        partial(frame.structural_tag, in_answer_block=False, max_think_tokens=2, allows_tools=True),
    )
    message, next_one = ids["<|message|>"], [ids["<|eom|>"], ids["<|start|>"], *b"assistant"]
    assert not grammar.try_accept_tokens([*b" to=self", message, *b"Hmm"])
    assert grammar.try_accept_tokens([*b" to=self", message, *b"Hm", *next_one])
    assert grammar.try_accept_tokens([*b" to=user", message, *b'"a'])
    assert not grammar.try_accept_tokens([ids["<|eom|>"]])
    assert grammar.try_accept_tokens([*b'"', ids["<|eot|>"]])
