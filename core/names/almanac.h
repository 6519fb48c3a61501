// Remembers what a point allows at a place, which is nearly all of a mask's work.
//
// Points that differ only in the names that they owe share one page, made with those names blurred.
// That is sound unless the spread met a name that could be one of them, or a way that loads a
// record. The spreader reports both.
#pragma once

#include "names/sifter.h"

namespace mw::names {

class Almanac {
 public:
  Almanac(Spreader& spreader, Sifter& sifter)
      : spreader_(spreader), sifter_(sifter), offers_(spreader.strands.offers) {}

  // As those of `Reader`.
  const Spread& spread(u32 state, Place place, bool is_followed);
  Cost dearest();
  void sift(u32 state, Place place, const Scale& scale, Bits& fitting);

  // Costs are worked out only once a matcher has asked for one.
  void begin_matcher() {
    is_priced_ = false;
    sifter_.forget_scales();
  }

  std::size_t bytes() const { return bytes_ + ids_.bytes() + blurred_points_.bytes(); }

 private:
  struct Page {
    std::vector<const Reach*> reaches;
    std::vector<TokenId> tokens;
    std::vector<Place> exits;
    std::optional<Cost> dearest;
    bool depends_on_names = false;
  };

  // All that a state allows.
  struct Summary {
    Spread spread;
    std::optional<Cost> dearest;
  };

  const Summary& summary();
  const Page& page(const Spreader::Entry& entry);
  const Page& exact_page(const Spreader::Entry& entry);
  u32 blurred_point(u32 point);

  Spreader& spreader_;
  Sifter& sifter_;
  Offers& offers_;
  StableMap<std::array<u64, 2>, Summary> summaries_;
  std::deque<Page> pages_;
  FlatMap<std::array<u64, 2>, u32> ids_;
  FlatMap<u64, u32> blurred_points_;
  std::size_t names_in_tokens_ = 0;  // how many `blurred_points_` has taken account of
  std::size_t bytes_ = 0;
  bool is_priced_ = false;

  // Of the latest spread.
  u32 state_ = 0;
  Place place_;
  bool is_followed_ = false;
};

}  // namespace mw::names
