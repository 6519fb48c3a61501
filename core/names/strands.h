// Reads bytes. A strand is a word under way, and a state is all the strands that a text has left.
//
// A word ends only when a byte comes that it does not bar, and the words that begin with that byte
// become strands. Every strand can be finished.
#pragma once

#include "names/offers.h"

namespace mw::names {

struct Strand {
  enum Kind : u32 { kStart, kBlank, kPattern, kList, kName, kClosedName };

  Kind kind;
  u32 owner;        // a point for the first two kinds, and otherwise an offer
  u32 pattern = 0;  // of a blank, a pattern or a name
  Cursor cursor{};
  LiteralCursor literal{};
  u32 text = kNone;  // of a name, as it was written
};

// Where a word has ended.
struct Stop {
  Config config;
  u32 bar;
};

class Strands {
 public:
  using IsEnough = std::function<bool(std::string_view)>;

  // A name under way is finished as an unknown one by no more letters than this.
  static constexpr u32 kMostAddedLetters = 2;
  // It is finished as a known one in no more ways than this.
  static constexpr u32 kMostKnownTried = 200;

  explicit Strands(Offers& source);

  // kNone if no strand is left.
  u32 step(u32 state, u8 byte);
  bool is_complete(u32 state);
  // It lasts as long as the states do.
  std::span<const Strand> operator[](u32 state) const { return states_[state]; }

  // Those that begin at a point with one of the bytes. Only a list's first bytes may be barred.
  // Fixed words are passed over, unjudged, unless they are wanted.
  template <class Visit, class IsWanted>
  void for_each_beginning(u32 id, u32 bar, ByteSketch bytes, Visit visit, IsWanted is_wanted) {
    const auto begin = [&](Strand::Kind kind, u32 owner, u32 pattern) {
      const Pattern& one = language.patterns[pattern];
      if ((one.first_bytes & bytes) && !language.bars[bar].bytes[one.first_byte])
        visit(Strand{kind, owner, pattern, *lexicon.start(pattern).cursor});
    };
    const Offers::Point point = offers.expanded(id);
    for (u32 blank = language.first_blank; point.turns_of == kNone && blank < language.first_style;
         ++blank)
      begin(Strand::kBlank, id, blank);
    bytes &= language.bars[bar].others & point.first_bytes;
    for (u32 at = point.first; bytes != 0 && at < point.end; ++at) {
      if (!(offers[at].first_bytes & bytes)) continue;
      const Move& move = *offers[at].move;
      if (move.op == Op::kWords && !offers[at].is_judged &&
          !is_wanted(language.word_lists[move.first]))
        continue;
      const Offer& offer = offers.judged(at);
      offers.scout.name_uses += offer.depends_on_names;
      if (offer.takes_pattern) begin(Strand::kPattern, at, offer.move->first);
      if (offer.list && (offer.list->first_bytes & bytes))
        visit(Strand{Strand::kList, at, 0, {}, offer.list->literals.start()});
      for (u32 style = 0; style < offer.open_styles; ++style)
        begin(Strand::kName, at, language.first_style + style);
    }
  }

  Lexeme& lexeme(const Strand& strand) const { return *lexicon.start(strand.pattern).lexeme; }
  u32 style(const Strand& strand) const { return strand.pattern - language.first_style; }
  std::string text(const Strand& strand) const;
  // Nothing if it cannot end here. `is_asked` says whether the finisher must have agreed.
  std::optional<Stop> stop(const Strand& strand, bool is_asked = true);
  // Of a blank or a pattern; and of a word of a list.
  Stop stop_of_pattern(const Strand& strand);
  std::optional<Stop> stop_of_word(const Offer& offer, const WordList::Entry& entry);
  std::optional<Stop> stop_of_name(const Strand& strand, Name name, bool is_asked = true);
  // The finisher spaces all names as it does bare ones.
  u32 bar_in_plans(const Strand& strand, const Stop& stop) const;
  // The lists of names that a name under way may be the start of, each with its cursor.
  std::array<std::pair<const WordList*, LiteralCursor>, 2> known_names(const Strand& strand);

  // With `is_thorough`, by both policies and for all the words that a strand can become.
  void for_each_ending(u32 state, bool is_thorough, const IsEnough& is_enough);

  std::size_t bytes() const {
    return state_bytes_ + keys_.bytes() + letters_.bytes() + steps_.bytes();
  }

  Offers& offers;
  Lexicon& lexicon;
  const Language& language;

 private:
  struct Letter {
    u32 before, byte;
  };

  bool step(Strand& strand, u8 byte);
  u32 intern(std::vector<Strand>& strands);

  // In endings.cpp. True once an ending was enough.
  bool end(const Strand& strand, bool is_thorough, const IsEnough& is_enough);
  bool end_after(const Strand& strand, std::string_view rest, const std::optional<Stop>& stop,
                 bool is_thorough, const IsEnough& is_enough);
  std::optional<std::pair<std::string, Name>> as_unknown(const Strand& strand);

  Interner keys_;
  std::vector<std::vector<Strand>> states_;
  std::size_t state_bytes_ = 0;
  Pool<Letter> letters_;
  FlatMap<u64, u32> steps_;
  std::vector<Strand> next_;
};

}  // namespace mw::names
