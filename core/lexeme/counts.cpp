// Keeps counted repeats from multiplying a pattern's options and its reaches.
//
// In `(\w+ ?){1,500}` the text does not tell how many rounds have passed, so a derivative would
// hold an option for each number. Options that differ only in their counts are joined into ranges,
// or dropped if another has as much room in every count.
//
// Such a pattern still reaches a new state with each round. `bracket` gives two terms that many of
// those states share, with less room and with more. A token that both treat alike is settled.
// `move_far_limits` does the same for the length in `(?=.*\d).{8,2000}`.
#include <bit>

#include "lexeme/terms.h"

namespace mw {
namespace {

constexpr std::ptrdiff_t kMostCompared = 16;
// A lower bound up to this is kept as it is.
constexpr u32 kFewRounds = 4;
// Few tokens hold more rounds than the first, and hardly any more than the second.
constexpr u32 kUsualRounds = 16;
constexpr u32 kMostRounds = 128;

}  // namespace

std::pair<TermId, TermId> Terms::split(TermId id) const {
  const Term& term = terms_[id];
  return term.op == Op::kConcat ? std::pair{term.left, term.right} : std::pair{id, kEmpty};
}

// The union of two terms as one of the same outline, if there is one.
std::optional<TermId> Terms::join_counts(TermId a, TermId b) {
  bool a_covers = true, b_covers = true, ranges_touch = true;
  u32 differences = 0;
  std::vector<TermId> heads;
  for (TermId rest_a = a, rest_b = b; rest_a != rest_b;) {
    Meter::spend(2);
    TermId head_a, head_b;
    std::tie(head_a, rest_a) = split(rest_a);
    std::tie(head_b, rest_b) = split(rest_b);
    const Term x = terms_[head_a], y = terms_[head_b];
    if (head_a == head_b) {
      heads.push_back(head_a);
      continue;
    }
    if (x.op != Op::kRepeat || y.op != Op::kRepeat || x.left != y.left) return std::nullopt;
    const u32 least = std::min(x.min_count, y.min_count);
    const u32 most = std::max(x.max_count, y.max_count);
    a_covers &= x.min_count == least && x.max_count == most;
    b_covers &= y.min_count == least && y.max_count == most;
    ranges_touch &=
        std::max(x.min_count, y.min_count) <= u64{std::min(x.max_count, y.max_count)} + 1;
    if (++differences == 1 && rest_a == rest_b && ranges_touch && !a_covers && !b_covers) {
      TermId joined = concat(repeat(x.left, least, most), rest_a);
      for (; !heads.empty(); heads.pop_back()) joined = concat(heads.back(), joined);
      return joined;
    }
    if (!a_covers && !b_covers) return std::nullopt;
  }
  return a_covers ? a : b;
}

// Of the options in `key_`.
void Terms::join_counted_options() {
  std::vector<TermId> options;
  for (const u32 id : Words(key_).subspan(1)) options.push_back(TermId{id});
  std::ranges::sort(options, {}, [&](TermId id) {
    return std::tuple{terms_[id].outline, terms_[id].least, ~terms_[id].most, id};
  });
  std::vector<TermId> kept;
  for (TermId option : options) {
    const u32 outline = terms_[option].outline;
    const auto last = std::ssize(kept) - 1;
    for (auto at = last; at >= 0 && last - at < kMostCompared; --at) {
      if (terms_[kept[at]].outline != outline) break;
      if (const auto joined = join_counts(kept[at], option)) {
        option = *joined;
        kept.erase(kept.begin() + at);
      }
    }
    kept.push_back(option);
  }
  if (kept.size() < options.size()) flatten(Op::kUnion, kept, kNothing);
}

Terms::Bracket Terms::bracket(TermId id, Rounding rounding) {
  std::vector<TermId> lower, upper{id};
  if (terms_[id].op == Op::kUnion) {
    upper.clear();
    for (const u32 option : operands(id)) upper.push_back(TermId{option});
  }
  bool is_cut_short = false;
  for (TermId& option : upper) {
    std::vector<TermId> heads;
    TermId tail = option;
    for (; terms_[tail].counts; tail = split(tail).second) heads.push_back(split(tail).first);
    Meter::spend(4 * heads.size());
    TermId less = tail, more = tail;
    for (bool is_outermost = true; !heads.empty(); heads.pop_back()) {
      TermId head_less = heads.back(), head_more = heads.back();
      const Term head = terms_[heads.back()];
      if (head.op == Op::kRepeat && head.counts &&
          (head.counts_groups || rounding != Rounding::kGroupsOnly)) {
        const u32 cap = rounding == Rounding::kFine                      ? kMostRounds
                        : rounding == Rounding::kCoarse && !is_outermost ? 0
                                                                         : kUsualRounds;
        const u32 most = std::min(std::bit_floor(head.max_count), cap);
        u32 least = head.min_count;
        if (least <= kFewRounds) {
          head_less = repeat(head.left, least, std::max(least, most));
        } else {
          is_cut_short = true;
          least = std::min(std::bit_floor(least), kMostRounds);
          head_less = repeat(head.left, 0, std::max(most, least));
          less = kEmpty;
        }
        head_more = repeat(head.left, least, kUnbounded);
        is_outermost &= !head.counts_groups;
      }
      less = concat(head_less, less);
      more = concat(head_more, more);
    }
    lower.push_back(less);
    option = more;
  }
  return {any_of(lower), any_of(upper), is_cut_short};
}

TermId Terms::move_far_limits(TermId id, bool to_allow_more) {
  const Term term = terms_[id];
  if (!term.has_far_limit) return id;
  Meter::spend(4);
  std::vector<TermId> parts;
  switch (term.op) {
    case Op::kRepeat:
      return repeat(term.left, term.min_count, to_allow_more ? kUnbounded : kNearLimit);
    case Op::kComplement:
      return complement(move_far_limits(term.left, !to_allow_more));
    case Op::kAhead:
      return ahead(move_far_limits(term.left, to_allow_more));
    case Op::kConcat:
      for (; terms_[id].has_far_limit; id = split(id).second) parts.push_back(split(id).first);
      for (; !parts.empty(); parts.pop_back())
        id = concat(move_far_limits(parts.back(), to_allow_more), id);
      return id;
    default:
      for (const u32 operand : operands(id)) parts.push_back(TermId{operand});
      for (TermId& part : parts) part = move_far_limits(part, to_allow_more);
      return term.op == Op::kUnion ? any_of(parts) : all_of(parts);
  }
}

}  // namespace mw
