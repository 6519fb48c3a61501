// What a kind of lexeme must tell the lazy automaton: its classes of characters, and how a state,
// named by a short array, moves on each class.
#pragma once

#include <optional>

#include "base/cost.h"
#include "base/tables.h"
#include "base/unicode.h"

namespace mw {

using StateKey = std::vector<u32>;

// Characters that a lexeme cannot tell apart share a class.
struct Span {
  u32 first;
  u32 last;
  ClassId id;
};

struct Partition {
  // Splits `usable` by the sets. What lies in no set is dropped, unless `keep_rest`.
  // `members[i]` becomes the sorted classes of `sets[i]`.
  static Partition refine(const CharSet& usable, std::span<const CharSet> sets, bool keep_rest,
                          std::vector<std::vector<ClassId>>& members);

  ClassId class_of(u32 code) const {
    const auto span = std::ranges::lower_bound(spans, code, {}, &Span::last);
    return span != spans.end() && span->first <= code ? span->id : kNoClass;
  }

  std::vector<Span> spans;  // sorted
  std::vector<u32> sizes;   // characters in each class
};

// About the texts that lead from a state to acceptance.
struct Outlook {
  bool accepting = false;
  u32 least = 0;          // none is shorter; kUnbounded if there is none
  u32 most = kUnbounded;  // none is longer
  bool least_is_exact = false;
  bool most_is_exact = false;
  bool gapless = false;  // every length between the two occurs
  bool has_bounding = false;
  bool loop = false;  // they are all texts over one set of characters
  // If any text at all may come first, as in an unanchored search: the most that is then left to
  // do.
  u32 after_any_text = kUnbounded;
};

// Two states that many others lie between: a text that keeps `lower` alive keeps those alive, and
// then `upper`. So it is with texts that are accepted, unless `chars_left` is given.
template <class State>
struct Bounding {
  State lower, upper;
  std::optional<u32> chars_left;  // the most that any text leaves the state itself to do
};

class SparseMachine;

class Machine {
 public:
  virtual ~Machine() = default;

  virtual StateKey start() = 0;
  // False if no text follows. True does not promise that one does.
  virtual bool step(Words state, ClassId on, StateKey& next) = 0;
  virtual Outlook outlook(Words state) = 0;
  // For a state that is a set of characters with a count: the loop over that set.
  virtual std::optional<StateKey> as_loop(Words) { return std::nullopt; }
  // For a state with counts. Later attempts are closer, and shared by fewer states.
  virtual std::optional<Bounding<StateKey>> bound(Words, u32 /*attempt*/) { return std::nullopt; }
  // How many characters it can take to turn away from one text and finish another, if known.
  virtual std::optional<Cost> detour() const = 0;
  virtual std::size_t bytes() const = 0;
  virtual SparseMachine* as_sparse() { return nullptr; }

  Partition partition;
};

// One with many classes, of which a state moves on few, and with too many states to explore. It
// answers for itself what the automaton would find out by trying every class.
class SparseMachine : public Machine {
 public:
  SparseMachine* as_sparse() override { return this; }

  // The sorted classes that a state may move on. Asked before any step from it.
  virtual void list_ways(Words state, std::vector<ClassId>& ways) = 0;
  // The least length, from `least` up, of a text accepted from the state, or kUnbounded.
  virtual u32 shortest(Words state, u32 least) = 0;
  // As `Automaton::count`. Each class is one character.
  virtual u64 count(Words state, u32 least, u32 most, u64 cap) = 0;
};

// Reads a lexeme's code, which `ir/lexeme.py` wrote.
class CodeReader {
 public:
  explicit CodeReader(Words code) : rest_(code) {}

  Words take(std::size_t count) {
    if (count > rest_.size()) throw Misuse("the intermediate form is cut short");
    const Words taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  Words take_rest() { return take(rest_.size()); }
  u32 next() { return take(1)[0]; }
  u32 below(std::size_t end) {
    const u32 value = next();
    if (value >= end) throw Misuse("the intermediate form has an index out of range");
    return value;
  }
  bool done() const { return rest_.empty(); }

 private:
  Words rest_;
};

std::unique_ptr<Machine> make_pattern_machine(CodeReader code, const CharSet& usable);
std::unique_ptr<Machine> make_number_machine(CodeReader code, const CharSet& usable);
std::unique_ptr<Machine> make_quote_machine(CodeReader code, const CharSet& usable);

// The kinds of lexeme, by the first word of their code.
inline constexpr std::array kMachineMakers{make_pattern_machine, make_number_machine,
                                           make_quote_machine};

}  // namespace mw
