// What a budget learns by listening to a mask walk (mask/walk.h).
#pragma once

#include "mask/recipe.h"
#include "search/prices.h"

namespace mw {

// Finds the most that it can cost to finish after any token of a recipe.
struct DearestToken {
  using Summary = Cost;

  static u32 describe(const Thread& thread) { return thread.lexeme->chars_left(thread.cursor); }
  void on_literals(const Visit& at) { note(prices.cost(at.thread)); }
  void on_lexeme(const Visit& at, const Reach& reach) {
    const Thread& thread = at.thread;
    note(plus(thread.lexeme->bytes_left(thread.cursor, reach), prices.cost_after(thread.expect)));
  }
  void on_leg(const Item& item, Cost within) { note(plus(within, prices.cost_beyond(item))); }
  void on_scoped(const Visit& at, names::Reader& reader) {
    note(plus(reader.dearest(), prices.cost_after(at.thread.expect)));
  }
  void on_skipped_space(SetId set) { note(prices.cost(set)); }
  void note(Cost cost) { summary = std::max(summary, cost); }

  Prices& prices;
  Summary summary = 0;
};

// The tokens that take `thread` from `place` to their own end.
struct Part {
  Thread thread;
  Place place;
  const Reach* reach;  // null for literals
  bool from_root;
};

struct PartList {
  void on_literals(const Visit& at) {
    parts.push_back({at.thread, at.place, nullptr, at.from_root});
  }
  void on_lexeme(const Visit& at, const Reach& reach) {
    parts.push_back({at.thread, at.place, &reach, at.from_root});
  }
  void on_scoped(const Visit& at, names::Reader&) { on_literals(at); }
  void on_skipped_space(SetId) {}

  std::vector<Part> parts;
};

}  // namespace mw
