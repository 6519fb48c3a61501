// Finds a reach by walking the trie.
//
// Most of a wide state's tokens come from a cover (cover.h). Outside it, a subtree whose bytes all
// leave the state as it is gives its tokens without a step for each.
#include "lexeme/lexeme.h"

namespace mw {
namespace {

// A shorter walk would not earn back the search for its states' loops.
constexpr u64 kStepsBeforeLoops = 500;

// Fewer nodes are not worth sorting by their next bytes.
constexpr std::size_t kFewestSorted = 8;

// A first byte that begins so many tokens gets a cover for what follows it.
constexpr u32 kFewestTails = 256;

class Walk {
 public:
  Walk(Lexeme& lexeme, const Vocabulary& vocabulary, const Sequel& sequel, Reach& reach)
      : lexeme_(lexeme),
        vocabulary_(vocabulary),
        trie_(vocabulary.trie()),
        sequel_(sequel),
        run_(sequel.run()),
        wants_exits_(!sequel.is_nothing && !lexeme.is_quoted()),
        reach_(reach) {}

  // A first byte outside the cover, such as a space before a word, may have a cover for its tails.
  void from_root(NodeId root, const Cursor& cursor) {
    std::optional<Cover> whole;
    if (root == Trie::kRoot) whole = find_cover(lexeme_, cursor, vocabulary_, sequel_);
    if (whole) take(*whole, 0);
    std::vector<Tails> all_tails;
    for (NodeId id = trie_[root].first_child; id < trie_[root].children_end(); ++id) {
      const u8 byte = trie_[id].byte;
      const bool is_served = whole && whole->is_ample() && has(*whole, byte);
      if (Cursor after = cursor; !is_served && cursor.is_between_characters() &&
                                 has_many_tails(id) && lexeme_.step(after, byte) &&
                                 after.is_between_characters()) {
        auto tails = std::ranges::find(all_tails, after, &Tails::cursor);
        if (tails == all_tails.end()) tails = all_tails.insert(tails, {after, {}, {}});
        tails->first |= Groups::of_byte(byte);
        tails->nodes.push_back(id);
      } else {
        cover_ = whole ? &*whole : nullptr;
        visit(id, cursor, cursor.is_inside_character(), whole.has_value());
      }
    }
    for (const Tails& tails : all_tails) {
      std::optional<Cover> cover = cover_tails(tails);
      if (cover) {
        cover->length += cover->length != kUnbounded;
        cover->span = std::min(cover->span, kUnbounded - 2) + 1;
        take(*cover, 0);
      }
      cover_ = cover ? &*cover : nullptr;
      for (const NodeId id : tails.nodes) go_on(id, cursor, tails.cursor, 1, false, cover_);
    }
    pay();
  }

  void from_inner_nodes(Place place, const Cursor& cursor) {
    awaited_ = place.telling();
    is_told_ = !awaited_;
    if (place.nodes().size() >= kFewestSorted && from_few_bytes(*place.frontier, cursor)) return;
    Tails tails{cursor, {}, {}};
    for (const NodeId id : place.nodes()) {
      if (is_told_ && trie_.is_first_byte(id) && has_many_tails(id) &&
          cursor.is_between_characters()) {
        tails.first |= Groups::of_byte(trie_[id].byte);
        tails.nodes.push_back(id);
      } else {
        below(id, cursor, cursor.is_inside_character(), false);
        pay();
      }
    }
    if (tails.nodes.empty()) return;
    const std::optional<Cover> cover = cover_tails(tails);
    if (cover) take(*cover, 1);
    cover_ = cover ? &*cover : nullptr;
    for (const NodeId id : tails.nodes) below(id, cursor, 0, cover_);
    pay();
  }

  // For the exits. See `Place`.
  std::optional<Groups> telling() const {
    if (awaited_ && !has_told_exit_) return awaited_;
    const bool takes_words = !failing_.has_byte('e') && (awaited_ || reach_.is_wide());
    return wants_exits_ && takes_words ? std::optional(failing_) : std::nullopt;
  }

  std::vector<NodeId> exits;

 private:
  // Of the tokens below a node, a bit for each way in which some of them fail.
  enum Fate : u8 {
    kInside = 0,
    kUnwanted = 1,  // at a character that the sequel does not want after a run
    kOpen = 2
  };

  // First bytes after which the cursor is the same.
  struct Tails {
    Cursor cursor;
    Groups first;
    std::vector<NodeId> nodes;
  };

  // False, with nothing done, if the cursor takes too many of the frontier's next bytes.
  bool from_few_bytes(const Frontier& frontier, const Cursor& cursor) {
    if (!cursor.is_between_characters() || lexeme_.automaton().is_sparse() ||
        is_wide(lexeme_, cursor))
      return false;
    frontier.for_each_byte([&](u8 byte, Nodes nodes) {
      if (Cursor after = cursor; !lexeme_.step(after, byte)) return;
      for (const NodeId id : nodes) visit(id, cursor, 0, false);
      pay();
    });
    return true;
  }

  static bool has(const Cover& cover, u8 byte) {
    const u8 group = kGroupOfByte[byte];
    return group == kNoGroup ? is_continuation(byte) : cover.groups.has(group);
  }

  // Only a byte that is a whole character, and alone in its group, has a table.
  bool has_many_tails(NodeId id) const {
    const u8 byte = trie_[id].byte;
    return byte < 0x80 && kGroupOfByte[byte] != 0 && trie_[id].height > 1 &&
           vocabulary_.count_beginning_with(kGroupOfByte[byte]) >
               std::min(kFewestTails, vocabulary_.size() / 256);
  }

  std::optional<Cover> cover_tails(const Tails& tails) {
    return find_cover(lexeme_, tails.cursor, vocabulary_, sequel_, tails.first);
  }

  // Adds the cover's tokens, which have had `chars_before` when they come to it.
  void take(const Cover& cover, u32 chars_before) {
    if (reach_.base) make_dense(reach_, vocabulary_);
    reach_.slice = cover.slice;
    reach_.base = &cover.slice->tokens;
    if (u64{cover.length} + chars_before < cover.slice->longest)
      reach_.short_enough = &vocabulary_.up_to_length(cover.length + chars_before);
    const bool splits = (cover.groups & kGroupsBeyondAscii).any();
    reach_.splits_characters |= splits;
    reach_.chars_left = std::max(reach_.chars_left, cover.chars_left + splits);
    reach_.span = std::max(reach_.span, cover.span);
  }

  void pay() {
    Meter::spend(1 + (steps_ - paid_steps_) * 3 / 2);
    paid_steps_ = steps_;
  }

  // `chars` have begun on the way, and were all in the cover if `covered`.
  Fate below(NodeId parent, const Cursor& from, u32 chars, bool covered) {
    const NodeId first = trie_[parent].first_child;
    const NodeId end = trie_[parent].children_end();
    u32 fates = kInside;
    for (NodeId id = first; id < end; ++id) fates |= visit(id, from, chars, covered);
    return static_cast<Fate>(fates);
  }

  // These two give the fate as the node's parent sees it.
  [[gnu::always_inline]] Fate visit(NodeId id, const Cursor& from, u32 chars, bool covered) {
    const u8 byte = trie_[id].byte;
    const u32 chars_after = chars + from.is_between_characters();
    ++steps_;
    if (!is_told_ && !trie_.holds(id, *awaited_)) return kInside;
    covered = covered && has(*cover_, byte);
    if (covered) {
      if (chars_after > cover_->length ? cover_->dead_beyond : is_settled(id, chars_after))
        return cover_->hides_leads && !trie_[id].only_ascii_below ? kUnwanted : kInside;
      covered = chars_after <= cover_->length;
    }
    Cursor cursor = from;
    if (!lexeme_.step(cursor, byte)) return fail(byte);
    if (!cursor.is_closed()) return go_on(id, from, cursor, chars_after, covered, covered);
    add_exit(id, chars, is_told_ || awaited_->has_byte(byte));
    return kInside;
  }

  [[gnu::always_inline]] Fate go_on(NodeId id, const Cursor& from, const Cursor& cursor, u32 chars,
                                    bool is_in_table, bool covered) {
    const Trie::Node& node = trie_[id];
    const bool is_told = is_told_ || awaited_->has_byte(node.byte);
    if (node.token != kNoToken && !is_in_table && is_told) add(node.token, cursor, chars);
    const bool has_looped = !covered && cursor.state == from.state;
    if (node.children == 0 || (has_looped && add_looping(id, cursor, chars))) return kInside;

    const bool may_exit = wants_exits_ && lexeme_.accepts(cursor);
    const bool was_told = std::exchange(is_told_, is_told);
    possible_exits_ += may_exit;
    const Fate fate = below(id, cursor, chars, covered);
    possible_exits_ -= may_exit;
    is_told_ = was_told;
    if (fate & kOpen && may_exit) add_exit(id, chars, is_told);
    if (!(fate & kUnwanted) || run_.has_byte(node.byte)) return fate;
    if (possible_exits_ > 0) failing_ |= kGroupsBeyondAscii;
    return kOpen;
  }

  Fate fail(u8 byte) {
    if (byte >= 0x80 && sequel_.unwanted_leads().has_byte(byte)) return kUnwanted;
    if (possible_exits_ > 0)
      failing_ |= is_continuation(byte) ? kGroupsBeyondAscii : Groups::of_byte(byte);
    return kOpen;
  }

  void add_exit(NodeId id, u32 chars, bool is_told) {
    reach_.span = std::max(reach_.span, chars);
    exits.push_back(id);
    has_told_exit_ |= is_told;
  }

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
    if (steps_ < kStepsBeforeLoops || !node.only_ascii_below || node.height == 255 ||
        !cursor.is_between_characters() || cursor.least > 0 ||
        u64{node.height} + lexeme_.chars_left(cursor) > cursor.most ||
        (trie_.groups_below(id) & leaving(cursor.state)).any())
      return false;
    const std::span<const Trie::Node> nodes = trie_.descendants(id);
    steps_ += nodes.size();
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

  Groups leaving(const CharState* state) {
    if (const Groups* known = leaving_.find(state->id)) return *known;
    return *leaving_.insert(state->id, groups_leaving(lexeme_, state)).first;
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
  const Vocabulary& vocabulary_;
  const Trie& trie_;
  Sequel sequel_;
  Groups run_;
  bool wants_exits_;
  const Cover* cover_ = nullptr;
  Reach& reach_;
  std::optional<Groups> awaited_;  // the place's telling bytes
  bool is_told_ = true;            // one of them lies on the way to the node in hand
  bool has_told_exit_ = false;
  u32 possible_exits_ = 0;  // on that way
  Groups failing_;          // the bytes at which tokens fail after one
  u64 steps_ = 0;
  u64 paid_steps_ = 0;
  FlatMap<u64, Groups> leaving_;
};

}  // namespace

std::unique_ptr<Reach> walk_reach(Lexeme& lexeme, const Cursor& cursor, Place place,
                                  const Vocabulary& vocabulary, const Sequel& sequel) {
  auto reach = std::make_unique<Reach>();
  Walk walk(lexeme, vocabulary, sequel, *reach);
  if (place.node == Trie::kRoot || place.node == Trie::kRootWithoutSpace) {
    walk.from_root(place.node, cursor);
  } else {
    walk.from_inner_nodes(place, cursor);
  }
  settle(*reach, vocabulary);
  reach->exits = Frontier::make(std::move(walk.exits), vocabulary, lexeme.account(),
                                reach->frontier, walk.telling());
  charge(*reach, lexeme.account());
  return reach;
}

}  // namespace mw
