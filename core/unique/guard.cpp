#include "unique/guard.h"

namespace mw {

Ruling<RepeatGuard::State> RepeatGuard::on_string(const Visit& visit, Place& exits, State state,
                                                  bool in_item, std::vector<TokenId>& doubtful) {
  const Thread& thread = visit.thread;
  const bool follows_guessed_key = parser_[thread.expect].kind == Expecting::kUnlistedKey &&
                                   parser_.frame(parser_.item_of(thread.expect)).seen.guessed != 0;
  if (state.open_item_offset == kUnknownOffset || follows_guessed_key) {
    // What this string must differ from ended in the same token, and is not known.
    state.doubtful = true;
    return {thorough_ || !thread.cursor.is_endless(), state};
  }
  const Nodes repeats = repeats_.find(thread, text_of(thread), visit.place, in_item, doubtful);
  if (!repeats.empty()) exits = exits.without(repeats);
  return {false, state.open_item_offset != 0 ? state.made_new(size32(*text_)) : state};
}

std::optional<Ruling<RepeatGuard::State>> RepeatGuard::on_unquoted(const Visit& visit, State state,
                                                                   std::vector<TokenId>& doubtful) {
  const Thread& thread = visit.thread;
  if (!thread.lexeme->is_punctuation()) {
    repeats_.find_in_number(thread, text_of(thread), visit.place, text_->size(), doubtful);
    return {{false, state}};
  }
  // White space changes no value, so its tokens all lead on or none does.
  if (!visit.from_root || thorough_) return {{true, state}};
  const bool begun = thread.start < text_->size();
  if (!viability_.is_viable(thread, begun, state.new_string_offset, *text_)) return std::nullopt;
  return {{false, state}};
}

}  // namespace mw
