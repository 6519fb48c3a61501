// Works out which tokens a position allows, without looking at tokens one by one.
//
// Each lexeme under way gives its cached reach (lexeme/reach.h): the tokens that stay inside it,
// and the place in the trie where it can end. From there the parser's next terminals are asked in
// the same way, and so on until no token is that long. Literals are followed down the trie
// directly. A token can often be split into terminals in many ways, so all but a short walk goes by
// an agenda (agenda.h), where those ways meet.
//
// Two parties go along, each chosen at compile time.
//
// The guard enforces what the parser cannot without the text. Its `State` travels down each path,
// and has a `key()` and a flag `doubtful`.
//   begin(position, text)                     the state at the root
//   on_thread(thread, state)                  the state on entering a terminal
//   on_literals(expect, branch, state)        a `Ruling` on literals that go on with the same byte
//   on_lexeme(visit, exits, state, doubtful)  a `Ruling`, or nothing to prune the lexeme; it may
//                                             narrow the exits, and list doubtful tokens
//
// The sink only listens. It hears of each terminal that gave tokens.
//   on_literals(visit), on_lexeme(visit, reach), on_scoped(visit, reader), on_skipped_space(set)
#pragma once

#include "mask/agenda.h"
#include "mask/recipe.h"

namespace mw {

template <class Guard, class Sink>
class Walk {
 public:
  Walk(Scanner& scanner, Guard& guard, Sink& sink, Ingredients& found)
      : scanner_(scanner),
        parser_(scanner.parser),
        trie_(scanner.vocabulary.trie()),
        guard_(guard),
        sink_(sink),
        found_(found),
        agenda_(scanner.parser, scanner.vocabulary) {}

  // Adds the position's recipe to the ingredients. Leaves `text` as it was.
  void run(const Position& position, std::string& text) {
    const Ingredients::Sizes before = found_.sizes();
    agenda_.clear();
    entries_ = 0;
    offset_ = size32(text);

    const State state = guard_.begin(position, text);
    const Place root{position.may_skip_space ? Trie::kRootWithoutSpace : Trie::kRoot};
    const auto from_root = [&](const Thread& thread) { visit({thread, root, true}, state); };
    std::ranges::for_each(position.threads, from_root);
    scanner_.for_each_beginning(position.boundary, ~ByteSketch{0}, offset_, from_root);
    if (const Place space{trie_.child(Trie::kRoot, ' ')}; position.may_skip_space && space) {
      found_.add(space.tokens(trie_), true);
      sink_.on_skipped_space(position.boundary);
      enter(position.boundary, space, state);
    }
    if (agenda_.is_empty()) return;
    while (const auto entry = agenda_.take()) go_on(entry->set, entry->place, entry->state);
    found_.keep_each_reach_once(before);
  }

 private:
  using State = typename Guard::State;

  // A walk this short is not worth putting in order.
  static constexpr u32 kEntriesAtOnce = 24;

  void enter(SetId set, Place place, State state) {
    if (++entries_ > kEntriesAtOnce) return agenda_.add({set, place, state});
    go_on(set, place, state);
  }

  // With the terminals that the set expects.
  void go_on(SetId set, Place place, State state) {
    scanner_.for_each_beginning(set, place.next_bytes(trie_), offset_, [&](const Thread& thread) {
      visit({thread, place, false}, state);
    });
  }

  void visit(const Visit& at, State state) {
    state = guard_.on_thread(at.thread, state);
    if (at.thread.lexeme) return visit_lexeme(at, state);
    if (at.thread.is_scoped()) return visit_scoped(at, state);
    const std::size_t before = found_.tokens.size();
    visit_literals(at.thread.expect, at.thread.literal, at.place, state);
    if (found_.tokens.size() > before) sink_.on_literals(at);
  }

  void visit_lexeme(const Visit& at, State state) {
    const Reach& reach = scanner_.reach(at.thread, at.place);
    if (reach.is_empty() && !reach.exits) return;
    Place exits = reach.exits;
    const auto ruling = guard_.on_lexeme(at, exits, state, found_.doubtful);
    if (!ruling) return;
    found_.add(reach, ruling->doubtful, scanner_.vocabulary);
    sink_.on_lexeme(at, reach);
    if (!exits) return;
    if (at.thread.lexeme->is_quoted()) found_.add(exits.tokens(trie_), ruling->after.doubtful);
    if (!exits.has_children(trie_)) return;
    const SetId next = parser_.scan_without_text(at.thread.expect);
    // A word may end after any letter, and the next one begin there.
    if (at.thread.lexeme->is_quoted() || at.thread.lexeme->is_punctuation()) {
      enter(next, exits, ruling->after);
    } else {
      agenda_.add({next, exits, ruling->after});
    }
  }

  void visit_scoped(const Visit& at, State state) {
    const names::Spread& spread = scanner_.spread(at.thread, at.place);
    for (const Reach* reach : spread.reaches)
      found_.add(*reach, state.doubtful, scanner_.vocabulary);
    for (const Tokens tokens : spread.tokens) found_.add(tokens, state.doubtful);
    sink_.on_scoped(at, scanner_.reader(at.thread));
    for (const Place exit : spread.exits)
      agenda_.add({parser_.scan_without_text(at.thread.expect), exit, state});
  }

  void visit_literals(ExpectId expect, LiteralCursor cursor, Place place, State state) {
    const Literals& literals = scanner_.literals(expect);
    u32 at = cursor.begin + literals.has_ended(cursor);
    while ((at = scanner_.next_literal(expect, at, cursor.end)) < cursor.end) {
      LiteralCursor branch = literals.branch(cursor, at);
      const std::string_view first = literals[at];
      at = branch.end;
      const Ruling<State> ruling = guard_.on_literals(expect, branch, state);
      // Most branches are one literal, and are followed here without another call.
      for (Place next = place; (next = next.child(trie_, byte_at(first, branch.depth - 1)));
           ++branch.depth) {
        if (const Tokens ending = next.tokens(trie_); !ending.empty())
          found_.add(ending, ruling.doubtful);
        if (!next.has_children(trie_)) break;
        const bool has_ended = first.size() == branch.depth;
        if (has_ended)
          enter(parser_.scan_without_text(expect, literals.index(branch.begin)), next,
                ruling.after);
        if (branch.end - branch.begin > 1) {
          visit_literals(expect, branch, next, state);
          break;
        }
        if (has_ended) break;
      }
    }
  }

  Scanner& scanner_;
  Parser& parser_;
  const Trie& trie_;
  Guard& guard_;
  Sink& sink_;
  Ingredients& found_;

  u32 offset_ = 0;  // the length of the text
  u32 entries_ = 0;
  Agenda<State> agenda_;
};

}  // namespace mw
