"""One name for each kind of random constraint, and a way to draw one that can be used."""

from support import quotes, random_programs, random_sources
from support.random_sources import Source
from support.vocabularies import vocabulary_for

import maskwright as mw

SOURCES = {
    "choice": random_sources.random_choice,
    "regex": random_sources.random_regex,
    "grammar": random_sources.random_grammar,
    "ambiguous": random_sources.random_ambiguous_grammar,
    "schema": random_sources.random_schema,
    "unique-array": random_sources.random_unique_array,
    "quotes": quotes.random_quotes,
    "form": random_sources.random_form,
    "repeating-array": random_sources.random_repeating_array,
}
PROGRAMS = {
    "lexeme": random_programs.random_lexeme,
    "number": random_programs.random_number,
    "rules": random_programs.random_rules,
    "token-rules": random_programs.random_token_rules,
    "capped-text": random_programs.random_capped_text,
    "object": random_programs.random_object,
    "conditions": random_programs.random_object_with_conditions,
}
KINDS = [*SOURCES, *PROGRAMS]
# These are ambiguous, so the time to parse a text grows with the cube of its length.
_AMBIGUOUS = ("grammar", "ambiguous", "rules", "token-rules")


def draw(kind, rng, vocabulary=None):
    """The next source of a kind that is supported, and has a text that the vocabulary spells."""
    for _ in range(200):
        try:
            if kind in SOURCES:
                source = SOURCES[kind](rng)
            else:
                program = PROGRAMS[kind](rng)
                source = Source(program, mw.Constraint(program, mw.Limits()))
            if vocabulary is not None:
                source.constraint.compile(vocabulary)
        except (mw.UnsatisfiableError, mw.UnsupportedError):
            continue
        return source
    raise AssertionError(f"no usable {kind} was drawn")


def draw_with_vocabulary(kind, rng, *, missing=b""):
    """A source, and a vocabulary made to trouble it."""
    source = draw(kind, rng)
    longest = 7 if kind in _AMBIGUOUS else 60
    return source, vocabulary_for(source.constraint, rng, missing=missing, longest=longest)
