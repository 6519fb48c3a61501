// Keeps each recipe for the next time that its position comes up. No row of bits is stored. A new
// one comes from the grammar's atlas if it can have one, and otherwise from a walk.
//
// Beside what the walk asks of them, the guard says what it adds to a position's key, or that the
// position has none. The sink does so for a thread, and has a `summary` that is kept with the
// recipe.
#pragma once

#include "atlas/climb.h"
#include "mask/walk.h"

namespace mw {

// For a walk that nobody listens to.
struct NoSink {
  struct Summary {};

  static u32 describe(const Thread&) { return 0; }
  void on_literals(const Visit&) {}
  void on_lexeme(const Visit&, const Reach&) {}
  void on_leg(const Item&, Cost) {}
  void on_scoped(const Visit&, names::Reader&) {}
  void on_skipped_space(SetId) {}

  Summary summary;
};

template <class Guard, class Sink>
class RecipeBook {
 public:
  // The recipe lasts until the next call.
  using Page = std::pair<Recipe, typename Sink::Summary>;

  RecipeBook(Scanner& scanner, Guard& guard, Sink sink = {})
      : scanner_(scanner), guard_(guard), sink_(sink), walk_(scanner, guard, sink_, ingredients_) {
    if (scanner.grammar().has_plain_rules()) climb_.emplace(scanner, sink_, ingredients_);
  }

  Page find(const Position& position, std::string& text) {
    if ((climb_ && climb_->moves_on()) || stored_words() > kMostStoredWords) {
      keys_ = {};
      stored_.clear();
    }
    if (!describe(position)) return open(walk(position, text));
    if (const u32 known = keys_.find(key_); known != kNone) return open(stored_[known]);
    stored_.push_back(walk(position, text));
    keys_.intern(key_);
    return open(stored_.back());
  }

 private:
  // All recipes are dropped when they hold more words than this.
  static constexpr std::size_t kMostStoredWords = 1 << 18;

  struct Stored {
    Ingredients::Sizes begin, end;
    typename Sink::Summary summary;
  };

  std::size_t stored_words() const {
    const auto [reaches, tokens, doubtful] = ingredients_.sizes();
    return 2 * std::size_t{reaches} + tokens + doubtful + keys_.words() + 8 * stored_.size();
  }

  // Puts into `key_` all that the mask depends on. False if it has no key.
  bool describe(const Position& position) {
    key_.assign({position.boundary});
    if (position.may_skip_space || !guard_.describe(position, key_)) return false;
    for (const Thread& thread : position.threads) {
      u64 state = pack(thread.literal.begin, thread.literal.end);
      u32 detail = thread.literal.depth;
      if (thread.lexeme) {
        // Most bounds are too far off for a token to feel, and then lead to the same reach.
        const Cursor& cursor = thread.cursor;
        const bool is_bounded =
            cursor.least > 0 || cursor.most != kUnbounded || cursor.state->as_loop;
        state = is_bounded
                    ? reinterpret_cast<std::uintptr_t>(&scanner_.reach(thread, {Trie::kRoot}))
                    : cursor.states();
        detail = is_bounded ? sink_.describe(thread) : kNone;
      }
      key_.insert(key_.end(),
                  {thread.expect, static_cast<u32>(state >> 32), static_cast<u32>(state), detail});
    }
    return true;
  }

  // Writes over whatever lies after the last stored recipe.
  Stored walk(const Position& position, std::string& text) {
    const Ingredients::Sizes begin = stored_.empty() ? Ingredients::Sizes{} : stored_.back().end;
    const auto start_afresh = [&] {
      ingredients_.truncate(begin);
      sink_.summary = {};
    };
    start_afresh();
    if (!climb_ || !climb_->run(position)) {
      start_afresh();
      walk_.run(position, text);
    }
    return {begin, ingredients_.sizes(), sink_.summary};
  }

  Page open(const Stored& stored) const {
    return {ingredients_.between(stored.begin, stored.end), stored.summary};
  }

  Scanner& scanner_;
  Guard& guard_;
  Sink sink_;
  Ingredients ingredients_;
  Walk<Guard, Sink> walk_;
  std::optional<Climb<Sink>> climb_;
  Interner keys_;
  std::vector<Stored> stored_;
  std::vector<u32> key_;
};

}  // namespace mw
