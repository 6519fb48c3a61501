// Upper bounds on the bytes that finish the text from a set or a thread. Always taking the cheapest
// way on achieves them. They are worked out only when a budget or a search asks.
#pragma once

#include "parser/scanner.h"

namespace mw {

class Prices {
 public:
  explicit Prices(Scanner& scanner)
      : scanner_(scanner), parser_(scanner.parser), grammar_(scanner.grammar()) {}

  Cost cost(SetId id);
  Cost cost(const Thread& thread);
  Cost cost(const Position& position);
  // From a terminal's start; and from its end or, for a key, from anywhere inside it.
  Cost cost_through(ExpectId id);
  Cost cost_after(ExpectId id) {
    return after_[id] != kImpossible ? after_[id] : find_cost_after(id);
  }
  // From the end of the item's rule.
  Cost cost_beyond(const Item& item) {
    price_calls(item.origin);
    return cost_of_return(item);
  }
  // Of an object.
  const Remainder& remainder(const Item& item);

 private:
  // By number, and kImpossible until it is set.
  class Table {
   public:
    Cost operator[](u32 at) const { return at < costs_.size() ? costs_[at] : kImpossible; }
    Cost set(u32 at, Cost cost) {
      if (at >= costs_.size()) costs_.resize(2 * std::size_t{at} + 64, kImpossible);
      return costs_[at] = cost;
    }

   private:
    std::vector<Cost> costs_;
  };

  Cost rest(const Item& item);
  Cost rest_with_repeat(const Item& item) const;
  Cost value_and_members(const Item& item);
  Cost members_after_case(const Item& item, MemberId member);
  Cost cost_of_return(const Item& item);
  Cost cost_from(const Item& item) { return plus(rest(item), cost_of_return(item)); }
  Cost find_cost_after(ExpectId id);
  void settle(std::span<const Call> calls);
  void price_calls(SetId id);

  Scanner& scanner_;
  Parser& parser_;
  const Grammar& grammar_;
  Table of_sets_;
  Table of_calls_;
  Table after_;
  std::vector<std::optional<Remainder>> remainders_;  // by frame
  FlatMap<u64, Cost> after_cases_;                    // by frame and case
  std::vector<SetId> unpriced_;
};

}  // namespace mw
