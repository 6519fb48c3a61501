// No key comes twice in an object, and no item in a distinct array. That is not context-free, so
// the parser keeps a `Seen` in the frame of each, and asks here whenever a key or an item ends.
//
// Those two steps are the only ones that depend on the text itself. Masks take them without the
// text, guessing that the value is new, and check the few tokens for which that guess may be wrong
// (see unique/guard.h).
#pragma once

#include "unique/known_strings.h"

namespace mw {

// An item that was refused because its array has it already, if it holds no such array itself.
struct Repeat {
  std::size_t start = SIZE_MAX;  // in the text
  u32 among = 0;                 // items, itself included
};

// The output so far, for the steps that need it.
struct Text {
  std::string_view bytes;
  bool learns = false;      // whether the strings of remembered values become known
  bool is_known = true;     // if not, every value is guessed to be new
  bool remembered = false;  // set when a value is remembered
  Repeat repeat{};

  static Text unknown() { return {{}, false, false}; }
};

// The keys or items that one object or array has had.
struct Seen {
  ValueSetId values = kNoValues;
  u32 guessed = 0;  // how many more there are, whose text is not known
  u32 longest = 0;  // in bytes
};

// An item that must differ from earlier ones has an item offset: where in the text the item before
// it ended. It is 0 where nothing can be a repeat, and this if that item was guessed.
inline constexpr u32 kUnknownOffset = kNone;

// What a parser's set lies within, as far as repeats go.
struct Exposure {
  // Takes in one of the set's items, which was called from a set with the `outer` exposure.
  void add(const Exposure& outer, bool is_distinct_array, bool has_guessed_values) {
    const int arrays = std::min(outer.distinct_arrays + is_distinct_array, 255);
    distinct_arrays = std::max(distinct_arrays, static_cast<u8>(arrays));
    in_item |= outer.in_item || outer.calls_item;
    has_guesses |= outer.has_guesses || has_guessed_values;
  }
  bool in_distinct_array() const { return distinct_arrays > 0; }

  u32 item_offset = 0;
  u8 distinct_arrays = 0;   // how many enclose it; 255 stands for any more
  bool in_item = false;     // an item of one of them has begun
  bool calls_item = false;  // or may begin here
  bool has_guesses = false;

  bool operator==(const Exposure&) const = default;
};

// A key or an item that has ended.
struct Ended {
  std::size_t start, end;  // in the text
  ValueId value;
  bool is_repeat;
};

class Memory {
 public:
  // Both add the value that ends the text, and give false if it is there already.
  bool add_key(Seen& seen, std::size_t start, bool is_listed, Text& text);
  // `start` becomes where the item begins, or npos if it is guessed.
  bool add_item(Seen& seen, std::size_t& start, Text& text);

  // The id of a value that may come later. Its strings become known.
  ValueId foresee(std::string_view json);

  const Values& values() const { return values_; }
  bool has(const Seen& seen, ValueId value) const { return values_.contains(seen.values, value); }
  const KnownStrings& strings() const { return strings_; }
  std::size_t bytes() const { return values_.bytes() + strings_.bytes(); }

  // While this is set, it gets each value that ends.
  std::vector<Ended>* journal = nullptr;

 private:
  bool add(Seen& seen, ValueId value, std::size_t start, bool is_taken, Text& text);
  static bool guess(Seen& seen);

  Values values_;
  KnownStrings strings_;
};

}  // namespace mw
