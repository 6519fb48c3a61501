#include "names/offers.h"

namespace mw::names {

u32 Offers::point(const Config& config) {
  const auto [id, is_new] = ids_.insert(config.key(), size32(points_));
  if (is_new) points_.push_back({config});
  return *id;
}

u32 Offers::turn(u32 unscoped, const Config& config) {
  const Config own = points_[unscoped].config.with_scope_of(config);
  std::array key = own.key();
  key.back() = pack(unscoped + 1, own.spent);
  const auto [id, is_new] = ids_.insert(key, size32(points_));
  if (is_new) points_.push_back({own, unscoped});
  return *id;
}

Offers::Point Offers::expanded(u32 id) {
  Point point = points_[id];
  if (point.first != kNone) return point;
  point.first = size32(offers_);
  point.first_turn = size32(turns_);
  if (point.turns_of == kNone) {
    gather(point.config, 0);
  } else {
    const Point& unscoped = points_[point.turns_of];
    for (u32 at = unscoped.first_turn; at < unscoped.end_turn; ++at)
      follow(*turns_[at].first, turns_[at].second.with_scope_of(point.config), 0);
  }
  point.end = size32(offers_);
  point.end_turn = size32(turns_);
  for (u32 at = point.first; at < point.end; ++at) point.first_bytes |= offers_[at].first_bytes;
  for (u32 at = point.first_turn; at < point.end_turn; ++at)
    point.turn_bytes |= first_bytes(*turns_[at].first);
  return points_[id] = point;
}

void Offers::gather(const Config& config, u32 depth) {
  if (depth > kMostSilentMoves) throw Misuse("a scoped terminal goes round without reading");
  for (const Move& move : language.moves_from(config.state)) follow(move, config, depth);
}

void Offers::follow(const Move& move, const Config& config, u32 depth) {
  if (!config.has_scope() && (move.needs_ledger() || move.op == Op::kSpend)) {
    turns_.emplace_back(&move, config);
  } else if (move.reads()) {
    Meter::spend(2);
    offers_.push_back({&move, config, first_bytes(move)});
  } else if (Config after = config; !Runner::ends_text(move, config) && runner.make(move, after)) {
    gather(after, depth + 1);
  }
}

ByteSketch Offers::first_bytes(const Move& move) const {
  if (move.op == Op::kWords) return language.word_lists[move.first].first_bytes;
  if (move.op == Op::kPattern) return language.patterns[move.first].first_bytes;
  if (move.op == Op::kPlace) return kSketchOfByte['1'];
  if (!move.reads_name()) return ~ByteSketch{0};
  ByteSketch bytes = 0;
  for (u32 style = 0; style < move.first; ++style) bytes |= language.style(style).first_bytes;
  return bytes;
}

std::optional<Config> Offers::after(const Offer& offer, Name name, u32 style) {
  if (offer.move->reads_name() && style == 0 && lexicon[name].is_reserved) return std::nullopt;
  Config config = offer.from;
  return runner.make(*offer.move, config, name) ? std::optional(config) : std::nullopt;
}

// Only to a use does it matter whether a name is implicit.
std::span<const Name> Offers::stand_ins(const Offer& offer, u32 style) {
  return std::span(stand_ins_).first(offer.move->op == Op::kUse && style > 0 ? 2 : 1);
}

const Offer& Offers::judged(u32 id) {
  if (offers_[id].is_judged) return offers_[id];
  Offer offer = offers_[id];
  const Move& move = *offer.move;
  const u64 name_uses = scout.name_uses;
  if (move.op >= Op::kPlace) {
    judge_names(offer);
  } else if (offer.dearest = scout.cost(*after(offer)); offer.dearest != kImpossible) {
    offer.takes_pattern = move.op == Op::kPattern && lexicon.start(move.first).cursor;
    if (move.op == Op::kWords) offer.list = &language.word_lists[move.first];
    if (move.op == Op::kValue) offer.list = ledger.values(offer.from);
  }
  const bool is_open = move.reads_name() && offer.open_styles == move.first &&
                       ledger.scopes[offer.from.scope].phase == Scope::kOwing;
  offer.depends_on_names = scout.name_uses != name_uses || (move.op >= Op::kPlace && !is_open);
  offer.is_judged = true;
  return offers_[id] = offer;
}

void Offers::judge_names(Offer& offer) {
  const Move& move = *offer.move;
  const auto is_viable = [&](Name name) {
    const std::optional<Config> config = after(offer, name);
    return config && scout.can_finish(*config);
  };
  const bool takes_unknown = move.reads_name() && after(offer, stand_ins_[0]);
  if (takes_unknown && is_viable(stand_ins_[0]))
    offer.open_styles = std::ranges::all_of(stand_ins(offer, 1), is_viable) ? move.first : 1;

  viable_.clear();
  Config config = offer.from;
  config.state = move.target;
  Cost cost = Finisher::Step::kUnknown;
  for (const Outcome& outcome : outcomes(offer, takes_unknown)) {
    const auto held = std::tie(config.scope, config.qualifier, config.name);
    if (const std::tuple next{outcome.scope, outcome.qualifier, outcome.held};
        cost == Finisher::Step::kUnknown || held != next) {
      std::tie(config.scope, config.qualifier, config.name) = next;
      cost = scout.cost(config);
    }
    if (cost == kImpossible) continue;
    viable_.push_back(outcome.name);
    offer.dearest = std::max(offer.dearest, cost);
  }
  if (!viable_.empty())
    offer.list = &lexicon.spellings(viable_, move.reads_name() ? move.first : 0);
}

// The names that the offer's lexemes leave out.
std::vector<Name> Offers::candidates(const Offer& offer, bool takes_unknown) {
  const Move& move = *offer.move;
  std::vector<Name> names;
  if (move.op == Op::kPlace) {
    for (u32 number = ledger.exported(offer.from.scope).width; number > 0; --number)
      names.push_back(lexicon.place(number));
    return names;
  }
  const bool is_open = offer.open_styles == move.first;
  for (const Name name : ledger.mentioned(offer.from.scope)) {
    if (!is_open || lexicon[name].is_odd) names.push_back(name);
  }
  if (is_open) {
    names.insert(names.end(), language.odd_names.begin(), language.odd_names.end());
  } else if (takes_unknown && move.op == Op::kUse) {
    for (Name name{}; lexicon.is_known(name); ++name) {
      if (!language.known[name].holders.empty()) names.push_back(name);
    }
  } else if (move.op == Op::kLoad) {
    for (const Record& record : language.records) names.push_back(record.name);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

const std::vector<Offers::Outcome>& Offers::outcomes(const Offer& offer, bool takes_unknown) {
  const Move& move = *offer.move;
  const Config& from = offer.from;
  const u32 kind = static_cast<u32>(move.op) << 1 | (offer.open_styles == move.first);
  const std::array key{pack(kind, move.second), pack(from.scope, from.bits & 0xF00FF),
                       pack(from.qualifier, from.name)};
  if (const auto known = outcomes_.find(key); known != outcomes_.end()) return known->second;
  std::vector<Outcome> found;
  for (const Name name : candidates(offer, takes_unknown)) {
    if (const std::optional<Config> config = after(offer, name))
      found.push_back({name, config->scope, config->qualifier, config->name});
  }
  outcome_bytes_ += 96 + bytes_of(found);
  return outcomes_[key] = std::move(found);
}

}  // namespace mw::names
