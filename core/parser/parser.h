// An Earley parser over lexemes, whose sets are named by their contents and not by a position.
//
// Equal contexts get equal ids, so a step from a set over a terminal is computed once and a whole
// parse stack is one integer. Sets are never changed or dropped, so forking and rolling back copy
// nothing here. A parser belongs to one matcher and its forks, and is not thread-safe.
//
// Two steps depend on the text itself: ending an unlisted key, and ending an item of a distinct
// array. Masks take them without the text, guessing that the value is new, and check the few tokens
// for which that guess may be wrong (see matcher/mask.h).
#pragma once

#include "parser/grammar.h"
#include "parser/values.h"

namespace mw {

enum SetId : u32 { kNoSet = kNone };
enum ExpectId : u32 {};

// A rule or object under way.
struct Item {
  // In `state`: the symbol just before it is an item that must be remembered.
  static constexpr u32 kEndsDistinctItem = u32{1} << 31;

  SymbolId symbol;
  u32 state;
  u32 frame;     // the count of a plain rule; for others an id of what they have seen
  SetId origin;  // where it was called

  auto operator<=>(const Item&) const = default;
};

// An item that was refused because its array has it already, if it holds no such array itself.
struct Repeat {
  std::size_t start = SIZE_MAX;  // in the text
  u32 among = 0;                 // items, itself included
};

// The output so far, for the steps that need it.
struct Text {
  std::string_view bytes;
  std::size_t known_from = 0;  // a value that begins before this is guessed to be new
  bool tracked = false;        // whether strings of remembered values go into the track
  bool guessed = false;        // set by such a guess
  bool remembered = false;     // set when a value is remembered
  Repeat repeat{};

  static Text unknown() { return {{}, SIZE_MAX}; }
  bool is_unknown() const { return known_from == SIZE_MAX; }
};

enum class Expecting : u8 { kLexeme, kLiterals, kTokens, kListedKey, kUnlistedKey };

// An item that must differ from earlier ones is at risk. A risk is the offset in the text after
// which the item begins; 0 if there is none.
inline constexpr u32 kRiskAtUnknownOffset = kNone;

// A terminal that a set can take.
struct Expect {
  Expecting kind;
  bool next_is_guessed = false;
  SymbolId symbol;  // for a listed key, the object
  SetId set;
  u32 first_item;  // the items after the terminal; for a key, the one before it
  u32 item_count;
  u32 risk;
  MemberId member = kNone;  // of an unlisted key
  SetId next = kNoSet;
  Cost after = kImpossible;  // the cost of finishing once the terminal has ended
};

struct Set {
  u32 first_wait, wait_count;
  u32 first_expect, expect_count;
  u32 risk = 0;
  bool accepting;
  bool in_distinct_array = false;
  bool has_guesses = false;
  Cost cost = kImpossible;  // of finishing; known only after `Parser::cost`
};

class Parser {
 public:
  explicit Parser(const Grammar& grammar);

  const Grammar& grammar() const { return grammar_; }
  Track& track() { return track_; }
  SetId start() const { return SetId{0}; }
  // References last until the next set is made.
  const Set& operator[](SetId id) const { return sets_[id]; }
  const Expect& operator[](ExpectId id) const { return expects_[id]; }

  template <class Visit>
  void for_each_expect(SetId id, Visit visit) {
    const u32 first = sets_[id].first_expect;
    const u32 end = first + sets_[id].expect_count;
    for (u32 expect = first; expect < end; ++expect) visit(ExpectId{expect});
  }

  // The set after a terminal that ends the text, or kNoSet if it repeats a value. `detail` is a
  // listed key's member, or the offset at which an unlisted key begins.
  SetId scan(ExpectId id, u32 detail, Text& text) {
    const Expect& expect = expects_[id];
    return expect.next != kNoSet && !expect.next_is_guessed ? expect.next
                                                            : scan_anew(id, detail, text);
  }
  SetId scan_without_text(ExpectId id, u32 detail = 0) {
    Text text = Text::unknown();
    return expects_[id].next != kNoSet ? expects_[id].next : scan_anew(id, detail, text);
  }
  SetId merge(SetId a, SetId b);
  SetId merge(std::span<const SetId> sets);

  // For a key that is expected.
  const ObjectShape& object_of(ExpectId id) const { return grammar_.object(item_of(id).symbol); }
  const u32* allowed_members(ExpectId id) const {
    return &allowed_[frames_[item_of(id).frame].allowed];
  }
  u32 unlisted_count(ExpectId id) const { return frame_keys_[item_of(id).frame][kExtra]; }
  bool has_guessed_keys(ExpectId id) const { return frame_keys_[item_of(id).frame][kGuessed] != 0; }
  bool has_seen_key(ExpectId id, ValueId key) const {
    return values_.contains(ValueSetId{frame_keys_[item_of(id).frame][kValues]}, key);
  }

  // Upper bounds on the bytes that finish the text (costs.cpp).
  Cost cost(SetId id);
  // From a terminal's start; and from its end or, for a key, from anywhere inside it.
  Cost cost_through(ExpectId id);
  Cost cost_after(ExpectId id) {
    return expects_[id].after != kImpossible ? expects_[id].after : find_cost_after(id);
  }
  bool best_member_is_owed(ExpectId id) { return remainder(item_of(id)).best_is_owed; }
  MemberId best_member(ExpectId id) { return remainder(item_of(id)).best; }

 private:
  enum Phase : u32 {
    kClosed,
    kUnopened,
    kOpened,
    kBeforeKey,
    kBeforeColon,
    kBeforeValue,
    kAfterValue
  };
  static constexpr u32 kPhaseBits = 3;
  // A frame's words. kExtra is an object's count of unlisted keys, or an array's risk. kLongest is
  // the length of the longest remembered value. Last come an object's bits for the members seen.
  enum FrameWord : u32 { kSymbol, kCount, kExtra, kValues, kGuessed, kLongest, kSeen };

  struct Frame {
    Choices choices{};
    u32 allowed = 0;
    std::optional<Remainder> remainder;
  };

  struct Wait {
    SymbolId symbol;
    u32 risk;
    Item next;
    Cost cost = kImpossible;
  };

  class ItemSet {
   public:
    void clear() {
      items.clear();
      index_.clear();
    }
    void add(const Item& item);
    std::vector<Item> items;

   private:
    FlatMap<std::array<u64, 2>, bool> index_;
  };

  const Item& item_of(ExpectId id) const { return scanned_[expects_[id].first_item]; }
  bool is_object(const Item& item) const { return grammar_.kind(item.symbol) == Kind::kObject; }
  bool has_frame(const Item& item) const {
    return is_object(item) || grammar_.rule(item.symbol).distinct;
  }
  u32 count_of(const Item& item) const {
    return grammar_.rule(item.symbol).distinct ? frame_keys_[item.frame][kCount] : item.frame;
  }
  std::span<Wait> waits_for(SetId id, SymbolId symbol);

  template <class Visit>
  void for_each_edge(const Item& item, Visit visit);
  bool can_end(const Item& item) const;
  bool only_ends(const Item& item) const;
  Item begin_item(SymbolId symbol, SetId origin);
  u32 intern_frame();
  static Progress progress(Words frame) {
    // A key that is still like a known one is no longer than that is.
    const u32 in_the_way = std::min(frame[kExtra], frame[kLongest] + frame[kGuessed]);
    return {frame[kCount], frame[kExtra], in_the_way, frame.data() + kSeen};
  }

  SetId scan_anew(ExpectId id, u32 detail, Text& text);
  std::optional<Item> after_key(ExpectId id, u32 detail, Text& text);
  bool remember(std::optional<ValueId> value, Text& text);
  void arrive(Item item, Text& text);
  SetId complete(Text& text);
  SetId unite(std::span<const SetId> sets);
  SetId intern_set(bool accepting);
  void expand(SetId id);
  void expect_keys(SetId id, const Item& item, u32 risk);
  Item skip_tail_calls(Item next, SetId id);

  const Remainder& remainder(const Item& item);
  Cost rest(const Item& item);
  Cost cost_from(const Item& item);
  Cost find_cost_after(ExpectId id);
  void settle_prices(std::span<Wait> waits);
  void price_waits(SetId id);

  const Grammar& grammar_;
  Interner set_keys_;
  std::vector<Set> sets_;
  std::vector<Wait> waits_;
  std::vector<Expect> expects_;
  std::vector<Item> scanned_;
  FlatMap<u64, SetId> key_scans_;
  FlatMap<u64, SetId> merges_;

  Interner frame_keys_;
  std::vector<Frame> frames_;
  std::vector<u32> allowed_;
  Values values_;
  Track track_;

  ItemSet pending_;
  std::vector<Item> kernel_;
  std::vector<Wait> terminals_;
  std::vector<u32> words_;
  std::vector<SetId> unpriced_;
  bool used_text_ = false;
};

}  // namespace mw
