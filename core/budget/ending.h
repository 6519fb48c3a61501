// A way to finish, planned without seeing the text so far.
//
// It takes the key or item under way to be new, and unlike those that it plans after it. Whether
// that holds is for the auditor (budget/auditor.h) to say, and the ending tells it where to look.
#pragma once

#include "budget/stock.h"

namespace mw {

struct Ending {
  bool needs_audit() const { return unsure_bytes || !stocks.empty(); }

  Draft draft;
  // Any repeat lies within so many bytes of the start.
  std::optional<Cost> unsure_bytes{};
  // It takes values from these that an unseen one may have used up.
  std::vector<const Stock*> stocks{};
};

inline Ending join(const Speller& speller, const Ending& first, const Ending& second) {
  Ending whole{speller.join(first.draft, second.draft), first.unsure_bytes, first.stocks};
  if (second.unsure_bytes) whole.unsure_bytes = plus(first.draft.bytes, *second.unsure_bytes);
  for (const Stock* stock : second.stocks) {
    if (std::ranges::find(whole.stocks, stock) == whole.stocks.end()) whole.stocks.push_back(stock);
  }
  return whole;
}

}  // namespace mw
