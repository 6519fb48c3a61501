// Each kind of id is a type of its own. An id can index an array, but no number and no other kind
// of id passes for it.
#pragma once

#include <span>
#include <type_traits>

#include "base/integers.h"

namespace mw {

enum TokenId : u32 { kNoToken = kNone };
enum NodeId : u32 { kNoNode = kNone };      // in the token trie
enum ClassId : u32 { kNoClass = kNone };    // of characters that a lexeme cannot tell apart
enum SymbolId : u32 { kNoSymbol = kNone };  // in a grammar

using Tokens = std::span<const TokenId>;
using Nodes = std::span<const NodeId>;
using Symbols = std::span<const SymbolId>;

template <class Id>
  requires std::is_enum_v<Id>
constexpr Id& operator++(Id& id) {
  return id = Id{id + 1};
}

}  // namespace mw
