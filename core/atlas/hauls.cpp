#include "atlas/hauls.h"

namespace mw {
namespace {

// A haul of this weight gets a reach of its own, which every union that holds it shares.
constexpr u32 kHeavy = 400;

}  // namespace

HaulId Hauls::of_terminal(const Reach* reach, Tokens tokens) {
  if (reach && reach->is_empty()) reach = nullptr;
  if (!reach && tokens.empty()) return kNoHaul;
  Haul haul{reach, {size32(tokens_), size32(tokens_) + size32(tokens)}};
  haul.weight = size32(tokens) + (!reach ? 0 : reach->is_wide() ? kHeavy : size32(reach->tokens));
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  hauls_.push_back(haul);
  return HaulId{size32(hauls_) - 1};
}

HaulId Hauls::unite(std::vector<u32>& parts) {
  std::ranges::sort(parts);
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  if (parts.size() <= 1) return parts.empty() ? kNoHaul : HaulId{parts[0]};
  const auto [number, is_new] = unions_.intern(parts);
  if (!is_new) return of_unions_[number];
  Haul haul{.parts = number};
  for (const u32 part : parts) haul.weight = std::min(haul.weight + hauls_[part].weight, kHeavy);
  of_unions_.push_back(HaulId{size32(hauls_)});
  hauls_.push_back(haul);
  return of_unions_.back();
}

std::span<const Reach* const> Hauls::reaches(HaulId id) {
  if (hauls_[id].list.end == 0) {
    const u32 begin = size32(lists_);
    if (hauls_[id].parts == kNone || hauls_[id].weight < kHeavy) {
      lists_.push_back(as_one_reach(id));
    } else {
      std::vector<u32> light;
      for (const u32 part : unions_[hauls_[id].parts]) {
        if (hauls_[part].weight < kHeavy) {
          light.push_back(part);
        } else {
          lists_.push_back(as_one_reach(HaulId{part}));
        }
      }
      if (!light.empty()) lists_.push_back(merge(std::move(light)));
    }
    hauls_[id].list = {begin, size32(lists_)};
  }
  return {lists_.data() + hauls_[id].list.begin, lists_.data() + hauls_[id].list.end};
}

const Reach* Hauls::as_one_reach(HaulId id) {
  Haul& haul = hauls_[id];
  if (haul.parts != kNone || haul.tokens.end > haul.tokens.begin) {
    haul.reach = merge({id});
    haul.tokens = {};
    haul.parts = kNone;
  }
  return haul.reach;
}

const Reach* Hauls::merge(std::vector<u32> ids) {
  std::vector<const Reach*> reaches;
  std::vector<TokenId> tokens;
  ++visit_;
  while (!ids.empty()) {
    Haul& haul = hauls_[ids.back()];
    ids.pop_back();
    if (std::exchange(haul.visit, visit_) == visit_) continue;
    if (haul.reach) reaches.push_back(haul.reach);
    tokens.insert(tokens.end(), tokens_.begin() + haul.tokens.begin,
                  tokens_.begin() + haul.tokens.end);
    const Words parts = haul.parts == kNone ? Words() : unions_[haul.parts];
    ids.insert(ids.end(), parts.begin(), parts.end());
    Meter::spend(1 + parts.size() / 2);
  }
  merged_.push_back(unite_reaches(reaches, std::move(tokens), vocabulary_, account_));
  return merged_.back().get();
}

}  // namespace mw
