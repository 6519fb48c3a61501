#include "budget/completer.h"

namespace mw {
namespace {

// A known plan is joined only this far on, so that tokens nearby are chosen freely.
constexpr std::size_t kBytesBeforeJoining = 48;

}  // namespace

bool Completer::Goal::arrive(const Origin& at, std::size_t offset) {
  if (at.set == kNoSet) return false;
  sets.emplace_back(static_cast<u32>(offset), at.set);
  return parser[at.set].accepting ||
         (offset >= sets[0].first + kBytesBeforeJoining && known.find(at.set));
}

void Completer::Goal::back_to(Mark mark) {
  known_from = mark.known_from;
  whole_tokens.resize(mark.token_count);
  sets.resize(mark.set_count);
}

Text Completer::Goal::text_to_scan(std::string_view text) {
  if (known_from != kAfterFirstLexeme) return {text, known_from, learns};
  known_from = text.size();
  return {text, text.size() + 1, learns};
}

std::optional<Completion> Completer::finish(const Origin& origin, std::string& text,
                                            std::size_t max_bytes) {
  return complete(origin, text, max_bytes, 0, false);
}

std::optional<Completion> Completer::finish_without_text(Origin origin, std::size_t max_bytes) {
  const Parser& parser = goal_.parser;
  const bool in_lexeme = origin.set == kNoSet;
  const bool has_guesses =
      parser[in_lexeme ? parser[origin.thread.expect].set : origin.set].exposure.has_guesses;
  origin.thread.start = 0;
  std::string text;
  std::optional<Completion> completion =
      complete(origin, text, max_bytes, in_lexeme ? Goal::kAfterFirstLexeme : 0, true);
  if (completion) completion->depends_on_text = goal_.remembered && (goal_.guessed || has_guesses);
  return completion;
}

std::optional<Completion> Completer::complete(const Origin& origin, std::string& text,
                                              std::size_t max_bytes, std::size_t known_from,
                                              bool learns) {
  const Rewind rewind(text);
  const u32 size = size32(text);
  goal_.back_to({known_from, 0, 0});
  goal_.learns = learns;
  goal_.guessed = goal_.remembered = false;
  if (!search_.run(origin, true, text, size + max_bytes)) return std::nullopt;
  const SetId last = goal_.sets.back().second;
  Completion completion{text.substr(size), goal_.whole_tokens, goal_.sets,
                        goal_.parser[last].accepting ? kNoSet : last};
  for (auto& [offset, set] : completion.sets) offset -= size;
  for (auto& [offset, token] : completion.whole_tokens) offset -= size;
  return completion;
}

}  // namespace mw
