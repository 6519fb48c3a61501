#include "budget/completer.h"

namespace mw {

Completion Completer::complete(const Origin& origin, std::string& text, Until until) {
  return run(origin, text, until, false);
}

Completion Completer::complete_with_other_literals(const Origin& origin, std::string& text) {
  constexpr u32 kMostChanges = 64;
  return run(origin, text, Until::kNoItemIsOpen, false, kMostChanges);
}

Completion Completer::complete(SetId set) {
  std::string text;
  return run({{}, set}, text, Until::kEnd, true);
}

Completion Completer::run(const Origin& origin, std::string& text, Until until, bool learns,
                          std::optional<u32> literal_changes) {
  const Rewind rewind(text);
  const std::size_t start = text.size();
  goal_.until = until;
  goal_.learns = learns;
  goal_.literal_changes = literal_changes;
  goal_.whole_tokens.clear();
  goal_.has_compared_values = false;
  if (!search_.run(origin, true, text, start + most_bytes_)) return {};

  Draft draft = Draft::empty();
  std::string_view rest = text;
  for (auto whole = goal_.whole_tokens.rbegin(); whole != goal_.whole_tokens.rend(); ++whole) {
    const auto [offset, token] = *whole;
    draft = speller_.join(speller_.whole_token(token), speller_.draft(rest.substr(offset)), draft);
    rest = rest.substr(0, offset);
  }
  return {speller_.join(speller_.draft(rest.substr(start)), draft), goal_.reached,
          goal_.has_compared_values};
}

}  // namespace mw
