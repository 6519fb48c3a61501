#include "lexeme/terms.h"

#include <bit>
#include <numeric>

namespace mw {
namespace {

constexpr u32 kDeepestTerm = 1500;
// Longer than any text, and not to be mistaken for "no bound" or "unknown".
constexpr u32 kVeryLong = kUnbounded - 2;

u32 word(Op op) { return static_cast<u32>(op); }
u32 clamp(u64 length) { return static_cast<u32>(std::min<u64>(length, kVeryLong)); }
u32 add_most(u32 a, u32 b) {
  return a == kUnbounded || b == kUnbounded ? kUnbounded : clamp(u64{a} + b);
}

void inherit(Term& term, const Term& part) {
  term.plain &= part.plain;
  term.gapless &= part.gapless;
  term.looks_ahead |= part.looks_ahead;
  term.looks_behind |= part.looks_behind;
  term.has_far_limit |= part.has_far_limit;
  term.depth = std::max(term.depth, part.depth + 1);
}

void inherit_counts(Term& term, const Term& part) {
  term.counts |= part.counts;
  term.counts_groups |= part.counts_groups;
}

}  // namespace

template <class Describe>
TermId Terms::make(Words key, Describe describe) {
  Meter::spend(1 + key.size() / 2);
  if (const u32 known = keys_.find(key); known != kNone) return TermId{known};
  Term term{static_cast<Op>(key[0])};
  describe(term);
  if (term.depth > kDeepestTerm) throw LimitExceeded("nesting", "a pattern is nested too deeply");
  term.gapless &= term.plain;
  if (term.outline == 0) term.outline = size32(terms_);
  Meter::spend_states(1 + key.size() / 32);
  terms_.push_back(term);
  return TermId{keys_.intern(key).first};
}

Terms::Terms(u32 class_count) {
  terms_.reserve(32);
  make(std::array{word(Op::kNothing)}, [](Term& term) { term.least = kUnbounded; });
  make(std::array{word(Op::kEmpty)}, [](Term& term) { term.nullable = true; });
  std::vector<u32> classes(class_count);
  std::iota(classes.begin(), classes.end(), 0);
  everything_ = repeat(set(classes), 0, kUnbounded);
}

TermId Terms::set(Words sorted_classes) {
  if (sorted_classes.empty()) return kNothing;
  key_.assign({word(Op::kSet)});
  key_.insert(key_.end(), sorted_classes.begin(), sorted_classes.end());
  return make(key_, [&](Term& term) {
    term.least = term.most = term.detour = 1;
    for (const u32 id : sorted_classes) term.first |= u64{1} << id % 64;
  });
}

TermId Terms::concat(TermId head, TermId tail) {
  if (head == kNothing || tail == kNothing) return kNothing;
  if (tail == kEmpty) return head;
  if (terms_[head].op != Op::kConcat) return link(head, tail);
  std::vector<TermId> chain;
  for (; terms_[head].op == Op::kConcat; head = terms_[head].right)
    chain.push_back(terms_[head].left);
  for (tail = link(head, tail); !chain.empty(); chain.pop_back()) tail = link(chain.back(), tail);
  return tail;
}

// `head` is no concatenation.
TermId Terms::link(TermId head, TermId tail) {
  if (head == kNothing || tail == kNothing) return kNothing;
  if (head == kEmpty) return tail;
  if (tail == kEmpty) return head;
  const Term a = terms_[head];
  const Term b = terms_[tail];
  if (tail == everything_ && a.plain && a.nullable) return tail;
  if (a.op == Op::kAhead) {
    const bool chained = b.op == Op::kConcat;
    const Term next = terms_[chained ? b.left : tail];
    if (next.op == Op::kAhead)
      return link(ahead(both(a.left, next.left)), chained ? b.right : kEmpty);
  }
  return make(std::array<u32, 3>{word(Op::kConcat), head, tail}, [&](Term& term) {
    inherit(term, a);
    inherit(term, b);
    term.depth = std::max(a.depth + 1, b.depth);  // tails are followed in a loop
    term.left = head;
    term.right = tail;
    term.outline = static_cast<u32>(mix(mix(0, a.outline), b.outline));
    inherit_counts(term, a);
    inherit_counts(term, b);
    term.first = a.first | (a.least == 0 ? b.first : 0);
    term.least = clamp(u64{a.least} + b.least);
    term.most = add_most(a.most, b.most);
    term.detour = clamp(u64{a.detour} + b.detour);
    term.nullable = a.nullable && b.nullable;
  });
}

void Terms::flatten(Op op, std::span<const TermId> operands, TermId neutral) {
  key_.assign({word(op)});
  for (const TermId operand : operands) {
    if (terms_[operand].op == op) {
      const Words inner = this->operands(operand);
      key_.insert(key_.end(), inner.begin(), inner.end());
    } else if (operand != neutral) {
      key_.push_back(operand);
    }
  }
  Meter::spend(key_.size() * std::bit_width(key_.size()) / 4);
  std::sort(key_.begin() + 1, key_.end());
  key_.erase(std::unique(key_.begin() + 1, key_.end()), key_.end());
}

bool Terms::lengths_join(Words options) const {
  std::vector<std::pair<u32, u32>> ranges;
  for (const u32 option : options) ranges.emplace_back(terms_[option].least, terms_[option].most);
  std::ranges::sort(ranges);
  u64 reached = ranges[0].second;
  for (const auto& [least, most] : ranges) {
    if (least > reached + 1) return false;
    reached = std::max<u64>(reached, most);
  }
  return true;
}

TermId Terms::any_of(std::span<const TermId> options) {
  if (options.size() == 1) return options[0];
  if (std::ranges::find(options, everything_) != options.end()) return everything_;
  flatten(Op::kUnion, options, kNothing);
  if (key_.size() > 2 &&
      std::any_of(key_.begin() + 1, key_.end(), [&](u32 id) { return terms_[id].counts; }))
    join_counted_options();
  if (key_.size() <= 2) return key_.size() == 1 ? kNothing : TermId{key_[1]};
  return make(key_, [&](Term& term) {
    term.least = kUnbounded;
    for (const u32 id : Words(key_).subspan(1)) {
      const Term& option = terms_[id];
      inherit(term, option);
      inherit_counts(term, option);
      term.first |= option.first;
      term.least = std::min(term.least, option.least);
      term.most = std::max(term.most, option.most);
      term.detour = std::max(term.detour, option.detour);
      term.nullable |= option.nullable;
    }
    term.gapless = term.gapless && lengths_join(Words(key_).subspan(1));
  });
}

TermId Terms::all_of(std::span<const TermId> operands) {
  flatten(Op::kIntersect, operands, everything_);
  if (key_.size() == 1) return everything_;
  // A lone operand keeps its wrapper if that is what stops its look-ahead.
  if (key_.size() == 2 && !terms_[key_[1]].looks_ahead) return TermId{key_[1]};
  Term whole{Op::kIntersect};
  whole.first = ~u64{0};
  whole.most = kUnbounded;
  whole.nullable = true;
  for (const u32 id : Words(key_).subspan(1)) {
    const Term& operand = terms_[id];
    if (operand.op == Op::kComplement &&
        std::binary_search(key_.begin() + 1, key_.end(), operand.left))
      return kNothing;
    inherit(whole, operand);
    whole.first &= operand.first;
    whole.least = std::max(whole.least, operand.least);
    whole.most = std::min(whole.most, operand.most);

    whole.nullable &= operand.nullable;
  }
  if (whole.least > whole.most) return kNothing;
  whole.plain = whole.looks_ahead = false;
  return make(key_, [&](Term& term) { term = whole; });
}

TermId Terms::repeat(TermId body, u32 min_count, u32 max_count) {
  if (min_count > max_count) return kNothing;
  if (max_count == 0 || body == kEmpty) return kEmpty;
  if (body == kNothing) return min_count == 0 ? kEmpty : kNothing;
  const Term part = terms_[body];
  if (part.plain && part.nullable) min_count = 0;
  if (min_count == 1 && max_count == 1) return body;
  const auto scale = [](u32 count, u32 most) {
    return most == 0                                   ? 0
           : count == kUnbounded || most == kUnbounded ? kUnbounded
                                                       : clamp(u64{count} * most);
  };
  // Whether m rounds of one range, then m + 1, and so on leave no length out.
  const auto rounds_join = [&](u32 least, u32 most) {
    return min_count == max_count || (u64{min_count} + 1) * least <= u64{min_count} * most + 1;
  };
  if (part.op == Op::kRepeat && rounds_join(part.min_count, part.max_count)) {
    return repeat(part.left, clamp(u64{min_count} * part.min_count),
                  scale(max_count, part.max_count));
  }
  return make(std::array<u32, 4>{word(Op::kRepeat), body, min_count, max_count}, [&](Term& term) {
    inherit(term, part);
    term.left = body;
    term.min_count = min_count;
    term.max_count = max_count;
    term.outline = static_cast<u32>(mix(1, body));
    term.counts = min_count > 1 || (max_count > 1 && max_count != kUnbounded);
    term.has_far_limit = min_count <= 1 && max_count > kNearLimit && max_count != kUnbounded;
    term.counts_groups = term.counts && part.op != Op::kSet;
    term.first = part.first;
    term.least = clamp(u64{min_count} * part.least);
    term.most = scale(max_count, part.most);
    term.detour = clamp(u64{std::max(min_count, 1u) - 1} * part.least + part.detour);
    term.nullable = min_count == 0 || part.nullable;
    term.gapless &= rounds_join(part.least, part.most);
  });
}

TermId Terms::complement(TermId operand) {
  if (operand == kNothing) return everything_;
  if (operand == everything_) return kNothing;
  const Term inner = terms_[operand];
  if (inner.op == Op::kComplement && !terms_[inner.left].looks_ahead) return inner.left;
  return make(std::array<u32, 2>{word(Op::kComplement), operand}, [&](Term& term) {
    inherit(term, inner);
    term.left = operand;
    term.first = ~u64{0};
    term.least = inner.nullable && !inner.looks_behind;
    term.most = kUnbounded;

    term.nullable = !inner.nullable;
    term.plain = term.looks_ahead = false;
  });
}

TermId Terms::ahead(TermId rest) {
  if (rest == kNothing) return kNothing;
  if (rest == everything_) return kEmpty;
  const Term inner = terms_[rest];
  return make(std::array<u32, 2>{word(Op::kAhead), rest}, [&](Term& term) {
    inherit(term, inner);
    term.left = rest;

    term.nullable = inner.nullable;
    term.plain = false;
    term.looks_ahead = true;
  });
}

TermId Terms::behind(u32 index) {
  return make(std::array{word(Op::kBehind), index}, [&](Term& term) {
    term.left = TermId{index};
    term.plain = false;
    term.looks_behind = true;
  });
}

}  // namespace mw
