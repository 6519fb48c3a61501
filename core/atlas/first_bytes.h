// The bytes that each symbol's texts can begin with. A rule's are found when they are first asked
// for, so a large grammar pays only for the part that a text uses.
#pragma once

#include "grammar/grammar.h"

namespace mw {

class FirstBytes {
 public:
  explicit FirstBytes(const Grammar& grammar)
      : grammar_(grammar), sketches_(grammar.symbol_count(), kUnknown) {}

  ByteSketch operator()(SymbolId symbol) {
    if (sketches_[symbol] == kUnknown) find(symbol);
    return sketches_[symbol];
  }

 private:
  // To allow too much is harmless, so a symbol with just this sketch gets the full one.
  static constexpr ByteSketch kUnknown = ~ByteSketch{1};

  void find(SymbolId symbol);

  const Grammar& grammar_;
  std::vector<ByteSketch> sketches_;
};

}  // namespace mw
