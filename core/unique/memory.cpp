#include "unique/memory.h"

namespace mw {

bool Memory::add_key(Seen& seen, std::size_t start, bool is_listed, Text& text) {
  if (!text.is_known) return guess(seen);
  const std::string_view key = text.bytes.substr(start);
  KnownStrings::Node* end = nullptr;
  const ValueId value = values_.intern(canonical_value(key, [&](std::string_view decoded) {
    if (text.learns) end = &strings_.add(decoded);
  }));
  if (end) end->key = value;
  return add(seen, value, start, is_listed, text);
}

bool Memory::add_item(Seen& seen, std::size_t& start, Text& text) {
  start = start_of_last_value(text.bytes);
  if (start == std::string_view::npos) return guess(seen);
  const std::string_view item = text.bytes.substr(start);
  const ValueId value = values_.intern(canonical_value(item, [&](std::string_view decoded) {
    if (text.learns) strings_.add(decoded);
  }));
  return add(seen, value, start, false, text);
}

ValueId Memory::foresee(std::string_view json) {
  return values_.intern(
      canonical_value(json, [&](std::string_view decoded) { strings_.add(decoded); }));
}

bool Memory::add(Seen& seen, ValueId value, std::size_t start, bool is_taken, Text& text) {
  text.remembered = true;
  const bool is_repeat = is_taken || has(seen, value);
  if (journal) journal->push_back({start, text.bytes.size(), value, is_repeat});
  if (is_repeat) return false;
  seen.values = values_.add(seen.values, value);
  seen.longest = std::max(seen.longest, static_cast<u32>(text.bytes.size() - start));
  return true;
}

bool Memory::guess(Seen& seen) {
  ++seen.guessed;
  return true;
}

}  // namespace mw
