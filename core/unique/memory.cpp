#include "unique/memory.h"

namespace mw {

bool Memory::add_key(Seen& seen, std::size_t start, Text& text) {
  if (start < text.known_from) return guess(seen, text);
  const std::string_view key = text.bytes.substr(start);
  KnownStrings::Node* end = nullptr;
  const ValueId value = values_.intern(canonical_value(key, [&](std::string_view decoded) {
    if (text.learns) end = &strings_.add(decoded);
  }));
  if (end) end->key = value;
  return add(seen, value, key.size(), text);
}

bool Memory::add_item(Seen& seen, std::size_t& start, Text& text) {
  start = start_of_last_value(text.bytes);
  if (start < text.known_from) start = std::string_view::npos;
  if (start == std::string_view::npos) return guess(seen, text);
  const std::string_view item = text.bytes.substr(start);
  const ValueId value = values_.intern(canonical_value(item, [&](std::string_view decoded) {
    if (text.learns) strings_.add(decoded);
  }));
  return add(seen, value, item.size(), text);
}

bool Memory::add(Seen& seen, ValueId value, std::size_t length, Text& text) {
  text.remembered = true;
  if (has(seen, value)) return false;
  seen.values = values_.add(seen.values, value);
  seen.longest = std::max(seen.longest, static_cast<u32>(length));
  return true;
}

bool Memory::guess(Seen& seen, Text& text) {
  text.guessed = true;
  ++seen.guessed;
  return true;
}

}  // namespace mw
