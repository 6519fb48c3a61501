#include "lexeme/reach.h"

#include "lexeme/lexeme.h"

namespace mw {
namespace {

// Past these, writing a whole row is quicker than setting the tokens' bits one by one.
constexpr std::size_t kMostListed = 768;
constexpr std::size_t kMostListedOnBase = 256;
// A shorter walk would not earn back the search for its states' loops.
constexpr u64 kStepsBeforeLoops = 500;

class Walk {
 public:
  Walk(Lexeme& lexeme, const Trie& trie, bool last, const Cover* cover, Reach& reach)
      : lexeme_(lexeme),
        trie_(trie),
        wants_exits_(!last && !lexeme.is_quoted()),
        cover_(cover),
        reach_(reach) {}

  // Whether every token below the node is inside. `chars` have begun on the way to it.
  bool below(NodeId parent, const Cursor& from, u32 chars, bool covered) {
    const NodeId first = trie_[parent].first_child;
    const NodeId end = trie_[parent].children_end();
    const u32 chars_after = chars + from.is_between_characters();
    steps += end - first;
    bool all_inside = true;
    for (NodeId id = first; id < end; ++id) {
      const Trie::Node& node = trie_[id];
      bool stays_covered = false;
      if (covered) {
        const u8 group = kGroupOfByte[node.byte];
        const bool in_cover =
            group == kNoGroup ? is_continuation(node.byte) : cover_->groups.has(group);
        if (in_cover && chars_after > cover_->length && cover_->dead_beyond) continue;
        stays_covered = in_cover && chars_after <= cover_->length;
        if (stays_covered && is_settled(id, chars_after)) continue;
      }
      Cursor cursor = from;
      if (!lexeme_.step(cursor, node.byte)) {
        all_inside = false;
      } else if (cursor.is_closed()) {
        reach_.span = std::max(reach_.span, chars);
        exits.push_back(id);
      } else {
        if (node.token != kNoToken && !stays_covered) add(node.token, cursor, chars_after);
        const bool has_looped = !stays_covered && cursor.state == from.state;
        if (node.children == 0 || (has_looped && add_looping(id, cursor, chars_after)) ||
            below(id, cursor, chars_after, stays_covered))
          continue;
        all_inside = false;
        if (wants_exits_ && lexeme_.accepts(cursor)) {
          reach_.span = std::max(reach_.span, chars_after);
          exits.push_back(id);
        }
      }
    }
    return all_inside;
  }

  std::vector<NodeId> exits;
  u64 steps = 0;

 private:
  // Whether the cover's table already has all that the subtree can give.
  bool is_settled(NodeId id, u32 chars) const {
    if ((trie_.groups_below(id) & cover_->others).any()) return false;
    const u32 height = trie_[id].height;
    return cover_->dead_beyond || cover_->length == kUnbounded ||
           (height < 255 && chars + height <= cover_->length);
  }

  // Takes a whole subtree without stepping, if none of its bytes moves the automaton.
  bool add_looping(NodeId id, const Cursor& cursor, u32 chars) {
    const Trie::Node& node = trie_[id];
    if (steps < kStepsBeforeLoops || !node.only_ascii_below || node.height == 255 ||
        !cursor.is_between_characters() || cursor.least > 0 ||
        u64{node.height} + lexeme_.chars_left(cursor) > cursor.most ||
        (trie_.groups_below(id) & groups_leaving(cursor.state)).any())
      return false;
    const std::span<const Trie::Node> nodes = trie_.descendants(id);
    steps += nodes.size();
    std::size_t size = reach_.tokens.size();
    reach_.tokens.resize(size + nodes.size());
    for (const Trie::Node& one : nodes) {
      reach_.tokens[size] = one.token;
      size += one.token != kNoToken;
    }
    reach_.tokens.resize(size);
    note_end(cursor, chars + node.height);
    return true;
  }

  // Those with a character that does not lead back to the state.
  Groups groups_leaving(const CharState* state) {
    const auto [leaving, is_new] = leaving_.insert(state->id, {});
    if (!is_new) return *leaving;
    const ClassGroups& groups = lexeme_.class_groups();
    *leaving = groups.foreign;
    steps += groups.of_class.size();
    for (ClassId on{}; on < groups.of_class.size(); ++on) {
      if ((groups.of_class[on] & ~*leaving).any() && lexeme_.automaton().next(state, on) != state)
        *leaving |= groups.of_class[on];
    }
    return *leaving;
  }

  void add(TokenId token, const Cursor& cursor, u32 chars) {
    reach_.tokens.push_back(token);
    note_end(cursor, chars);
  }

  void note_end(const Cursor& cursor, u32 chars) {
    const bool split = cursor.is_inside_character();
    const u32 left = lexeme_.chars_left(cursor);
    reach_.splits_characters |= split;
    reach_.chars_left = std::max(reach_.chars_left, left);
    reach_.span =
        static_cast<u32>(std::clamp<u64>(u64{chars} - split + left, reach_.span, kUnbounded - 1));
  }

  Lexeme& lexeme_;
  const Trie& trie_;
  bool wants_exits_;
  const Cover* cover_;
  Reach& reach_;
  FlatMap<u64, Groups> leaving_;
};

void make_dense(Reach& reach, const Vocabulary& vocabulary) {
  reach.dense.resize(vocabulary.words());
  if (reach.base) {
    const Bits& limit = reach.short_enough ? *reach.short_enough : *reach.base;
    or_both_words(reach.dense.data(), reach.base->data(), limit.data(), vocabulary.words());
  }
  for (const TokenId token : reach.tokens) set_bit(reach.dense.data(), token);
  reach.base = reach.short_enough = nullptr;
  reach.tokens = {};
}

void charge(const Reach& reach, Account& account) {
  account.charge(sizeof(Reach) + 96 + sizeof(u32) * (reach.tokens.size() + reach.dense.size()));
}

}  // namespace

void add_reach(u32* row, const Reach& reach, u32 words) {
  if (reach.short_enough) {
    or_both_words(row, reach.base->data(), reach.short_enough->data(), words);
  } else if (reach.is_wide()) {
    or_words(row, reach.base ? reach.base->data() : reach.dense.data(), words);
  }
  for (const TokenId token : reach.tokens) set_bit(row, token);
}

bool have_same_tokens(const Reach& a, const Reach& b, const Vocabulary& vocabulary) {
  if (!a.is_wide() && !b.is_wide() && a.tokens == b.tokens) return true;
  Meter::spend(vocabulary.words() / 32);
  Bits of_a(vocabulary.words()), of_b(vocabulary.words());
  add_reach(of_a.data(), a, vocabulary.words());
  add_reach(of_b.data(), b, vocabulary.words());
  return of_a == of_b;
}

std::unique_ptr<Reach> refer_to(const Reach& other, Account& account) {
  auto reach = std::make_unique<Reach>();
  reach->base = other.dense.empty() ? other.base : &other.dense;
  reach->short_enough = other.short_enough;
  reach->tokens = other.tokens;
  reach->exits = other.exits;
  reach->span = other.span;
  reach->chars_left = other.chars_left;
  reach->splits_characters = other.splits_characters;
  charge(*reach, account);
  return reach;
}

std::unique_ptr<Reach> walk_reach(Lexeme& lexeme, const Cursor& cursor, Place place,
                                  const Vocabulary& vocabulary, bool last,
                                  const std::optional<Cover>& cover) {
  auto reach = std::make_unique<Reach>();
  if (cover) {
    reach->base = &cover->slice->tokens;
    if (cover->length < cover->slice->longest)
      reach->short_enough = &vocabulary.up_to_length(cover->length);
    reach->chars_left = cover->chars_left + 1;
    reach->span = cover->span;
    reach->splits_characters = true;
  }
  Walk walk(lexeme, vocabulary.trie(), last, cover ? &*cover : nullptr, *reach);
  for (const NodeId node : place.nodes()) {
    walk.below(node, cursor, cursor.is_inside_character(), cover.has_value());
    Meter::spend(1 + std::exchange(walk.steps, 0) * 3 / 2);
  }
  if (reach->tokens.size() > (cover ? kMostListedOnBase : kMostListed))
    make_dense(*reach, vocabulary);
  reach->tokens.shrink_to_fit();
  reach->exits =
      Frontier::make(std::move(walk.exits), vocabulary, lexeme.account(), reach->frontier);
  charge(*reach, lexeme.account());
  return reach;
}

}  // namespace mw
