"""The masks of `grammars.sql`. SQLite judges every text that they lead to."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.sql_drafts import TABLES, Drafter
from support.sql_queries import Walker, database, random_tables, refusal, vocabulary_for, walker
from support.tokenizers import load_tokenizer
from support.walks import accepts, mask_of, smallest_budget, spelled

import maskwright as mw
from maskwright import _core

QUERY = "SELECT x.a, \"c\", max(b)AS n_ FROM t x JOIN[u]ON x.a=u.a WHERE(c)IN('é',-1)ORDER BY n_;"


@pytest.fixture(scope="module")
def tokenizer():
    return load_tokenizer("smollm2")


@pytest.fixture(scope="module")
def compiled(tokenizer):
    return mw.grammars.sql(TABLES).compile(mw.Vocabulary.from_transformers(tokenizer))


def encode(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False)


def prepared_queries(count):
    drafter, connection = Drafter(random.Random(1)), database(TABLES)
    queries = (query for query in iter(drafter.query, None) if not refusal(connection, query))
    return [next(queries) for _ in range(count)]


def test_no_token_of_a_query_that_prepares_is_masked(tokenizer, compiled):
    for query in prepared_queries(30):
        tokens = encode(tokenizer, query)
        assert accepts(compiled, tokens), query
        assert accepts(compiled, tokens, max_tokens=len(tokens) + 24), query


def test_a_mask_holds_exactly_the_tokens_whose_bytes_are_taken(tokenizer, compiled):
    """Masks come from the trie and `accept` reads bytes. Tokens of letters alone are sampled."""
    vocabulary, rng = compiled.vocabulary, random.Random(0)
    mixed = [at for at, text in enumerate(vocabulary._tokens) if text and not text[1:].isalnum()]
    matcher = compiled.matcher()
    for token in encode(tokenizer, QUERY):
        allowed = set(mask_of(matcher, vocabulary).tolist())
        for other in mixed + rng.sample(range(vocabulary.size), 200):
            is_taken = matcher.accept(other)
            assert is_taken == (other in allowed), vocabulary._tokens[other]
            matcher.rollback(int(is_taken))
        assert matcher.accept(token)


@pytest.mark.parametrize(
    "query", [QUERY, "WITH w(p,q)AS(SELECT y.*,z FROM v y,(SELECT 1 z))SELECT 1"]
)
def test_a_token_that_is_allowed_with_no_budget_leads_to_a_query(query):
    """A budget only finds the witness."""
    compiled = mw.grammars.sql(TABLES).compile(vocabulary_for(TABLES))
    one, connection = Walker(compiled, [")", "from"], random.Random(0)), database(TABLES)
    matcher, tokens = compiled.matcher(), list(query.encode())
    for length, token in enumerate(tokens):
        allowed = set(matcher.allowed_tokens()) - set(compiled.vocabulary.stop_tokens)
        for other in one.rng.sample(sorted(allowed), min(len(allowed), 1)):
            text = one.walk(length + 30, start=[*tokens[:length], other])
            assert refusal(connection, text) is None, text
        assert matcher.accept(token)


@pytest.mark.parametrize("seed", range(6))
def test_walks_over_awkward_names_prepare(seed):
    tables = random_tables(random.Random(seed))
    table = next(iter(tables))
    one = walker(
        tables, seed, values={table: {tables[table][0]: ["it's", "é"]}} if seed % 3 else {}
    )
    for budget in (smallest_budget(one.compiled), 8, 16, 24, 32, 48):
        query = one.walk(budget)
        assert refusal(database(tables), query) is None, query


def test_walks_with_a_real_vocabulary_prepare(compiled):
    one = walker(TABLES, 0, compiled.vocabulary)
    for budget in (smallest_budget(compiled), 8, 16, 32, 48):
        query = one.walk(budget)
        assert refusal(database(TABLES), query) is None, query


@pytest.mark.parametrize("start", ['SELECT "match",', "SELECT x.like, y.glob", "SELECT q.a$é"])
def test_a_debt_that_no_table_pays_is_paid_by_a_subquery(start):
    one = walker(TABLES, 0)
    query = one.walk(len(start) + 40, start=list(start.encode()))
    assert refusal(database(TABLES), query) is None, query


@pytest.mark.parametrize("max_tokens", [None, 60])
def test_masks_do_not_depend_on_the_matchers_that_came_before(tokenizer, compiled, max_tokens):
    def masks(query):
        matcher, found = compiled.matcher(max_tokens=max_tokens), []
        for token in encode(tokenizer, query):
            found.append(mask_of(matcher, compiled.vocabulary).tobytes())
            if not matcher.accept(token):
                break
        return found

    queries, alone = prepared_queries(4), []
    for query in queries:
        _core.clear_cache()
        alone.append(masks(query))
    assert list(map(masks, queries)) == alone
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(masks, queries * 2)) == alone * 2


def test_a_query_inside_other_text(tokenizer, compiled):
    constraint = mw.sequence("```sql\n", mw.grammars.sql(TABLES), "```.")
    compiled = constraint.compile(compiled.vocabulary)
    for query, is_valid in [("SELECT a FROM t;\n", True), ("SELECT d FROM t\n", False)]:
        assert accepts(compiled, encode(tokenizer, f"```sql\n{query}```.")) == is_valid
    one = Walker(compiled, ["from", "t", "a", ","], random.Random(0))
    for budget in (smallest_budget(compiled), 16, 24):
        one.walk(budget)
        text = spelled(compiled.vocabulary, one.tokens).decode().partition("```sql\n")[2]
        assert refusal(database(TABLES), text.rpartition("```.")[0]) is None, text
