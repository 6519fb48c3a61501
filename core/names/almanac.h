// Remembers what a point allows at a place, which is nearly all of a mask's work. That is a *page*,
// and two things let new ledgers reuse old pages.
//
// Most tokens hold only signs and keywords, and never reach the ledger. Those are found once, from
// the point with no scope, as a *chart*. It holds for any ledger that can be finished from each of
// its anchors, and lists the entries at which that ledger still has a say.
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

  std::size_t bytes() const {
    return bytes_ + page_index_.bytes() + chart_index_.bytes() + blurred_points_.bytes();
  }

 private:
  using Entry = Spreader::Entry;
  using Key = std::array<u64, 2>;

  struct Page {
    Spread spread;
    std::vector<Page*> parts{};
    Cost dearest = 0;  // this and the next take in its parts
    bool depends_on_names = false;
    u64 collected_in = 0;
  };

  struct Chart {
    Page page;  // its costs end at the anchors
    std::vector<TokenId> tokens{};
    std::vector<Config> anchors{};
    std::vector<Entry> turns{};
  };

  Key key_of(u32 subject, u32 detail, Place place) const;
  Page latest_run();
  const Page& summary();
  void collect(Page& page, Spread& spread);

  Page& page(const Entry& entry);
  u32 blurred_point(u32 point);
  Page& exact_page(const Entry& entry, u32 depth);
  Chart& chart(Entry entry);
  // The most that it costs to finish from them. kImpossible if the chart does not hold.
  Cost cost_of_anchors(const Chart& chart, const Config& config);
  std::vector<Entry> turns_of(const Chart& chart, const Config& config);

  Spreader& spreader_;
  Sifter& sifter_;
  Offers& offers_;
  StableMap<Key, Page> summaries_;  // of states, each with no parts
  std::deque<Page> pages_;
  std::deque<Chart> charts_;
  FlatMap<Key, Page*> page_index_;
  FlatMap<Key, Chart*> chart_index_;
  FlatMap<u64, u32> blurred_points_;
  std::size_t names_in_tokens_ = 0;  // how many `blurred_points_` has taken account of
  u64 collections_ = 0;
  std::size_t bytes_ = 0;
  bool is_priced_ = false;  // costs are worked out only once one has been asked for

  // Of the latest spread.
  u32 state_ = 0;
  Place place_;
  bool is_followed_ = false;
};

}  // namespace mw::names
