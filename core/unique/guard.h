// The guard that keeps a mask walk (mask/walk.h) from repeating a key or an item.
//
// The walk takes every key and item that ends in it to be new. The tokens for which that may be
// wrong are few, as they must follow a known string or end a whole item. The guard prunes those
// that are sure to be repeats, and has the others listed as doubtful, for the scanner to try.
#pragma once

#include "mask/recipe.h"
#include "unique/repeats.h"
#include "unique/viability.h"

namespace mw {

class RepeatGuard {
 public:
  // What the bytes of the token so far mean for an item that must not repeat.
  struct State {
    u64 key() const { return mix(pack(new_string_offset, open_item_offset), distinct_arrays); }
    // After a string that is unlike all known ones, at this offset.
    State made_new(u32 offset) const { return {offset, 0, false, distinct_arrays}; }

    u32 new_string_offset;
    u32 open_item_offset = 0;  // of the item under way, if it may still be a repeat
    bool doubtful = false;
    u8 distinct_arrays = 0;  // around the last terminal, if the guard is thorough
  };

  RepeatGuard(Scanner& scanner, Novelty& novelty, Viability& viability, Doubt doubt)
      : parser_(scanner.parser),
        novelty_(novelty),
        viability_(viability),
        repeats_(scanner, doubt),
        thorough_(doubt == Doubt::kLookalikes) {}

  // Adds to a recipe's key what the guard depends on. False if that is the text itself.
  bool describe(const Position& position, std::vector<u32>& key) const {
    if (position.boundary != kNoSet && parser_[position.boundary].exposure.in_distinct_array())
      return false;
    for (const Thread& thread : position.threads) {
      const Expect& expect = parser_[thread.expect];
      if (expect.kind == Expecting::kUnlistedKey || expect.item_offset > position.new_string_offset)
        return false;
    }
    const auto is_in_item = [&](const Thread& one) { return parser_[one.expect].item_offset != 0; };
    key.push_back(std::ranges::any_of(position.threads, is_in_item) ? position.new_string_offset
                                                                    : kNone);
    return true;
  }

  State begin(const Position& position, std::string& text) {
    text_ = &text;
    // A string that was new then may have been planned since.
    return {thorough_ ? 0 : position.new_string_offset};
  }

  State on_thread(const Thread& thread, State state) const {
    u32 offset = parser_[thread.expect].item_offset;
    if (thorough_) {
      // Even a first item must differ from those that are planned after it.
      const u8 arrays = parser_[parser_[thread.expect].set].exposure.distinct_arrays;
      offset = std::max<u32>(offset, arrays > 0);
      if (std::exchange(state.distinct_arrays, arrays) != arrays) state.new_string_offset = 0;
    }
    // Another offset than before means that an item ended while it could still be a repeat.
    state.doubtful |= state.open_item_offset != 0 && offset != state.open_item_offset;
    state.doubtful |= offset == kUnknownOffset && !(thread.lexeme && thread.lexeme->is_quoted());
    state.open_item_offset = offset > state.new_string_offset ? offset : 0;
    return state;
  }

  // A literal that is a new value leads to no repeat, though it may look like a planned one.
  Ruling<State> on_literals(ExpectId expect, LiteralCursor branch, State state) {
    if (state.open_item_offset == 0 || state.doubtful) return {state.doubtful, state};
    const u32 first_new =
        thorough_ ? branch.end : novelty_.next_new_literal(expect, branch.begin, branch.end);
    return {first_new == branch.end,
            first_new == branch.begin ? state.made_new(size32(*text_)) : state};
  }

  std::optional<Ruling<State>> on_lexeme(const Visit& visit, Place& exits, State state,
                                         std::vector<TokenId>& doubtful) {
    const Expect& expect = parser_[visit.thread.expect];
    const bool is_key = expect.kind == Expecting::kUnlistedKey;
    const bool in_item = state.open_item_offset != 0;
    if (state.doubtful || (!is_key && !in_item)) return {{state.doubtful, state}};
    if (visit.thread.lexeme->is_quoted()) return on_string(visit, exits, state, in_item, doubtful);
    return on_unquoted(visit, state, doubtful);
  }

 private:
  Ruling<State> on_string(const Visit& visit, Place& exits, State state, bool in_item,
                          std::vector<TokenId>& doubtful);
  std::optional<Ruling<State>> on_unquoted(const Visit& visit, State state,
                                           std::vector<TokenId>& doubtful);
  std::string_view text_of(const Thread& thread) const {
    return std::string_view(*text_).substr(thread.start);
  }

  const Parser& parser_;
  Novelty& novelty_;
  Viability& viability_;
  RepeatFinder repeats_;
  bool thorough_;
  std::string* text_ = nullptr;
};

}  // namespace mw
