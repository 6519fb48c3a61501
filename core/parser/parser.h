// An Earley parser over lexemes, whose sets are named by their contents and not by a position.
//
// Equal contexts get equal ids, so a step from a set over a terminal is computed once and a whole
// parse stack is one integer. Sets are never changed or dropped, so forking and rolling back copy
// nothing here. A parser belongs to one matcher and its forks, and is not thread-safe.
//
// Where a text has many readings, contexts.cpp and covering.cpp keep the sets few and small.
#pragma once

#include "grammar/grammar.h"
#include "unique/memory.h"

namespace mw {

enum SetId : u32 { kNoSet = kNone };
enum ExpectId : u32 {};

// Where an object is. An item's state holds this, and above it the member under way.
enum class Phase : u32 {
  kClosed,
  kUnopened,
  kOpened,
  kBeforeKey,
  kBeforeColon,
  kBeforeValue,
  kAfterValue,
  kAfterCase  // becomes kAfterValue on arrival; see parser/cases.cpp
};

// A rule or object under way.
struct Item {
  // In `state`: the symbol just before it is an item that must be remembered.
  static constexpr u32 kEndsDistinctItem = u32{1} << 31;
  static constexpr u32 kPhaseBits = 3;

  static u32 object_state(Phase phase, MemberId member = 0) {
    return member << kPhaseBits | static_cast<u32>(phase);
  }
  Phase phase() const { return static_cast<Phase>(state & ((1 << kPhaseBits) - 1)); }
  MemberId member() const { return state >> kPhaseBits; }

  SymbolId symbol;
  u32 state;
  u32 frame;     // the count of a plain rule; for others the number of their `Frame`
  SetId origin;  // where it was called, or as much of that set as it needs

  auto operator<=>(const Item&) const = default;
};

enum class Expecting : u8 { kLexeme, kLiterals, kTokens, kScoped, kListedKey, kUnlistedKey };

// A terminal that a set can take.
struct Expect {
  Expecting kind;
  bool next_is_guessed = false;
  SymbolId symbol;  // for a listed key, the object
  SetId set;
  u32 first_item;
  u32 item_count;
  u32 item_offset;          // see unique/memory.h
  MemberId member = kNone;  // of an unlisted key
  SetId next = kNoSet;
};

// A call of a rule or an object that a set makes.
struct Call {
  SymbolId symbol;
  u32 item_offset;
  Item next;  // the caller, once the call returns
  // Of a symbol's first call in a set, for contexts.cpp.
  SetId context = kNoSet;
  u32 open_at = kNone;
};

// What stands as the origin of an item that began in a set.
enum class Role : u8 {
  kHasContexts,  // its symbol's context
  kOrigin,       // the set itself, where there is nothing to leave out or the text matters
  kContext       // the set is a context, and has only calls
};

struct Set {
  u32 first_call, call_count;
  u32 first_expect, expect_count;
  bool accepting;
  Role role = Role::kHasContexts;
  Exposure exposure{};
  // Of a context, a bit for each length (modulo 64) of the shortest ways to finish its stacks. Of
  // any other set, the bytes that its terminals can begin with.
  u64 sketch = 0;
};

// How far an object or a distinct array has got. An object's frame also has a bit for each member
// that has come.
struct Frame {
  SymbolId symbol;
  u32 count = 0;
  u32 unlisted_keys = 0;
  u32 item_offset = 0;
  Seen seen{};
  u32 has_repeat = false;  // of an array that needs one
};

class Parser {
 public:
  explicit Parser(const Grammar& grammar);

  const Grammar& grammar() const { return grammar_; }
  Memory& memory() { return memory_; }
  const Memory& memory() const { return memory_; }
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
  // True only if all that can follow the second set, or the second lexeme, can follow the first.
  bool covers(SetId a, SetId b);
  bool covers(ExpectId a, ExpectId b);

  // What it held a few sets ago.
  std::size_t bytes() const { return bytes_; }
  // Throws if what it holds, and so many more bytes, is over `Limits.matcher_bytes`.
  void check_memory(std::size_t more);
  // The readers of names hold so many more bytes, which count as the parser's.
  void add_bytes_of_names(std::size_t bytes) {
    bytes_of_names_ += bytes;
    check_memory(0);
  }

  // The items that began before the set and can go on. They follow whether it accepts in its key.
  std::span<const Item> kernel(SetId id) const {
    const Words words = set_keys_[id].subspan(1);
    return {reinterpret_cast<const Item*>(words.data()), words.size_bytes() / sizeof(Item)};
  }

  // A set that accepts once this item alone has ended, or a rule or object from its start.
  SetId set_of(Item item);
  SetId set_of(SymbolId symbol) { return set_of(begin_item(symbol, kNoSet)); }

  // The items after a terminal; for a key, the one before it.
  std::span<const Item> items_of(ExpectId id) const {
    return {scanned_.data() + expects_[id].first_item, expects_[id].item_count};
  }
  std::span<const Call> calls(SetId id) const {
    return {calls_.data() + sets_[id].first_call, sets_[id].call_count};
  }
  std::span<const Call> calls(SetId id, SymbolId symbol) const;
  // A call's number among all that the parser has.
  u32 number_of(const Call& call) const { return static_cast<u32>(&call - calls_.data()); }

  bool is_object(const Item& item) const { return grammar_.kind(item.symbol) == Kind::kObject; }
  bool has_frame(const Item& item) const {
    return is_object(item) || grammar_.rule(item.symbol).remembers_items();
  }
  const Frame& frame(const Item& item) const { return frames_[item.frame].frame; }
  u32 count_of(const Item& item) const {
    return grammar_.rule(item.symbol).remembers_items() ? frame(item).count : item.frame;
  }

  // For an object.
  Choices choices(const Item& item) const { return frames_[item.frame].choices; }
  const u32* allowed_members(const Item& item) const {
    return &allowed_[frames_[item.frame].allowed];
  }
  Progress progress(const Item& item) const {
    return progress(frame(item), frame_keys_[item.frame]);
  }

  // For a key that is expected.
  const Item& item_of(ExpectId id) const { return scanned_[expects_[id].first_item]; }
  const ObjectShape& object_of(ExpectId id) const { return grammar_.object(item_of(id).symbol); }

 private:
  // A frame's key is its own words, then an object's bits.
  static constexpr std::size_t kFrameWords = sizeof(Frame) / sizeof(u32);

  struct StoredFrame {
    Frame frame;
    Choices choices{};
    u32 allowed = 0;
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

  struct ContextSearch {
    std::vector<std::pair<u32, u32>> path;  // a symbol, and its next call to follow
    std::vector<u32> open;                  // symbols that have no context yet
    std::vector<u32> group_starts;          // in `open`
  };

  template <class Visit>
  void for_each_edge(const Item& item, Visit visit);
  bool can_end(const Item& item) const;
  bool only_ends(const Item& item) const;
  Item begin_item(SymbolId symbol, SetId origin);
  u32 intern_frame(const Frame& frame);
  static Progress progress(const Frame& frame, Words key) {
    // A key that is still like a known one is no longer than that is.
    const u32 in_the_way = std::min(frame.unlisted_keys, frame.seen.longest + frame.seen.guessed);
    return {frame.count, frame.unlisted_keys, in_the_way, key.data() + kFrameWords};
  }

  SetId scan_anew(ExpectId id, u32 detail, Text& text);
  std::optional<Item> after_key(ExpectId id, u32 detail, Text& text);
  Item after_case(const Item& item);
  bool join_cases(Item& into, const Item& other);
  void join_cases(std::vector<Item>& items);
  Item after_item_that_may_repeat(const Item& item, Text& text);
  void arrive(Item item, Text& text);
  SetId complete(Text& text);
  SetId unite(std::span<const SetId> sets);
  SetId intern_set(bool accepting);
  void expand(SetId id);
  void expect_keys(SetId id, const Item& item, u32 item_offset);
  Item skip_tail_calls(Item next, SetId id);
  std::pair<u32, bool> intern_key(Words key);

  // In contexts.cpp.
  bool is_context(SetId id) const { return id < sets_.size() && sets_[id].role == Role::kContext; }
  SetId context_of(SetId id, SymbolId symbol);
  SetId intern_context(SetId id, Words group);
  u64 sketch_lengths(const Item& next) const;

  // In covering.cpp.
  bool count_covers(const Item& a, const Item& b) const;
  bool context_covers(SetId a, SetId b, u32 depth);
  template <class Entry, class OriginCovers>
  bool covers_all(std::span<const Entry> some, std::span<const Entry> others,
                  OriginCovers origin_covers);
  // Sorts items or calls too.
  template <class Entry>
  void drop_covered(std::vector<Entry>& entries);

  const Grammar& grammar_;
  Interner set_keys_;
  std::vector<Set> sets_;
  std::vector<Call> calls_;
  std::vector<Expect> expects_;
  std::vector<Item> scanned_;
  FlatMap<u64, SetId> key_scans_;
  FlatMap<u64, SetId> merges_;
  FlatMap<u64, bool> covers_;

  Interner frame_keys_;
  std::vector<StoredFrame> frames_;
  std::vector<u32> allowed_;
  Memory memory_;

  ItemSet pending_;
  std::vector<Item> kernel_;
  std::vector<Call> terminals_;
  std::vector<u32> words_;
  ContextSearch context_search_;
  std::vector<Call> context_calls_;
  std::vector<u32> context_key_;
  std::size_t bytes_ = 0;
  std::size_t bytes_of_names_ = 0;
  bool used_text_ = false;
};

}  // namespace mw
