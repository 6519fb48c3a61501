// What a grammar can make of the byte at which a lexeme fails, and so where it matters that the
// lexeme could have ended earlier.
//
// A name fails at the `é` of `café`, and could have ended after `c`, `ca` or `caf`. That is of use
// only if some terminal can begin among those letters and take the `é`. Mostly none can, which
// spares the walk thousands of tokens and the parser hundreds of exits.
#pragma once

#include "base/tables.h"
#include "vocabulary/byte_groups.h"

namespace mw {

inline constexpr Groups kWordGroups = [] {
  Groups groups = Groups::of_byte('_');
  groups |= Groups::of_range('a', 'z');
  groups |= Groups::of_range('A', 'Z');
  return groups |= Groups::of_range('0', '9');
}();

struct Sequel {
  // The groups of lead bytes all have numbers that fit in half a word.
  u64 key() const {
    return pack(2 * is_nothing + is_after_any_run, static_cast<u32>(leads.words[0]));
  }
  Groups unwanted_leads() const { return kGroupsBeyondAscii & ~leads; }
  Groups run() const { return is_after_any_run ? ~kGroupsBeyondAscii : kWordGroups; }

  // The only characters beyond ASCII that a terminal may take after a run of word characters.
  Groups leads = kGroupsBeyondAscii;
  bool is_after_any_run = false;  // of the lexeme's own characters
  bool is_nothing = false;        // the text ends with the lexeme
};

}  // namespace mw
