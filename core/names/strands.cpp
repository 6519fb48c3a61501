#include "names/strands.h"

namespace mw::names {
namespace {

std::array<u32, 8> key_of(const Strand& strand) {
  const auto [kind, owner, pattern, cursor, literal, text] = strand;
  if (!cursor.state) return {kind, owner, literal.begin, literal.end, literal.depth};
  const u64 states = cursor.states();
  return {
      kind,         owner,       pattern, static_cast<u32>(states >> 32), static_cast<u32>(states),
      cursor.least, cursor.most, text};
}

}  // namespace

Strands::Strands(Offers& source)
    : offers(source), lexicon(source.lexicon), language(source.language) {
  next_ = {{Strand::kStart, offers.point(offers.runner.start())}};
  intern(next_);
}

u32 Strands::intern(std::vector<Strand>& strands) {
  if (strands.empty()) return kNone;
  // Their order stays, as it decides which ending is met first.
  std::vector<std::array<u32, 8>> keys;
  std::erase_if(strands, [&](const Strand& strand) {
    Meter::spend(4 + keys.size() / 4);
    if (std::ranges::find(keys, key_of(strand)) != keys.end()) return true;
    keys.push_back(key_of(strand));
    return false;
  });
  const auto [id, is_new] = keys_.intern(words_of(std::span(std::as_const(keys))));
  if (is_new) {
    states_.push_back(strands);
    state_bytes_ += 40 + bytes_of(strands);
  }
  return id;
}

u32 Strands::step(u32 state, u8 byte) {
  if (const u32* known = steps_.find(pack(state, byte))) return *known;
  next_.clear();
  const auto go_on = [&](Strand strand) {
    if (step(strand, byte)) next_.push_back(strand);
  };
  for (const Strand& strand : (*this)[state]) {
    go_on(strand);
    if (strand.cursor.state && language.bars[language.patterns[strand.pattern].bar].bytes[byte])
      continue;
    if (const auto end = stop(strand); end && !language.bars[end->bar].bytes[byte])
      for_each_beginning(offers.point(end->config), end->bar, kSketchOfByte[byte], go_on,
                         [](const WordList&) { return true; });
  }
  return *steps_.insert(pack(state, byte), intern(next_)).first;
}

bool Strands::step(Strand& strand, u8 byte) {
  switch (strand.kind) {
    case Strand::kBlank:
    case Strand::kPattern:
      return lexeme(strand).step(strand.cursor, byte);
    case Strand::kList: {
      const Offer& offer = offers[strand.owner];
      return offer.list->step(strand.literal, byte);
    }
    case Strand::kName: {
      const Pattern& pattern = language.patterns[strand.pattern];
      const bool closes = pattern.is_bracketed() && byte == pattern.closing &&
                          lexeme(strand).accepts(strand.cursor);
      if (!closes && !lexeme(strand).step(strand.cursor, byte)) return false;
      strand.text = letters_.intern({strand.text, byte});
      if (closes) strand.kind = Strand::kClosedName;
      return !closes || stop(strand);
    }
    default:
      return false;
  }
}

bool Strands::is_complete(u32 state) {
  return std::ranges::any_of((*this)[state], [&](const Strand& strand) {
    const std::optional<Stop> end = stop(strand, false);
    return end && offers.finisher.is_end(end->config);
  });
}

std::string Strands::text(const Strand& strand) const {
  std::string text;
  for (u32 at = strand.text; at != kNone; at = letters_[at].before)
    text += static_cast<char>(letters_[at].byte);
  Meter::spend(text.size());
  std::ranges::reverse(text);
  return text;
}

std::optional<Stop> Strands::stop(const Strand& strand, bool is_asked) {
  if (strand.kind == Strand::kStart) return Stop{offers.config(strand.owner), language.no_bar()};
  if (strand.kind == Strand::kList) {
    const Offer& offer = offers[strand.owner];
    if (!offer.list->literals.has_ended(strand.literal)) return std::nullopt;
    return stop_of_word(offer, offer.list->entry(strand.literal.begin));
  }
  if (!lexeme(strand).accepts(strand.cursor)) return std::nullopt;
  if (strand.kind < Strand::kName) return stop_of_pattern(strand);
  if (strand.kind == Strand::kName && language.patterns[strand.pattern].is_bracketed())
    return std::nullopt;
  const Name name = lexicon.intern(lexicon.text_of(text(strand), style(strand)));
  return stop_of_name(strand, name, is_asked);
}

Stop Strands::stop_of_pattern(const Strand& strand) {
  const bool is_blank = strand.kind == Strand::kBlank;
  return {is_blank ? offers.config(strand.owner) : *offers.after(offers[strand.owner]),
          language.patterns[strand.pattern].bar};
}

std::optional<Stop> Strands::stop_of_word(const Offer& offer, const WordList::Entry& entry) {
  const std::optional<Config> config = offers.after(offer, entry.name, entry.style);
  return config ? std::optional(Stop{*config, entry.bar}) : std::nullopt;
}

std::optional<Stop> Strands::stop_of_name(const Strand& strand, Name name, bool is_asked) {
  const std::optional<Config> config = offers.after(offers[strand.owner], name, style(strand));
  if (!config || (is_asked && !offers.scout.can_finish(*config))) return std::nullopt;
  return Stop{*config, language.patterns[strand.pattern].bar};
}

u32 Strands::bar_in_plans(const Strand& strand, const Stop& stop) const {
  const bool is_name = strand.kind >= Strand::kList && offers[strand.owner].move->reads_name();
  return is_name ? language.style(0).bar : stop.bar;
}

std::array<std::pair<const WordList*, LiteralCursor>, 2> Strands::known_names(
    const Strand& strand) {
  const std::span mentioned = offers.ledger.mentioned(offers[strand.owner].from.scope);
  const std::string written = text(strand);
  const auto follow = [&](const WordList& list) {
    LiteralCursor cursor = list.literals.start();
    const bool has_some = std::ranges::all_of(
        written, [&](char byte) { return list.step(cursor, static_cast<u8>(byte)); });
    return std::pair(&list, has_some ? cursor : LiteralCursor{});
  };
  return {follow(lexicon.spellings(mentioned, language.style_count())),
          follow(*language.known_spellings)};
}

}  // namespace mw::names
