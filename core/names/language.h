// A `Scoped` node, checked and indexed for one alphabet. It never changes afterwards.
// `ir/scoped.py` says what each part and each operation means.
#pragma once

#include <bitset>
#include <deque>

#include "grammar/literals.h"
#include "names/scoped.h"

namespace mw::names {

enum Name : u32 { kNoName = kNone };

enum class Op : u32 {
  // Those that read a word.
  kWords,
  kPattern,
  kValue,
  kPlace,
  // Those that read a name.
  kQualify,
  kUse,
  kUseExport,
  kExportAs,
  kLoad,
  kBind,
  kMerge,
  kDeclare,
  kHeading,
  kOweLabel,
  kBindLabel,
  // Those of the runner.
  kCall,
  kReturn,
  kSet,
  kTest,
  kRoom,
  kSpend,
  kHint,
  kCut,
  // Those of the ledger.
  kOpen,
  kClose,
  kAdopt,
  kDefine,
  kBegin,
  kSeal,
  kBindOwn,
  kMergeAll,
  kSettle,
  kExport,
  kExportAll,
  kForget,
  kHasValues,
  kLabelsBound,
  kEnd
};

enum class Hint : u32 { kField, kColumn, kSource, kAlias, kEnd };

struct Move {
  bool reads() const { return op < Op::kCall; }
  bool needs_ledger() const {
    return (op >= Op::kValue && reads()) || (op >= Op::kOpen && op != Op::kForget);
  }
  bool reads_name() const { return op >= Op::kQualify && reads(); }

  u32 source;
  Op op;
  u32 first, second;
  u32 target;
};

// The bytes that may not follow a word directly.
struct Bar {
  std::bitset<256> bytes;
  ByteSketch others = 0;
};

// A lexeme, of words or of names in one style.
struct Pattern {
  bool is_quoted() const { return closing != 0; }
  // Its lexeme then stops before the closing byte. Otherwise that byte is doubled within a name.
  bool is_bracketed() const { return opening != closing; }

  LexemeCode code;
  u32 least, most;
  u32 bar = 0;
  u8 opening = 0, closing = 0;
  u8 first_byte = 0;  // stands for all that it can begin with, as far as bars go
  ByteSketch first_bytes = 0;
  std::string example;  // empty if it matches nothing
};

// Fixed texts, each with what it stands for.
struct WordList {
  struct Entry {
    u32 bar;
    Name name = kNoName;
    u32 style = 0;
  };

  WordList(std::span<const std::string> texts, std::vector<Entry> entries, bool ignores_case,
           const Alphabet& alphabet);
  const Entry& entry(u32 at) const { return entries[literals.index(at)]; }
  bool step(LiteralCursor& cursor, u8 byte) const;
  // The first text that was given, or the empty one, and its bar.
  std::pair<std::string_view, u32> example() const {
    if (first == kNone) return {};
    return {literals[first], entry(first).bar};
  }

  Literals literals;
  std::vector<Entry> entries;
  bool ignores_case;
  u32 first = kNone;  // where the first text that was given stands
  ByteSketch first_bytes = 0;
};

struct NameInfo {
  std::string text;     // in lower case
  std::string spelled;  // in the first style that can; empty if none can
  bool is_bare = false;
  bool is_implicit = false;
  bool is_odd = false;  // no style's lexeme matches it
  bool is_blurred = false;
  bool is_reserved = false;
  bool is_unexported = false;
  bool is_singled_out = false;  // some move treats it unlike the others
};

struct Field {
  Name name;  // kNoName if it has none
  u32 marks = 0;
  u32 values = 0;  // one more than the number of its list
};

struct Record {
  const Field* find(Name name) const {
    const auto found = std::ranges::find(fields, name, &Field::name);
    return found == fields.end() ? nullptr : &*found;
  }
  std::span<const Field> shown() const { return std::span(fields).first(width); }

  Name name = kNoName;
  std::vector<Field> fields;
  u32 width = 0;  // the fields after so many are hidden
  u32 weight = 1;
  bool has_anonymous = false;
};

struct Language {
  Language(Words numbers, std::span<const std::string_view> texts, const Alphabet& alphabet,
           const Limits& limits);

  std::span<const Move> moves_from(u32 state) const {
    return {moves.data() + first_moves[state], moves.data() + first_moves[state + 1]};
  }
  // Blanks come after the patterns of moves, then the styles, and last the implicit names.
  const Pattern& style(u32 number) const { return patterns[first_style + number]; }
  u32 style_count() const { return size32(patterns) - 1 - first_style; }

  // What the finisher writes for a move that reads words or a pattern, and its bar.
  std::pair<std::string_view, u32> example(const Move& move) const {
    if (move.op == Op::kWords) return word_lists[move.first].example();
    return {patterns[move.first].example, patterns[move.first].bar};
  }

  u32 no_bar() const { return size32(bars) - 1; }

  struct Known {
    NameInfo info;
    u32 record = kNone;          // of that name
    std::vector<u32> holders{};  // the records with a field of that name
    u32 owed_values = 0;
    bool is_hidden = false;  // in some record
  };

  std::vector<Move> moves;
  std::vector<u32> first_moves;
  std::vector<Bar> bars;  // the last bars nothing
  std::vector<WordList> word_lists, value_lists;
  std::vector<Pattern> patterns;
  u32 first_blank, first_style;
  std::vector<Record> records;
  u32 most_fields, most_weight;

  std::deque<Known> known;  // by name
  std::unordered_map<std::string_view, Name> names;
  std::vector<Name> odd_names;
  std::vector<Name> stock;  // short ones, for the finisher to make up
  std::optional<WordList> known_spellings;
  CacheSlot spare_reader;
};

inline u8 lower(u8 byte) { return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte; }

inline std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& byte : lowered) byte = static_cast<char>(lower(static_cast<u8>(byte)));
  return lowered;
}

}  // namespace mw::names
