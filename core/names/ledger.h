// What is bound and what is owed, at one point of a text.
//
// A scope binds names to records, which are lists of fields, and exports fields of its own. Until
// it begins to bind, each use of a field is a debt; when it is sealed, each debt must be paid, here
// or further out. A scope holds its parent, and equal scopes have one id, so a whole ledger is one
// integer. A scope that has closed is a record.
//
// An operation fails only where the text is already wrong. Whether the debts can still be paid is
// for the finisher to find out.
#pragma once

#include "names/lexicon.h"

namespace mw::names {

// The bits that the ledger reads. A call's return restores the lower half, and closing a scope the
// upper one.
inline constexpr u32 kSeesBindings = 1, kSeesExports = 2, kSeesOutward = 4, kKeepsName = 8;
inline constexpr u32 kCallBits = 0xFFFF;
inline u32 refused_marks(u32 bits) { return bits >> 4 & 15; }
inline u32 marks(u32 bits) { return bits >> 16 & 15; }

// A point between two words, with all that its future depends on.
struct Config {
  std::array<u64, 4> key() const {
    return {pack(state, stack), pack(scope, bits), pack(qualifier, name), spent};
  }

  // With no scope, it stands for this point under any ledger, and its name only says whether the
  // use in hand has been kept.
  bool has_scope() const { return scope != kNone; }
  Config without_scope() const { return {state, stack, kNone, bits, kNoName, Name{0}}; }
  Config with_scope_of(const Config& other) const {
    const bool keeps = name != kNoName;
    return {state,
            stack,
            other.scope,
            bits,
            keeps ? other.qualifier : kNoName,
            keeps ? other.name : kNoName,
            other.spent};
  }

  u32 state = 0;
  u32 stack = kNone;
  u32 scope = 0;
  u32 bits = 0;
  Name qualifier = kNoName;  // these two are the use in hand
  Name name = kNoName;
  u32 spent = 0;
};

struct Binding {
  bool operator==(const Binding&) const = default;

  Name name;
  u32 record;
  u32 merged = 0;  // the names of those fields that count as an earlier binding's
};

struct Use {
  enum Duty : u32 { kHere, kHereOrOutside, kNotHere };

  bool operator==(const Use&) const = default;

  Name qualifier;
  Name name;  // kNoName for all fields
  Duty duty = kHere;
};

struct Export {
  enum Kind : u32 { kAnonymous, kNamed, kUsed, kAll };

  Kind kind;
  Name qualifier, name;
  u32 marks = 0;
};

struct Scope {
  enum Phase : u32 { kOwing, kBinding, kSealed };

  u32 parent = kNone;
  u32 outer_bits = 0;
  u32 depth = 0;
  Phase phase = kSealed;
  u32 feeds_parent = false;
  u32 width = 0;  // that its exports must have, if not 0
  u32 weight = 0;
  u32 bindings = 0, uses = 0, exports = 0, definitions = 0, labels = 0, owed_labels = 0;
  u32 adopted = kNone;  // a record that stands for its exports
  u32 hand = kNone;     // a record that is about to be bound, defined or adopted
  Name hand_name = kNoName;
  Name declared = kNoName;  // whose definition is under way
  u32 heading = 0;          // that one's fields
};

class Ledger {
 public:
  // Among a field's marks: its bare name means it, in the scope that exported it.
  static constexpr u32 kAddressable = 16;

  struct Matches {
    u32 count = 0;
    u32 merged = 0;
    bool has_binding = false;
    u32 values = 0;
  };

  struct Resolved {
    u32 scope;
    u32 values;
  };

  explicit Ledger(Lexicon& names) : lexicon(names), language(names.language) { scopes.intern({}); }

  // Leaves the state alone. After false, the rest is spoilt.
  bool apply(const Move& move, Config& config, Name name = kNoName);

  Matches matches(const Scope& scope, Use use);
  std::optional<Resolved> resolve(u32 scope, u32 bits, Use use, bool is_direct = false);
  // Of the use in hand, or null.
  const WordList* values(const Config& config);
  // Whether one of them has a field with no name, or with one that such a field may answer to.
  bool has_implicit(std::span<const Binding> some);
  u32 width(const Scope& scope);
  const Record& record(u32 id);
  const Record& exported(u32 scope) { return record(size32(language.records) + scope); }
  // The definitions in sight, the innermost first.
  std::vector<Binding> definitions_in(u32 scope);
  // All the names that it holds, sorted by id.
  std::span<const Name> mentioned(u32 scope);
  bool is_unknown(Name name, u32 scope) {
    return !lexicon.is_known(name) && !std::ranges::binary_search(mentioned(scope), name);
  }

  std::size_t bytes() const;

  Lexicon& lexicon;
  const Language& language;
  Pool<Scope> scopes;
  Lists<Binding> bindings;
  Lists<Use> uses;
  Lists<Export> exports;
  Lists<Name> names;

 private:
  bool change(const Move& move, Config& config, Scope& scope, Name name);
  void open(const Move& move, const Config& config, Scope& scope);
  bool close(const Move& move, Config& config, Scope& scope);
  bool seal(Scope& scope);
  bool can_qualify(u32 scope, u32 bits, Name name);
  bool use(Config& config, Name name);
  bool use_export(const Move& move, const Config& config, Name name);
  bool add_export(Scope& scope, Export field);
  bool load(const Move& move, u32 id, Scope& scope, Name name);
  bool bind(Scope& scope, Name name);
  bool merge(Scope& scope, Name name);
  bool merge_all(Scope& scope);
  bool is_settled(const Scope& scope);
  bool has_star(const Scope& scope) const;

  // In records.cpp.
  u32 as_record(Scope scope);
  u32 with_heading(u32 heading, u32 record);
  Record make_record(const Scope& scope);

  StableMap<u64, Record> records_;
  std::size_t record_bytes_ = 0;
  FlatMap<u64, u32> mentioned_;
};

}  // namespace mw::names
