// The texts that finish a state: the rest of a word, and then the finisher's way.
//
// The sifter admits a token by bounds on some of these, so it must count no ending that is not
// written here.
#include "names/strands.h"

namespace mw::names {

void Strands::for_each_ending(u32 state, bool is_thorough, const IsEnough& is_enough) {
  for (const Strand& strand : (*this)[state]) {
    if (end(strand, is_thorough, is_enough)) return;
  }
}

bool Strands::end(const Strand& strand, bool is_thorough, const IsEnough& is_enough) {
  const auto after = [&](std::string_view rest, const std::optional<Stop>& stop) {
    return end_after(strand, rest, stop, is_thorough, is_enough);
  };
  if (strand.kind == Strand::kBlank || strand.kind == Strand::kPattern)
    return after(rest_of(lexeme(strand), strand.cursor), stop_of_pattern(strand));
  if (strand.kind == Strand::kList) {
    const Offer& offer = offers[strand.owner];
    const auto [begin, end, depth] = strand.literal;
    for (u32 at = begin; at < (is_thorough ? end : begin + 1); ++at) {
      if (after(offer.list->literals[at].substr(depth), stop_of_word(offer, offer.list->entry(at))))
        return true;
    }
    return false;
  }
  if (after("", stop(strand))) return true;
  if (strand.kind != Strand::kName) return false;
  if (const auto unknown = as_unknown(strand);
      unknown && after(unknown->first, stop_of_name(strand, unknown->second)))
    return true;
  if (!is_thorough) return false;
  for (const auto& [list, cursor] : known_names(strand)) {
    for (u32 at = cursor.begin, tried = 0; at < cursor.end && tried < kMostKnownTried; ++at) {
      if (list->entry(at).style != style(strand)) continue;
      ++tried;
      const std::string_view rest = list->literals[at].substr(cursor.depth);
      if (after(rest, stop_of_name(strand, list->entry(at).name))) return true;
    }
  }
  return false;
}

bool Strands::end_after(const Strand& strand, std::string_view rest,
                        const std::optional<Stop>& stop, bool is_thorough,
                        const IsEnough& is_enough) {
  if (!stop) return false;
  for (const Policy policy : {Policy::kWritten, Policy::kLoaded}) {
    const u32 way = offers.finisher.way(stop->config, policy);
    if (way == kNone) continue;
    std::string text(rest);
    offers.finisher.for_each_piece(bar_in_plans(strand, *stop), way,
                                   [&](std::string_view piece, std::size_t) { text += piece; });
    if (is_enough(text)) return true;
    if (!is_thorough) break;
  }
  return false;
}

// The bytes that finish a name so that it is like the blurred ones, and that name.
std::optional<std::pair<std::string, Name>> Strands::as_unknown(const Strand& strand) {
  const Pattern& pattern = language.patterns[strand.pattern];
  Lexeme& automaton = lexeme(strand);
  Cursor cursor = strand.cursor;
  std::string rest;
  const auto add = [&](u8 byte) {
    rest += static_cast<char>(byte);
    return automaton.step(cursor, byte);
  };
  while (!cursor.is_between_characters()) add(automaton.best_byte(cursor));
  const bool is_doubled = pattern.is_quoted() && !pattern.is_bracketed();
  if (is_doubled && automaton.accepts(cursor) && !add(pattern.closing)) return std::nullopt;

  const std::string written = text(strand);
  const std::string closing(pattern.is_quoted(), static_cast<char>(pattern.closing));
  // No letters, then each one, then each two.
  for (u32 number = 0; number <= 26 * 27; ++number) {
    std::string letters;
    for (u32 left = number; left > 0; left = (left - 1) / 26)
      letters += static_cast<char>('a' + (left - 1) % 26);
    Cursor end = cursor;
    if (!step_all(automaton, end, is_doubled ? letters + closing : letters) ||
        !automaton.accepts(end))
      continue;
    const std::string whole = rest + letters + closing;
    const Name name = lexicon.intern(lexicon.text_of(written + whole, style(strand)));
    if (offers.ledger.is_unknown(name, offers[strand.owner].from.scope) &&
        (pattern.is_quoted() || !lexicon[name].is_implicit))
      return std::pair(whole, name);
  }
  return std::nullopt;
}

}  // namespace mw::names
