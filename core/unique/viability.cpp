#include "unique/viability.h"

namespace mw {

bool Viability::is_viable(const Position& position, std::string& text) {
  const u32 offset = position.new_string_offset;
  if (std::ranges::any_of(position.threads, [&](const Thread& thread) {
        return !goal_.novelty.may_be_repeat(thread, offset);
      }))
    return true;
  if (position.boundary != kNoSet) {
    bool is_safe = parser_[position.boundary].accepting;
    parser_.for_each_expect(position.boundary, [&](ExpectId id) {
      is_safe |= parser_[id].item_offset <= offset && parser_[id].kind != Expecting::kUnlistedKey;
    });
    if (is_safe || escapes({{}, position.boundary}, true, offset, text)) return true;
  }
  return std::ranges::any_of(position.threads, [&](const Thread& thread) {
    return escapes({thread}, true, offset, text);
  });
}

bool Viability::is_viable(const Thread& thread, bool begun, u32 new_string_offset,
                          std::string& text) {
  return escapes({thread}, begun, new_string_offset, text);
}

bool Viability::escapes(const Origin& origin, bool begun, u32 new_string_offset,
                        std::string& text) {
  const Rewind rewind(text);
  goal_.new_string_offset = new_string_offset;
  return search_.run(origin, begun, text, SIZE_MAX);
}

}  // namespace mw
