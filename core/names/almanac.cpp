#include "names/almanac.h"

namespace mw::names {
namespace {

// A page's costs are those of names that are longer, up to a multiple of this.
constexpr u32 kLengthStep = 24;
// So many words into a token, one page takes all the rest.
constexpr u32 kDeepestPage = 32;

template <class T>
void append(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void keep_each_once(Spread& spread) {
  std::ranges::sort(spread.reaches);
  spread.reaches.erase(std::ranges::unique(spread.reaches).begin(), spread.reaches.end());
  std::ranges::sort(spread.tokens, {}, &Tokens::data);
  spread.tokens.erase(std::ranges::unique(spread.tokens, {}, &Tokens::data).begin(),
                      spread.tokens.end());
}

std::size_t bytes_in(const Spread& spread) {
  return bytes_of(spread.reaches) + bytes_of(spread.tokens) + bytes_of(spread.exits);
}

}  // namespace

const Spread& Almanac::spread(u32 state, Place place, bool is_followed) {
  state_ = state;
  place_ = place;
  is_followed_ = is_followed;
  return summary().spread;
}

Cost Almanac::dearest() {
  is_priced_ = true;
  return summary().dearest;
}

void Almanac::sift(u32 state, Place place, const Scale& scale, Bits& fitting) {
  is_priced_ = true;
  is_followed_ = false;
  std::vector<Entry> entries = spreader_.run_words(state, place, false);
  sifter_.sift(scale, fitting);
  const u64 beyond = scale.to_end("");
  Spread loose;
  ++collections_;
  std::erase_if(entries, [&](const Entry& entry) {
    Page& found = page(entry);
    const bool fits = plus(found.dearest, beyond) <= scale.limit;
    if (fits) collect(found, loose);
    return fits;
  });
  keep_each_once(loose);
  for (const Reach* reach : loose.reaches)
    add_reach(fitting.data(), *reach, spreader_.vocabulary.words());
  for (const Tokens tokens : loose.tokens) {
    for (const TokenId token : tokens) set_bit(fitting.data(), token);
  }
  spreader_.run_to_end(entries);
  sifter_.sift(scale, fitting);
}

Almanac::Key Almanac::key_of(u32 subject, u32 detail, Place place) const {
  return {pack(subject, 4 * detail + 2 * is_priced_ + is_followed_),
          place.id(spreader_.vocabulary)};
}

Almanac::Page Almanac::latest_run() {
  return {spreader_.spread(), {}, is_priced_ ? sifter_.dearest() : 0, spreader_.depends_on_names()};
}

const Almanac::Page& Almanac::summary() {
  const Key key = key_of(state_, 0, place_);
  if (const auto known = summaries_.find(key); known != summaries_.end()) return known->second;
  const std::vector<Entry> entries = spreader_.run_words(state_, place_, is_followed_);
  Page made = latest_run();
  ++collections_;
  for (const Entry& entry : entries) {
    Page& found = page(entry);
    collect(found, made.spread);
    made.dearest = std::max(made.dearest, found.dearest);
  }
  keep_each_once(made.spread);
  bytes_ += 2 * sizeof made + bytes_in(made.spread);
  return summaries_[key] = made;
}

void Almanac::collect(Page& page, Spread& spread) {
  if (std::exchange(page.collected_in, collections_) == collections_) return;
  Meter::spend(2);
  append(spread.reaches, page.spread.reaches);
  append(spread.tokens, page.spread.tokens);
  append(spread.exits, page.spread.exits);
  for (Page* part : page.parts) collect(*part, spread);
}

Almanac::Page& Almanac::page(const Entry& entry) {
  Entry alike = entry;
  alike.point = blurred_point(entry.point);
  if (alike.point != entry.point) {
    Page& shared = exact_page(alike, 0);
    // To make the page may have shown that a token holds one of the names.
    if (!shared.depends_on_names && blurred_point(entry.point) == alike.point) return shared;
  }
  return exact_page(entry, 0);
}

u32 Almanac::blurred_point(u32 point) {
  const FlatMap<u64, bool>& kept = spreader_.names_in_tokens;
  if (std::exchange(names_in_tokens_, kept.size()) != kept.size()) blurred_points_.clear();
  if (const u32* known = blurred_points_.find(point)) return *known;
  const Language& language = offers_.language;
  const Config config = offers_.scout.blurred(offers_.config(point), kLengthStep, [&](Name name) {
    return spreader_.names_in_tokens.find(name) || offers_.lexicon[name].is_odd ||
           (offers_.lexicon.is_known(name) && language.known[name].owed_values != 0);
  });
  return *blurred_points_.insert(point, offers_.point(config)).first;
}

Almanac::Page& Almanac::exact_page(const Entry& entry, u32 depth) {
  Meter::spend(4);
  const Key key = key_of(entry.point, 2 * entry.bar + entry.is_exit, entry.place);
  if (Page* const* known = page_index_.find(key)) return **known;

  const Config config = offers_.config(entry.point);
  Chart& charted = chart(entry);
  const Cost beyond = cost_of_anchors(charted, config);
  const std::vector<Entry> own =
      beyond == kImpossible ? std::vector{entry} : turns_of(charted, config);
  std::vector<Entry> later;
  if (depth < kDeepestPage) {
    later = spreader_.run_once(own);
  } else {
    spreader_.run_to_end(own);
  }
  Page made = latest_run();
  keep_each_once(made.spread);
  if (beyond != kImpossible) {
    made.parts.push_back(&charted.page);
    made.dearest = std::max(made.dearest, charted.page.dearest + beyond);
  }
  for (const Entry& one : later) {
    Page& part = exact_page(one, depth + 1);
    made.parts.push_back(&part);
    made.dearest = std::max(made.dearest, part.dearest);
    made.depends_on_names |= part.depends_on_names;
  }
  bytes_ += sizeof made + bytes_in(made.spread) + bytes_of(made.parts);
  return **page_index_.insert(key, &pages_.emplace_back(std::move(made))).first;
}

Almanac::Chart& Almanac::chart(Entry entry) {
  entry.point = offers_.point(offers_.config(entry.point).without_scope());
  const Key key = key_of(entry.point, 2 * entry.bar + entry.is_exit, entry.place);
  if (Chart* const* known = chart_index_.find(key)) return **known;

  spreader_.run_to_end({&entry, 1});
  Chart made{latest_run(), {}, spreader_.anchors(), spreader_.turns()};
  Spread& spread = made.page.spread;
  keep_each_once(spread);
  for (const Tokens tokens : std::exchange(spread.tokens, {}))
    made.tokens.insert(made.tokens.end(), tokens.begin(), tokens.end());
  if (!made.tokens.empty()) spread.tokens.emplace_back(made.tokens);
  std::ranges::stable_sort(made.turns, {}, &Entry::point);
  bytes_ += sizeof made + bytes_in(spread) + bytes_of(made.tokens) + bytes_of(made.anchors) +
            bytes_of(made.turns);
  return **chart_index_.insert(key, &charts_.emplace_back(std::move(made))).first;
}

Cost Almanac::cost_of_anchors(const Chart& chart, const Config& config) {
  Cost most = 0;
  for (const Config& anchor : chart.anchors)
    most = std::max(most, offers_.scout.report_of_written(anchor.with_scope_of(config)).cost);
  return most;
}

std::vector<Almanac::Entry> Almanac::turns_of(const Chart& chart, const Config& config) {
  std::vector<Entry> turns = chart.turns;
  u32 unscoped = kNone, point = kNone;
  for (Entry& turn : turns) {
    if (std::exchange(unscoped, turn.point) != turn.point) point = offers_.turn(unscoped, config);
    turn.point = point;
  }
  return turns;
}

}  // namespace mw::names
