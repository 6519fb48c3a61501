#include "budget/auditor.h"

namespace mw {
namespace {

// Has the values that end written down, while it lives.
class Watch {
 public:
  Watch(Memory& memory, std::vector<Ended>& ended) : memory_(memory) {
    ended.clear();
    memory.journal = &ended;
  }
  ~Watch() { memory_.journal = nullptr; }

 private:
  Memory& memory_;
};

}  // namespace

bool Auditor::holds(Position position, std::string& text, TokenId token, const Ending& ending) {
  const Rewind rewind(text);
  const Watch watch(scanner_.parser.memory(), ended_);
  if (!scanner_.advance_token(position, text, token, false)) return false;
  const std::size_t planned_from = text.size();
  // One byte more shows that a number has ended.
  const Cost last = plus(planned_from, ending.unsure_bytes.value_or(0));
  for (Plan rest = speller_.spell(ending.draft); text.size() <= last && rest.size() > 0;
       rest = rest.without_first()) {
    Meter::spend(8);
    if (!scanner_.advance_token(position, text, rest.front(), false)) return false;
  }
  return std::ranges::none_of(ended_, [&](const Ended& value) {
    const bool goes_on = !is_delimiter(text[value.end - 1]) &&
                         (value.end == text.size() || !is_delimiter(text[value.end]));
    const auto holds_it = [&](const Stock* stock) { return stock->holds(value.value); };
    return !goes_on && (value.is_repeat || (value.start < planned_from &&
                                            std::ranges::any_of(ending.stocks, holds_it)));
  });
}

Plan Auditor::plan(const Position& position, std::string& text, Planner& planner,
                   TokenCount enough) {
  Plan best;
  for_each_origin(position, [&](const Origin& origin) {
    if (best.size() <= enough) return;
    const Planned& blind =
        origin.set == kNoSet ? planner.from(origin.thread, enough) : planner.from(origin.set);
    const auto consider = [&](const Draft& draft) {
      if (Plan found = speller_.spell(draft, position.may_skip_space); found.size() < best.size())
        best = std::move(found);
    };
    if (!blind.ending.needs_audit()) return consider(blind.ending.draft);
    const auto consider_after = [&](const Completion& item) {
      if (item.draft) consider(speller_.join(item.draft, planner.from(item.reached).ending.draft));
    };
    consider_after(completer_.complete(origin, text, Completer::Until::kNoItemIsOpen));
    // That search adds a member to an item before it changes a literal, which may be shorter.
    if (best.size() > enough) consider_after(completer_.complete_with_other_literals(origin, text));
  });
  return best || !speller_.may_get_stuck(scanner_.grammar()) ? best
                                                             : plan_by_search(position, text);
}

Plan Auditor::plan_by_search(const Position& position, std::string& text) {
  Plan best;
  for_each_origin(position, [&](const Origin& origin) {
    const Draft draft = completer_.complete(origin, text, Completer::Until::kEnd).draft;
    if (Plan found = speller_.spell(draft, position.may_skip_space); found.size() < best.size())
      best = std::move(found);
  });
  if (best || !speller_.may_get_stuck(scanner_.grammar())) return best;
  const auto tokens = token_search_.finish(position, text);
  return tokens ? Plan(*tokens) : Plan();
}

}  // namespace mw
