#include "unique/novelty.h"

namespace mw {

bool Novelty::may_be_repeat(const Thread& thread, u32 new_string_offset) const {
  const Expect& expect = parser_[thread.expect];
  if (expect.item_offset > new_string_offset) return true;
  if (expect.kind != Expecting::kUnlistedKey) return false;
  const u64 forbidden = u64{parser_.object_of(thread.expect).keys.size()} +
                        parser_.frame(parser_.item_of(thread.expect)).unlisted_keys;
  return thread.cursor.is_closed() || !thread.lexeme->has_texts(thread.cursor, forbidden + 1);
}

void Novelty::note_new_string(Position& position, std::string_view text) const {
  for (const Thread& thread : position.threads) {
    if (!thread.lexeme || !thread.lexeme->is_quoted() ||
        parser_[thread.expect].item_offset <= position.new_string_offset)
      continue;
    std::string_view escape;
    if (strings().follow(text.substr(thread.start + 1), escape) == kNone)
      position.new_string_offset = thread.start;
  }
}

bool Novelty::is_new(std::string_view literal) const {
  Meter::spend(1 + literal.size() / 4);
  if (literal[0] != '"')
    return !is_delimiter(literal[0]) && !strings().holds(canonical_scalar(literal));
  std::string_view escape;
  const u32 node = strings().follow(literal.substr(1, literal.size() - 2), escape);
  return node == kNone || !strings()[node].ends_string;
}

// No string is ever forgotten, so a run of known literals can be skipped for good.
u32 Novelty::next_new_literal(ExpectId id, u32 at, u32 end) {
  if (parser_[id].kind != Expecting::kLiterals) return end;
  const SymbolId symbol = parser_[id].symbol;
  const u32 first = at;
  while (at < end) {
    const u32* const past = known_runs_.find(pack(symbol, at));
    if (!past && is_new(scanner_.literals(id)[at])) break;
    at = past ? *past : at + 1;
  }
  if (at > first) *known_runs_.insert(pack(symbol, first), at).first = at;
  return std::min(at, end);
}

}  // namespace mw
