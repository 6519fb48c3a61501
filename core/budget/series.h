// Texts of which any few may stand in a row, with the same separator between: an object's members,
// or an array's items.
//
// Each is spelled once, together with the separator and the punctuation that all begin with, as in
// `name":0,"`. Tokenizers break there anyway, so the tokens of a row are a sum over its entries.
#pragma once

#include "budget/speller.h"

namespace mw {

class Series {
 public:
  // Every entry must begin with `opening`.
  Series(const Speller& speller, Draft separator, std::string opening, std::size_t size);

  std::size_t size() const { return entries_.size(); }
  bool has(u32 number) const { return entries_[number].has_value(); }
  // Once for each number.
  void set(u32 number, Draft entry);
  // The tokens that an entry adds to a row.
  TokenCount weight(u32 number) const { return (*units_)[number].size(); }
  TokenCount weigh(const Draft& entry) const { return unit(entry).size(); }

  // The chosen entries, in order.
  Draft row(Bits chosen) const;

 private:
  Draft without_opening(Draft entry) const;
  Plan unit(const Draft& entry) const;

  const Speller& speller_;
  Draft separator_;
  std::string opening_;
  Draft joint_;
  std::vector<std::optional<Draft>> entries_;
  std::shared_ptr<std::vector<Plan>> units_;
};

}  // namespace mw
