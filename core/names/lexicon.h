// The names that one matcher has met, and their spellings. Names ignore the case of ASCII letters.
//
// A blurred name stands for every unknown name of some length. No text can spell it.
#pragma once

#include "names/language.h"
#include "names/pool.h"

namespace mw::names {

// A short way to finish.
std::string rest_of(Lexeme& lexeme, Cursor cursor);
bool step_all(Lexeme& lexeme, Cursor& cursor, std::string_view text);

class Lexicon {
 public:
  struct Start {
    std::shared_ptr<Lexeme> lexeme;
    std::optional<Cursor> cursor;
  };

  Lexicon(const Language& language, const Alphabet& alphabet, const Limits& limits);

  const Start& start(u32 pattern) const { return starts_[pattern]; }
  bool is_known(Name name) const { return name < known_count_; }
  const NameInfo& operator[](Name name) const {
    return is_known(name) ? language.known[name].info : met_[name - known_count_];
  }
  // Shorter names first. Unlike their ids, this order does not depend on what has been met.
  bool precedes(Name a, Name b) const;

  // kNoName if it has not been met.
  Name find(std::string_view lowered) const;
  Name intern(std::string_view lowered);
  // Of a whole word in that style.
  std::string text_of(std::string_view spelled, u32 style) const;
  // Those with different numbers are different names.
  Name blurred(std::size_t length, bool is_implicit, u32 number = 0);
  NameInfo described(std::string_view lowered) const;
  // A field's place, counted from 1, as a name; and back.
  Name place(u32 number) { return intern(std::to_string(number)); }
  u32 number_of(Name place) const { return static_cast<u32>(std::stoul((*this)[place].text)); }

  bool is_implicit(std::string_view lowered) const { return matches(size32(starts_) - 1, lowered); }
  // Fills in what follows from the text.
  void describe(NameInfo& info) const;
  // In each of the first `styles` styles; with 0, just as their texts stand.
  WordList spell_all(std::span<const Name> names, u32 styles, bool with_reserved = false) const;
  const WordList& spellings(std::span<const Name> names, u32 styles);

  std::size_t bytes() const { return bytes_ + lists_.bytes(); }

  const Language& language;

 private:
  bool matches(u32 pattern, std::string_view text) const;
  // Empty if the style cannot hold it.
  std::string quoted(std::string_view text, const Pattern& style) const;
  Name add(NameInfo info);

  const Alphabet& alphabet_;
  u32 known_count_;
  std::vector<Start> starts_;
  std::deque<NameInfo> met_;
  std::unordered_map<std::string_view, Name> names_;
  FlatMap<u64, Name> blurred_;
  Lists<Name> lists_;
  StableMap<u64, WordList> spellings_;
  std::size_t bytes_ = 0;
};

}  // namespace mw::names
