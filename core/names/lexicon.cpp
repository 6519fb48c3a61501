#include "names/lexicon.h"

namespace mw::names {

std::string rest_of(Lexeme& lexeme, Cursor cursor) {
  std::string rest;
  while (!lexeme.accepts(cursor)) {
    Meter::spend(2);
    rest += static_cast<char>(lexeme.best_byte(cursor));
    lexeme.step(cursor, static_cast<u8>(rest.back()));
  }
  return rest;
}

bool step_all(Lexeme& lexeme, Cursor& cursor, std::string_view text) {
  return std::ranges::all_of(text,
                             [&](char byte) { return lexeme.step(cursor, static_cast<u8>(byte)); });
}

Lexicon::Lexicon(const Language& source, const Alphabet& alphabet, const Limits& limits)
    : language(source), alphabet_(alphabet), known_count_(size32(source.known)) {
  for (const Pattern& pattern : language.patterns) {
    const std::shared_ptr<Lexeme> lexeme = find_lexeme(pattern.code, alphabet, limits);
    starts_.push_back({lexeme, lexeme->start(pattern.least, pattern.most)});
  }
}

bool Lexicon::precedes(Name a, Name b) const {
  const std::string &one = (*this)[a].spelled, &other = (*this)[b].spelled;
  return one.size() != other.size() ? one.size() < other.size() : one < other;
}

Name Lexicon::find(std::string_view lowered) const {
  if (const auto known = language.names.find(lowered); known != language.names.end())
    return known->second;
  const auto met = names_.find(lowered);
  return met == names_.end() ? kNoName : met->second;
}

Name Lexicon::add(NameInfo info) {
  bytes_ += 2 * (sizeof info + info.text.size());
  met_.push_back(std::move(info));
  return Name{known_count_ + size32(met_) - 1};
}

Name Lexicon::intern(std::string_view lowered) {
  if (const Name name = find(lowered); name != kNoName) return name;
  const Name name = add(described(lowered));
  return names_[met_.back().text] = name;
}

std::string Lexicon::text_of(std::string_view spelled, u32 style) const {
  const Pattern& pattern = language.style(style);
  if (!pattern.is_quoted() || spelled.size() < 2) return lower(spelled);
  std::string text;
  for (std::size_t at = 1; at + 1 < spelled.size(); ++at) {
    text += static_cast<char>(lower(byte_at(spelled, at)));
    at += byte_at(spelled, at) == pattern.closing;
  }
  return text;
}

Name Lexicon::blurred(std::size_t length, bool is_implicit, u32 number) {
  const u64 key = pack(static_cast<u32>(length), 2 * number + is_implicit);
  if (const Name* known = blurred_.find(key)) return *known;
  const std::string text(length, '\xFF');
  const Name name = add({text, text, false, is_implicit, false, true});
  return *blurred_.insert(key, name).first;
}

NameInfo Lexicon::described(std::string_view lowered) const {
  NameInfo info;
  info.text = lowered;
  describe(info);
  return info;
}

bool Lexicon::matches(u32 pattern, std::string_view text) const {
  auto [lexeme, cursor] = std::pair(starts_[pattern].lexeme.get(), starts_[pattern].cursor);
  return cursor && step_all(*lexeme, *cursor, text) && lexeme->accepts(*cursor);
}

std::string Lexicon::quoted(std::string_view text, const Pattern& style) const {
  std::string spelled(1, static_cast<char>(style.opening));
  for (const char byte : text) {
    if (byte == style.closing && style.is_bracketed()) return {};
    spelled.append(byte == style.closing ? 2 : 1, byte);
  }
  spelled += static_cast<char>(style.closing);
  return spelled;
}

void Lexicon::describe(NameInfo& info) const {
  Meter::spend(8 + info.text.size());
  info.is_bare = matches(language.first_style, info.text);
  info.is_implicit = is_implicit(info.text);
  if (info.is_bare && !info.is_reserved) {
    info.spelled = info.text;
  } else if (language.style_count() > 1) {
    const std::string spelled = quoted(info.text, language.style(1));
    if (alphabet_.spells(spelled)) info.spelled = spelled;
    info.is_odd = !info.spelled.empty() && !matches(language.first_style + 1, spelled);
  }
}

WordList Lexicon::spell_all(std::span<const Name> names, u32 styles, bool with_reserved) const {
  std::vector<std::string> texts;
  std::vector<WordList::Entry> entries;
  for (const Name name : names) {
    const NameInfo& info = (*this)[name];
    for (u32 style = 0; style < std::max(styles, 1u); ++style) {
      if (style == 0 && styles > 0 && (!info.is_bare || (info.is_reserved && !with_reserved)))
        continue;
      // Only its opening byte is ever asked for.
      const std::string text = info.is_blurred ? std::string(info.text.size(), 'a') : info.text;
      texts.push_back(style == 0 ? text : quoted(text, language.style(style)));
      entries.push_back({language.style(style).bar, name, style});
    }
  }
  return {texts, std::move(entries), true, alphabet_};
}

const WordList& Lexicon::spellings(std::span<const Name> names, u32 styles) {
  const u64 key = pack(lists_.intern(names), styles);
  if (const auto known = spellings_.find(key); known != spellings_.end()) return known->second;
  const WordList& list = spellings_.emplace(key, spell_all(names, styles)).first->second;
  bytes_ += sizeof list + 64 * list.entries.size();
  return list;
}

}  // namespace mw::names
