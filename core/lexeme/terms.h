// Regular expressions over classes of characters, in a normal form in which equal terms have equal
// ids. That keeps the number of distinct derivatives finite.
//
// Each term carries bounds on its texts' lengths. They are exact for a plain term, one without
// intersection, complement or look-around, so plain patterns need no search to know that a state is
// alive.
#pragma once

#include <optional>

#include "base/tables.h"

namespace mw {

enum TermId : u32 {};

enum class Op : u32 {
  kNothing,
  kEmpty,
  kSet,
  kConcat,
  kUnion,
  kRepeat,
  kIntersect,
  kComplement,
  kAhead,
  kBehind
};

struct Term {
  Op op;
  // Operands of a concatenation; the body of a repeat, complement or look-ahead; the index of a
  // look-behind. Sets, unions and intersections keep theirs in `operands`.
  TermId left{};
  TermId right{};
  u32 min_count = 0;
  u32 max_count = 0;

  u64 first = 0;  // bit (class % 64) is set for each class that a text may begin with
  u32 least = 0;
  u32 most = 0;
  u32 detour = 0;  // if plain: the most characters that any suffix needs, at its shortest
  u32 depth = 1;
  u32 outline = 0;        // the same for terms that differ only in the counts of their own repeats
  bool nullable = false;  // at the end of the text; not known if `looks_behind`
  bool plain = true;
  bool gapless = true;
  bool looks_ahead = false;  // past its own end
  bool looks_behind = false;
  // Whether it is, or has as an option or in a row, a repeat that is more than `?`, `*` or `+`; and
  // one whose body is more than a set.
  bool counts = false;
  bool counts_groups = false;
  // Whether it holds, outside any other repeat, one that owes little and may go on for very long.
  bool has_far_limit = false;
};

// Which counts a bracket rounds off. The earlier ones give terms that more states share.
enum class Rounding { kCoarse, kGroupsOnly, kFine };

class Terms {
 public:
  static constexpr TermId kNothing{0};
  static constexpr TermId kEmpty{1};

  // Twice the length of the longest usual tokens.
  static constexpr u32 kNearLimit = 256;

  explicit Terms(u32 class_count);

  // A reference or span lasts until the next term is made.
  const Term& operator[](TermId id) const { return terms_[id]; }
  Words operands(TermId id) const { return keys_[id].subspan(1); }
  TermId everything() const { return everything_; }
  std::size_t bytes() const {
    return terms_.size() * (sizeof(Term) + 48) + 2 * keys_.words() * sizeof(u32);
  }

  TermId set(Words sorted_classes);
  TermId concat(TermId head, TermId tail);
  TermId any_of(std::span<const TermId> options);
  TermId all_of(std::span<const TermId> operands);
  TermId repeat(TermId body, u32 min_count, u32 max_count);
  TermId complement(TermId operand);
  TermId ahead(TermId rest);
  TermId behind(u32 index);

  TermId either(TermId a, TermId b) { return any_of(std::array{a, b}); }
  TermId both(TermId a, TermId b) { return all_of(std::array{a, b}); }

  // Of a plain term. The texts that begin `lower` begin the term, and those begin `upper`. So it is
  // with whole texts too, unless `lower` is cut short.
  struct Bracket {
    TermId lower, upper;
    bool is_cut_short;
  };
  Bracket bracket(TermId id, Rounding rounding);
  // Of any term: the same with its far limits taken off, or brought near. The former has all of the
  // term's texts, and the latter no others.
  TermId move_far_limits(TermId id, bool to_allow_more);

 private:
  TermId link(TermId head, TermId tail);
  void flatten(Op op, std::span<const TermId> operands, TermId neutral);
  bool lengths_join(Words options) const;

  // In counts.cpp, as `bracket` is.
  std::pair<TermId, TermId> split(TermId id) const;
  std::optional<TermId> join_counts(TermId a, TermId b);
  void join_counted_options();

  template <class Describe>
  TermId make(Words key, Describe describe);

  Interner keys_;
  std::vector<Term> terms_;
  std::vector<u32> key_;
  TermId everything_{kNone};
};

}  // namespace mw
