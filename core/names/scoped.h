// A terminal whose texts bind names and use them: `Scoped`, in `ir/scoped.py`. This header is all
// that the rest of the core sees of it.
//
// Which names may come depends on the text so far, and a name may be used before the part that
// binds it. So the terminal has a reader of its own, whose state is one integer:
//
//   language    the node, checked and indexed       lexicon   names, and how they are spelled
//   ledger      scopes: what is bound and owed      runner    the moves, with a stack of calls
//   advisor     names that pay what is owed         finisher  one way to the end from any point
//   scout       whether it gets there, quickly      offers    the words that a point can take
//   strands     words under way, byte by byte       spreader  the tokens that a state allows
//   sifter      those of them that fit a budget
//
// A word is offered only if the finisher gets to the end after it. That rules out dead ends, and
// what the finisher wrote is the cost and the plan that a budget needs.
#pragma once

#include <functional>

#include "lexeme/cache.h"

namespace mw::names {

struct Language;

struct Compiled {
  std::shared_ptr<const Language> language;
  Cost cost;
};

// Takes the node's numbers and texts in the order of its fields, each list after its length.
Compiled compile(Words numbers, std::span<const std::string_view> texts, const Alphabet& alphabet,
                 const Limits& limits);

// What a state does to the tokens below a place.
struct Spread {
  std::vector<const Reach*> reaches;
  std::vector<Tokens> tokens;
  std::vector<Place> exits;  // where the whole terminal can end
};

// How a budget counts tokens.
struct Scale {
  u32 id;  // equal for scales that count alike
  u64 limit;
  std::function<u64(std::string_view)> alone;
  std::function<u64(std::string_view)> to_end;  // with all that follows the terminal
};

// Belongs to one matcher and its forks. State 0 is the start. When it ends, what it has worked out
// waits in the cache for the language's next reader.
class Reader {
 public:
  Reader(const Language& language, const Vocabulary& vocabulary, const Limits& limits);
  ~Reader();

  // False, with the state spoilt, if no text goes on with the byte.
  bool step(u32& state, u8 byte);
  bool can_end(u32 state);
  // The shortest of the first few endings.
  std::string ending(u32 state);
  // Texts that finish the terminal, until `is_enough` says so.
  void for_each_ending(u32 state, const std::function<bool(std::string_view)>& is_enough);

  // It lasts until the next call of `spread` or `sift`. Only with `is_followed` has it exits.
  const Spread& spread(u32 state, Place place, bool is_followed);
  // No token of the latest spread leaves a longer `ending`.
  Cost dearest();
  // Sets the bits of those tokens after which some ending fits.
  void sift(u32 state, Place place, const Scale& scale, Bits& fitting);

  // Without those that it took over.
  std::size_t bytes() const;

 private:
  struct Parts;
  struct Spare;

  std::unique_ptr<Parts> parts_;
  std::size_t inherited_bytes_ = 0;
  Limits limits_;
};

}  // namespace mw::names
