// Numbers places in the token trie, and sets of them. An outlet is such a set: everywhere that a
// stretch of grammar can end while tokens have bytes left.
#pragma once

#include "vocabulary/place.h"

namespace mw {

enum PlaceId : u32 { kNoPlace = kNone };
enum OutletId : u32 { kNoOutlet };  // the empty one

class Outlets {
 public:
  explicit Outlets(const Vocabulary& vocabulary) : vocabulary_(vocabulary) { sets_.intern({}); }

  Place operator[](PlaceId id) const { return places_[id].place; }
  ByteSketch next_bytes(PlaceId id) const { return places_[id].next_bytes; }
  // Of `PlaceId`s. It lasts until the next outlet is made.
  Words operator[](OutletId id) const { return sets_[id]; }

  // Lists the place, unless no token goes on from it. Its frontier must outlive this.
  void add(Place place, std::vector<u32>& places);
  // Sorts the list.
  OutletId make(std::vector<u32>& places);
  OutletId unite(OutletId a, OutletId b);
  bool includes(PlaceId whole, PlaceId part);

  std::size_t bytes() const {
    return bytes_of(places_) + numbers_.bytes() + sets_.bytes() + unions_.bytes() +
           inclusions_.bytes();
  }

 private:
  struct Numbered {
    Place place;
    ByteSketch next_bytes;
  };

  const Vocabulary& vocabulary_;
  std::vector<Numbered> places_;
  FlatMap<u64, PlaceId> numbers_;
  Interner sets_;
  FlatMap<u64, OutletId> unions_;
  FlatMap<u64, bool> inclusions_;
  std::vector<u32> united_;
};

}  // namespace mw
