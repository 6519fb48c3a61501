#include "atlas/outlets.h"

#include <iterator>

namespace mw {

void Outlets::add(Place place, std::vector<u32>& places) {
  if (!place || !place.has_children(vocabulary_.trie())) return;
  const auto [id, is_new] = numbers_.insert(place.id(vocabulary_), PlaceId{size32(places_)});
  if (is_new) places_.push_back({place, place.next_bytes(vocabulary_.trie())});
  places.push_back(*id);
}

OutletId Outlets::make(std::vector<u32>& places) {
  if (places.empty()) return kNoOutlet;
  Meter::spend(places.size());
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return OutletId{sets_.intern(places).first};
}

OutletId Outlets::unite(OutletId a, OutletId b) {
  if (a > b) std::swap(a, b);
  if (a == b || a == kNoOutlet) return b;
  if (const OutletId* known = unions_.find(pack(a, b))) return *known;
  united_.clear();
  std::ranges::set_union(sets_[a], sets_[b], std::back_inserter(united_));
  Meter::spend(4 + united_.size() / 2);
  return *unions_.insert(pack(a, b), OutletId{sets_.intern(united_).first}).first;
}

bool Outlets::includes(PlaceId whole, PlaceId part) {
  const Nodes outer = places_[whole].place.nodes(), inner = places_[part].place.nodes();
  if (inner.size() > outer.size() || next_bytes(part) & ~next_bytes(whole)) return false;
  const auto [answer, is_new] = inclusions_.insert(pack(whole, part), false);
  if (is_new) *answer = std::ranges::includes(outer, inner);
  return *answer;
}

}  // namespace mw
