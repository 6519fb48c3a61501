// Tells the keys and items that are sure to be new from those that may still become repeats.
#pragma once

#include "parser/scanner.h"

namespace mw {

class Novelty {
 public:
  explicit Novelty(Scanner& scanner) : scanner_(scanner), parser_(scanner.parser) {}

  // Whether the thread may be bound to repeat a key or an item.
  bool may_be_repeat(const Thread& thread, u32 new_string_offset) const;
  // Notes a string under way that is unlike all known ones.
  void note_new_string(Position& position, std::string_view text) const;
  // The first literal in [at, end) that is a value unlike all known ones, or `end`.
  u32 next_new_literal(ExpectId id, u32 at, u32 end);

 private:
  const KnownStrings& strings() const { return parser_.memory().strings(); }
  bool is_new(std::string_view literal) const;

  Scanner& scanner_;
  const Parser& parser_;
  // From a symbol and a known literal, to a later literal that may not be known.
  FlatMap<u64, u32> known_runs_;
};

}  // namespace mw
