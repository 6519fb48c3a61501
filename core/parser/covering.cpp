// Drops readings that can do nothing that another one cannot.
//
// Of two items in the same state, one covers the other if its count leaves it as much room and its
// context has a call that covers each of the other's. So "up to 20 lines" keeps only the fewest
// lines that the text can be, and not every number of them.
//
// Only a few neighbours are compared, and only so deep. To miss a cover costs time and changes no
// text, so the parser is never slower than Earley's by more than a constant.
#include "parser/parser.h"

namespace mw {
namespace {

constexpr std::size_t kMostCompared = 6;
constexpr u32 kDeepestComparison = 48;

// Entries are items or calls. Only those of one slot can cover each other.
const Item& item_in(const Item& item) { return item; }
const Item& item_in(const Call& call) { return call.next; }
u64 slot_of(const Item& item) { return pack(item.symbol, item.state); }
std::pair<u64, u64> slot_of(const Call& call) {
  return {pack(call.symbol, call.item_offset), slot_of(call.next)};
}
constexpr auto kOrder = [](const auto& entry) {
  return std::pair{slot_of(entry), pack(item_in(entry).frame, item_in(entry).origin)};
};

}  // namespace

bool Parser::count_covers(const Item& a, const Item& b) const {
  return a.frame == b.frame || (!has_frame(a) && grammar_.rule(a.symbol).covers(a.frame, b.frame));
}

bool Parser::context_covers(SetId a, SetId b, u32 depth) {
  if (a == b) return true;
  if (!is_context(a) || !is_context(b) || depth == kDeepestComparison) return false;
  if (sets_[b].sketch & ~sets_[a].sketch) return false;
  if (const bool* known = covers_.find(pack(a, b))) return *known;
  Meter::spend(8);
  const bool covers = covers_all(calls(a), calls(b), [&](SetId outer_a, SetId outer_b) {
    return (outer_a == a && outer_b == b) || context_covers(outer_a, outer_b, depth + 1);
  });
  covers_.insert(pack(a, b), covers);
  return covers;
}

// Both are in order.
template <class Entry, class OriginCovers>
bool Parser::covers_all(std::span<const Entry> some, std::span<const Entry> others,
                        OriginCovers origin_covers) {
  auto same = some.begin();
  auto slot_end = some.begin();
  for (const Entry& other : others) {
    Meter::spend(1);
    while (same != some.end() && kOrder(*same) < kOrder(other)) ++same;
    if (same != some.end() && kOrder(*same) == kOrder(other)) continue;
    while (slot_end != some.end() && slot_of(*slot_end) <= slot_of(other)) ++slot_end;
    const auto first = slot_end - std::min<std::ptrdiff_t>(kMostCompared, slot_end - some.begin());
    if (std::none_of(first, slot_end, [&](const Entry& one) {
          return slot_of(one) == slot_of(other) && count_covers(item_in(one), item_in(other)) &&
                 origin_covers(item_in(one).origin, item_in(other).origin);
        }))
      return false;
  }
  return true;
}

template <class Entry>
void Parser::drop_covered(std::vector<Entry>& entries) {
  if (entries.size() <= 1) return;
  std::ranges::sort(entries, {}, kOrder);
  const auto covers = [&](const Entry& a, const Entry& b) {
    return count_covers(item_in(a), item_in(b)) &&
           context_covers(item_in(a).origin, item_in(b).origin, 0);
  };
  const auto lies_between = [&](const Item& low, const Item& middle, const Item& high) {
    return low.origin == middle.origin && middle.origin == high.origin && !has_frame(middle) &&
           grammar_.rule(middle.symbol).covers_between(low.frame, high.frame);
  };
  auto slot = entries.begin();
  auto end = entries.begin() + 1;
  for (auto next = end; next != entries.end(); ++next) {
    const Entry entry = *next;
    if (slot_of(entry) != slot_of(*slot)) slot = end;
    const auto first = end - std::min<std::ptrdiff_t>(kMostCompared, end - slot);
    Meter::spend(end - first);
    if (std::any_of(first, end, [&](const Entry& one) { return covers(one, entry); })) continue;
    end = std::remove_if(first, end, [&](const Entry& one) { return covers(entry, one); });
    if (end - slot >= 2 && lies_between(item_in(end[-2]), item_in(end[-1]), item_in(entry))) --end;
    *end++ = entry;
  }
  entries.erase(end, entries.end());
}

template void Parser::drop_covered(std::vector<Item>&);
template void Parser::drop_covered(std::vector<Call>&);

bool Parser::covers(SetId a, SetId b) {
  if (a == b) return true;
  if (sets_[b].accepting > sets_[a].accepting || sets_[a].exposure != sets_[b].exposure)
    return false;
  return covers_all(kernel(a), kernel(b),
                    [&](SetId one, SetId other) { return context_covers(one, other, 0); });
}

bool Parser::covers(ExpectId a, ExpectId b) {
  if (a == b) return true;
  const auto ignores_text = [&](ExpectId id) {
    return expects_[id].kind == Expecting::kLexeme &&
           sets_[expects_[id].set].exposure == Exposure{};
  };
  if (!ignores_text(a) || !ignores_text(b)) return false;
  const SetId after_a = scan_without_text(a);
  const SetId after_b = scan_without_text(b);
  return !expects_[a].next_is_guessed && !expects_[b].next_is_guessed && covers(after_a, after_b);
}

}  // namespace mw
