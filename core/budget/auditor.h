// Plans from a real position, with its text.
//
// A planner's ending takes the key or item under way to be new. The auditor runs the start of it
// through the scanner to see whether that is so. If not, it searches for a way to finish just that
// key or item, and takes the planner's ending from there.
#pragma once

#include "budget/planner.h"
#include "budget/token_search.h"

namespace mw {

class Auditor {
 public:
  Auditor(Scanner& scanner, Prices& prices, const Speller& speller, Completer& completer)
      : scanner_(scanner),
        speller_(speller),
        completer_(completer),
        token_search_(scanner, prices, speller) {}

  // All leave `text` as it was.
  //
  // Whether an ending that was planned for after the token is a valid one.
  bool holds(Position position, std::string& text, TokenId token, const Ending& ending);
  // The shortest that it finds, or the first that fits in `enough`.
  Plan plan(const Position& position, std::string& text, Planner& planner, TokenCount enough);
  // By search alone. It takes no more tokens than the position's cost in bytes.
  Plan plan_by_search(const Position& position, std::string& text);

 private:
  template <class Visit>
  void for_each_origin(const Position& position, Visit visit) {
    if (position.boundary != kNoSet) visit(Origin{{}, position.boundary});
    for (const Thread& thread : position.threads) visit(Origin{thread});
  }

  Scanner& scanner_;
  const Speller& speller_;
  Completer& completer_;
  TokenSearch token_search_;
  std::vector<Ended> ended_;
};

}  // namespace mw
