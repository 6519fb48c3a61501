"""Random databases and random queries, with SQLite as their judge."""

import random
import sqlite3

import numpy as np

import maskwright as mw

AWKWARD_NAMES = [
    *["a", "b", "id", "Name", "t", "T1", "x", "count", "sum", "rowid", "oid", "column1", "a:1"],
    *["select", "order", "group", "key", "end", "desc", "match", "like", "left", "over", "rows"],
    *["true", "null", "1", "count(*)", "a+b", "a b", "Unit Price", " ", "%", "a.b", "a--b", "a;"],
    *['a"b', "a'b", "a`b", "[a]", '"', "é", "É", "名前", "🐈", "_", "$a", "a$", "x'00'", "a\nb"],
]
# Words and phrases, so that a short walk gets deep into the language.
PIECES = """select|SELECT|from|where|group by|having|order by|limit|offset|as|on|using (|join
right join|full outer join|natural join|union|union all|intersect|except|with|with recursive|as (
as (select|(select|in (select|exists (select|from (select|distinct|not|and|or|in (|is|null|true|like
escape|between|case when|then|else|end|cast(|as int)|collate nocase|desc|nulls last|count(*)|sum(
max(|min(|group_concat(|abs(|coalesce(|substr(|rank() over (|lag(|over (|over|window|partition by
filter (where|rows|range|current row|unbounded preceding|1 preceding|2 following|(|)|)|))|,|,|*|.*
.|=|<|+|-|0|1|2|'a'|1.5|left join|;|t.|x.|t|x|y""".replace("\n", "|").split("|")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def database(tables):
    connection = sqlite3.connect(":memory:")
    for name, columns in tables.items():
        connection.execute(f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, columns))})")
    return connection


def refusal(connection, query):
    """Why SQLite cannot prepare the query, or None."""
    try:
        connection.execute(f"EXPLAIN {query}")
    except (sqlite3.Error, sqlite3.Warning) as error:
        return str(error)
    return None


def random_tables(rng):
    """The tables share many columns, so that names are often ambiguous."""
    shared = rng.sample(AWKWARD_NAMES, 6)
    names = rng.sample(AWKWARD_NAMES, rng.randint(1, 4))
    return {name: rng.sample(shared, rng.randint(1, 4)) for name in names}


def vocabulary_for(tables):
    """Single bytes, and `PIECES` and the tables' names with and without a space."""
    names = sorted({name for table, columns in tables.items() for name in (table, *columns)})
    spelled = [text for name in names for text in (name, quoted(name), f"{quoted(name)}.")]
    pieces = sorted({f" {text}" for text in PIECES + spelled} | {*PIECES, *spelled})
    texts = [bytes([byte]) for byte in range(256)]
    texts += [text.encode() for text in pieces if len(text.encode()) > 1]
    return mw.Vocabulary.from_bytes([*texts, None], stop_tokens=[len(texts)])


class Walker:
    """Picks allowed tokens at random, but mostly those of SQL's words and of the tables' names."""

    def __init__(self, compiled, words, rng):
        self.compiled, self.rng = compiled, rng
        vocabulary = compiled.vocabulary
        words = {word.lower().encode() for word in words}
        self.texts = [text or b"" for text in vocabulary._tokens]
        liked = [at for at, text in enumerate(self.texts) if text.strip().lower() in words]
        spaced = [at for at in liked if self.texts[at][:1] == b" " or not self.texts[at].isalnum()]
        self.choices = np.array(spaced), np.array(liked)
        self.line_end, self.tokens = self.texts.index(b"\n"), []
        self.bitmask = mw.allocate_bitmask(1, vocabulary.size)

    def walk(self, max_tokens, start=()):
        """The text of one finished walk. Fails on an empty mask, or on one that `accept` denies."""
        matcher, self.tokens = self.compiled.matcher(max_tokens=max_tokens), list(start)
        assert all(map(matcher.accept, start)), f"no room is left after {self.text()}"
        while not matcher.is_finished():
            matcher.fill_bitmask(self.bitmask)
            allowed = np.unpackbits(self.bitmask[0].view(np.uint8), bitorder="little")
            self.tokens.append(self._pick(allowed))
            assert matcher.accept(self.tokens[-1]), f"masked in, yet refused: {self.text()}"
        assert len(self.tokens) <= max_tokens + 1, f"over its budget: {self.text()}"
        return self.text().decode()

    def text(self):
        return b"".join(self.texts[token] for token in self.tokens)

    def _pick(self, allowed):
        if self.text().rfind(b"--") > self.text().rfind(b"\n") and allowed[self.line_end]:
            return self.line_end
        for liked in self.choices[self.rng.random() < 0.1 :] if self.rng.random() < 0.97 else ():
            if (options := liked[allowed[liked] == 1]).size:
                return int(self.rng.choice(options))
        options = np.flatnonzero(allowed)
        assert options.size, f"no token is allowed after {self.text()}"
        return int(self.rng.choice(options))


def walker(tables, seed, vocabulary=None, **options):
    constraint = mw.grammars.sql(database(tables) if seed % 2 else tables, **options)
    names = [name for table, columns in tables.items() for name in (table, *columns)]
    words = [*PIECES, *names, *map(quoted, names), *(f"{quoted(name)}." for name in names)]
    words += [word for piece in PIECES for word in piece.replace("(", " ").split()]
    words = [word.strip() for word in words if word.strip() not in ("", ";")]
    return Walker(
        constraint.compile(vocabulary or vocabulary_for(tables)), words, random.Random(seed)
    )
