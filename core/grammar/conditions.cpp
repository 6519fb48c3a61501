#include "grammar/conditions.h"

#include <numeric>

namespace mw {
namespace {

void lower(Cost& cost, Cost other) { cost = std::min(cost, other); }

}  // namespace

Conditions::Conditions(Symbols values, CodeReader& numbers, u32 key_count) {
  const u32 gate_count = numbers.next();
  if (gate_count == 0 && values.empty()) return;
  first_cases_.resize(key_count + 1);
  for (u32 at = 0; at < gate_count; ++at) {
    const auto operation = static_cast<Operation>(numbers.below(4));
    const bool is_leaf = operation <= Operation::kHas;
    const u32 first = numbers.below(is_leaf ? key_count : at);
    gates_.push_back({operation, first, is_leaf ? 0 : numbers.below(at)});
    first_cases_[first * is_leaf] += operation == Operation::kHas;
  }
  std::exclusive_scan(first_cases_.begin(), first_cases_.end(), first_cases_.begin(), 0u);
  if (first_cases_.back() != values.size()) throw Misuse("the intermediate form is cut short");
  cases_.resize(values.size());
  std::vector<u32> next_cases = first_cases_;
  auto value = values.begin();
  for (Gate& gate : gates_) {
    if (gate.operation != Operation::kHas) continue;
    gate.second = next_cases[gate.first]++;
    cases_[gate.second] = {gate.first, *value++};
  }
}

Conditions::Answer Conditions::answer(const Question& question) const {
  const u32 width = size32(question.endings);
  Meter::spend(1 + gates_.size() * width / 4);
  return width == 1 ? answer(question, std::integral_constant<u32, 1>()) : answer(question, width);
}

template <class Width>
Conditions::Answer Conditions::answer(const Question& question, Width width) const {
  // For each gate and count of keys: what the gate takes, and what all else takes given the gate.
  std::vector<Cost> table(2 * gates_.size() * width, kImpossible);
  const auto inside = [&](std::size_t gate) { return &table[2 * gate * width]; };
  const auto outside = [&](std::size_t gate) { return &table[(2 * gate + 1) * width]; };
  // Each count of `costs` that is possible, each count to add to it, and their sum.
  const auto for_each_sum = [&](const Cost* costs, auto visit) {
    for (u32 one = 0; one < width; ++one) {
      if (costs[one] == kImpossible) continue;
      if (width > 1) Meter::spend(width / 16);
      const u32 end = question.last_ending_repeats ? u32{width} : width - one;
      for (u32 other = 0; other < end; ++other) visit(one, other, std::min(one + other, width - 1));
    }
  };

  for (std::size_t at = 0; at < gates_.size(); ++at) {
    const auto [operation, first, second] = gates_[at];
    Cost* const own = inside(at);
    if (operation == Operation::kLacks) {
      if (!test_bit(question.seen, first) && !test_bit(question.required, first)) own[0] = 0;
    } else if (operation == Operation::kHas && test_bit(question.seen, first)) {
      const u32 number = question.first_case + second;
      if (!test_bit(question.seen, number) && question.prices[number] != kImpossible) own[0] = 0;
    } else if (operation == Operation::kHas) {
      if (width > 1 || question.last_ending_repeats)
        own[width > 1] = question.prices[question.first_case + second];
    } else if (operation == Operation::kEither) {
      for (u32 count = 0; count < width; ++count)
        own[count] = std::min(inside(first)[count], inside(second)[count]);
    } else {
      for_each_sum(inside(first), [&](u32 one, u32 other, u32 sum) {
        lower(own[sum], plus(inside(first)[one], inside(second)[other]));
      });
    }
  }

  const std::size_t whole = gates_.size() - 1;
  Answer result{{inside(whole), inside(whole) + width},
                std::vector<Cost>(cases_.size(), kImpossible),
                Bits(words_for(first_cases_.size()))};
  std::ranges::copy(question.endings, outside(whole));
  for (std::size_t at = gates_.size(); at-- > 0;) {
    const auto [operation, first, second] = gates_[at];
    const Cost* const around = outside(at);
    Cost through = kImpossible;
    for (u32 count = 0; count < width; ++count)
      lower(through, plus(inside(at)[count], around[count]));
    if (through == kImpossible) continue;
    if (operation == Operation::kLacks) {
      set_bit(result.may_lack.data(), first);
    } else if (operation == Operation::kHas) {
      result.by_case[second] = through;
    } else if (operation == Operation::kEither) {
      for (u32 count = 0; count < width; ++count) {
        lower(outside(first)[count], around[count]);
        lower(outside(second)[count], around[count]);
      }
    } else {
      const auto pass_down = [&](u32 side, u32 sibling) {
        for_each_sum(inside(sibling), [&](u32 one, u32 other, u32 sum) {
          lower(outside(side)[other], plus(inside(sibling)[one], around[sum]));
        });
      };
      pass_down(first, second);
      pass_down(second, first);
    }
  }
  return result;
}

}  // namespace mw
