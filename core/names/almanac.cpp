#include "names/almanac.h"

namespace mw::names {
namespace {

// A page's costs are those of names that are longer, up to a multiple of this.
constexpr u32 kLengthStep = 24;

template <class T>
void keep_each_once(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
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
  return *summary().dearest;
}

const Almanac::Summary& Almanac::summary() {
  const std::array key{pack(state_, is_followed_), place_.id(spreader_.vocabulary)};
  const auto known = summaries_.find(key);
  if (known != summaries_.end() && (!is_priced_ || known->second.dearest)) return known->second;

  const std::vector<Spreader::Entry> entries = spreader_.run_words(state_, place_, is_followed_);
  Spread spread = spreader_.spread();
  Cost most = is_priced_ ? sifter_.dearest() : 0;
  for (const Spreader::Entry& entry : entries) {
    const Page& found = page(entry);
    spread.reaches.insert(spread.reaches.end(), found.reaches.begin(), found.reaches.end());
    if (!found.tokens.empty()) spread.tokens.push_back(found.tokens);
    spread.exits.insert(spread.exits.end(), found.exits.begin(), found.exits.end());
    most = std::max(most, found.dearest.value_or(0));
  }
  keep_each_once(spread.reaches);
  if (known == summaries_.end()) {
    bytes_ += 128 + bytes_of(spread.reaches) + bytes_of(spread.tokens) + bytes_of(spread.exits);
    summaries_[key].spread = spread;
  }
  Summary& made = summaries_[key];
  if (is_priced_) made.dearest = most;
  return made;
}

void Almanac::sift(u32 state, Place place, const Scale& scale, Bits& fitting) {
  is_priced_ = true;
  is_followed_ = false;
  std::vector<Spreader::Entry> entries = spreader_.run_words(state, place, false);
  sifter_.sift(scale, fitting);
  const u64 beyond = scale.to_end("");
  std::erase_if(entries, [&](const Spreader::Entry& entry) {
    const Page& found = page(entry);
    if (plus(*found.dearest, beyond) > scale.limit) return false;
    for (const Reach* reach : found.reaches)
      add_reach(fitting.data(), *reach, spreader_.vocabulary.words());
    for (const TokenId token : found.tokens) set_bit(fitting.data(), token);
    return true;
  });
  spreader_.run_from(entries);
  sifter_.sift(scale, fitting);
}

const Almanac::Page& Almanac::page(const Spreader::Entry& entry) {
  Spreader::Entry alike = entry;
  alike.point = blurred_point(entry.point);
  if (alike.point != entry.point) {
    const Page& shared = exact_page(alike);
    // To make the page may have shown that a token holds one of the names.
    if (!shared.depends_on_names && blurred_point(entry.point) == alike.point) return shared;
  }
  return exact_page(entry);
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

const Almanac::Page& Almanac::exact_page(const Spreader::Entry& entry) {
  Meter::spend(4);
  const std::array key{pack(entry.point, entry.bar << 2 | entry.is_exit << 1 | is_followed_),
                       entry.place.id(spreader_.vocabulary)};
  const u32* const known = ids_.find(key);
  if (known && (!is_priced_ || pages_[*known].dearest)) return pages_[*known];

  spreader_.run_from({&entry, 1});
  const std::optional<Cost> dearest = is_priced_ ? std::optional(sifter_.dearest()) : std::nullopt;
  if (known) {
    pages_[*known].dearest = dearest;
    return pages_[*known];
  }
  const Spread& spread = spreader_.spread();
  Page made{spread.reaches, {}, spread.exits, dearest, spreader_.depends_on_names()};
  keep_each_once(made.reaches);
  for (const Tokens tokens : spread.tokens)
    made.tokens.insert(made.tokens.end(), tokens.begin(), tokens.end());
  bytes_ += sizeof made + bytes_of(made.reaches) + bytes_of(made.tokens) + bytes_of(made.exits);
  pages_.push_back(std::move(made));
  ids_.insert(key, size32(pages_) - 1);
  return pages_.back();
}

}  // namespace mw::names
