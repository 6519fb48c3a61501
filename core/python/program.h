// Turns the typed nodes of `ir/nodes.py` into the flat records that a `Grammar` is made from.
//
// Chains, choices and arrays all become rules. Whatever names a capture is given the capture's
// symbol instead, so no parser ever enters one. Its own record is a rule, for `is_productive`.
#pragma once

#include "grammar/grammar.h"
#include "python/arguments.h"

namespace mw {

// The records point into the Python objects, which must outlive them.
class ProgramReader {
 public:
  explicit ProgramReader(nb::handle nodes);

  std::vector<Record> records;

 private:
  Kind read(nb::handle node);
  void read_lexeme_use(const Items& fields);
  void read_tokens(const Items& fields);
  void read_plain_rule(nb::handle parts, bool is_chain);
  void read_capture(const Items& fields);
  void read_rule(const Items& fields, nb::handle distinct, bool repeats);
  void read_object(const Items& fields);
  void read_conditions(nb::handle gates);

  void add_flattened(nb::handle value, u32 depth);
  void add_symbol(nb::handle symbol);
  void add_number(nb::handle number);
  void add_counted_numbers(nb::handle numbers);
  void add_texts(nb::handle texts);

  std::vector<u32> symbols_;
  std::vector<u32> numbers_;
  std::vector<std::string_view> texts_;
  // For each node read so far, the symbol that stands for it.
  std::vector<u32> stand_ins_;
};

}  // namespace mw
