#include "matcher/mask.h"

#include <cstring>

namespace mw {
namespace {

// Stored recipes are all dropped when they hold more words than this.
constexpr std::size_t kMostStoredWords = 1 << 18;
// A walk this short is not worth checking for places that it has been to.
constexpr u32 kEntriesUnchecked = 24;

template <class T>
void drop_duplicates(std::vector<T>& values, std::ptrdiff_t from) {
  std::sort(values.begin() + from, values.end(), std::less<>());
  values.erase(std::unique(values.begin() + from, values.end()), values.end());
}

}  // namespace

Recipe MaskWalk::recipe(const Position& position, std::string& text) {
  if (tokens_.size() + doubtful_.size() + 2 * reaches_.size() + keys_.words() + 8 * stored_.size() >
      kMostStoredWords) {
    keys_ = {};
    stored_.clear();
    kept_ = {};
  }
  parts_ = nullptr;
  if (!describe(position)) return view(walk(position, text));
  if (const u32 known = keys_.find(key_); known != kNone) return view(stored_[known]);
  kept_ = walk(position, text);
  keys_.intern(key_);
  stored_.push_back(kept_);
  return view(kept_);
}

Recipe MaskWalk::recipe_in_parts(const Position& position, std::string& text,
                                 std::vector<Part>& parts) {
  parts.clear();
  parts_ = &parts;
  return view(walk(position, text));
}

// Puts into `key_` all that the mask depends on. False if it depends on the text.
bool MaskWalk::describe(const Position& position) {
  if (position.may_skip_space) return false;
  key_.assign({position.boundary});
  if (position.boundary != kNoSet && parser_[position.boundary].in_distinct_array) return false;
  for (const Thread& thread : position.threads) {
    const Expect& expect = parser_[thread.expect];
    if (expect.kind == Expecting::kUnlistedKey || expect.risk > position.fresh_at) return false;
    if (expect.risk != 0) key_.push_back(position.fresh_at);
    u64 state = pack(thread.literal.begin, thread.literal.end);
    u32 extra = thread.literal.depth;
    if (thread.lexeme) {
      const Cursor& cursor = thread.cursor;
      const bool is_bounded =
          cursor.least > 0 || cursor.most != kUnbounded || cursor.state->as_loop;
      state = is_bounded ? reinterpret_cast<std::uintptr_t>(&reach_of(thread, {Trie::kRoot}))
                         : cursor.states();
      extra = !is_bounded ? kNone : priced_ ? thread.lexeme->chars_left(cursor) : 0;
    }
    key_.insert(key_.end(),
                {thread.expect, static_cast<u32>(state >> 32), static_cast<u32>(state), extra});
  }
  return true;
}

MaskWalk::Stored MaskWalk::walk(const Position& position, std::string& text) {
  reaches_.resize(kept_.reaches_end);
  tokens_.resize(kept_.tokens_end);
  doubtful_.resize(kept_.doubtful_end);
  entered_.clear();
  entries_ = 0;
  text_ = &text;
  cost_ = 0;

  const Trust trust{position.fresh_at};
  const Place root{position.may_skip_space ? Trie::kRootWithoutSpace : Trie::kRoot};
  for (const Thread& thread : position.threads) visit(thread, root, trust, true);
  scanner_.for_each_beginning(position.boundary, ~ByteSketch{0}, size32(text),
                              [&](const Thread& thread) { visit(thread, root, trust, true); });
  if (const Place space{trie_.child(Trie::kRoot, ' ')}; position.may_skip_space && space) {
    add(space.tokens(trie_), true);
    if (priced_) cost_ = std::max(cost_, parser_.cost(position.boundary));
    enter(position.boundary, space, trust);
  }
  if (entries_ > kEntriesUnchecked) {
    drop_duplicates(reaches_, kept_.reaches_end);
    drop_duplicates(tokens_, kept_.tokens_end);
  }
  return {kept_.reaches_end,
          size32(reaches_),
          kept_.tokens_end,
          size32(tokens_),
          kept_.doubtful_end,
          size32(doubtful_),
          cost_};
}

Recipe MaskWalk::view(const Stored& stored) const {
  return {{reaches_.data() + stored.reaches, reaches_.data() + stored.reaches_end},
          {tokens_.data() + stored.tokens, tokens_.data() + stored.tokens_end},
          {doubtful_.data() + stored.doubtful, doubtful_.data() + stored.doubtful_end},
          stored.cost};
}

void MaskWalk::enter(SetId set, Place place, Trust trust) {
  if (++entries_ > kEntriesUnchecked) {
    Meter::spend(8 + parser_[set].expect_count);
    const std::array key{pack(set, trust.doubtful), place.id(scanner_.vocabulary),
                         pack(trust.fresh_at, trust.open_risk)};
    if (!entered_.insert(key, true).second) return;
  }
  scanner_.for_each_beginning(set, place.next_bytes(trie_), size32(*text_),
                              [&](const Thread& thread) { visit(thread, place, trust, false); });
}

void MaskWalk::visit(const Thread& thread, Place place, Trust trust, bool from_root) {
  const u32 risk = parser_[thread.expect].risk;
  // Another risk than before means that an item ended while it could still be a repeat.
  trust.doubtful |= trust.open_risk != 0 && risk != trust.open_risk;
  trust.doubtful |= risk == kRiskAtUnknownOffset && !(thread.lexeme && thread.lexeme->is_quoted());
  trust.open_risk = risk > trust.fresh_at ? risk : 0;
  if (thread.lexeme) return visit_lexeme(thread, place, trust, from_root);

  const std::size_t before = tokens_.size();
  visit_literals(thread.expect, thread.literal, place, trust);
  if (!priced_ || tokens_.size() == before) return;
  cost_ = std::max(cost_, scanner_.cost(thread));
  if (parts_)
    parts_->push_back(
        {thread, place, nullptr, scanner_.literals(thread.expect).longest(), from_root});
}

void MaskWalk::visit_literals(ExpectId expect, LiteralCursor cursor, Place place, Trust trust) {
  const Literals& literals = scanner_.literals(expect);
  u32 at = cursor.begin + literals.has_ended(cursor);
  while ((at = scanner_.next_literal(expect, at, cursor.end)) < cursor.end) {
    LiteralCursor branch = literals.branch(cursor, at);
    const std::string_view first = literals[at];
    at = branch.end;
    // A literal that is a new value leads to no repeat. A budget may plan another, though.
    const bool is_at_risk = trust.open_risk != 0;
    const u32 new_value = is_at_risk && !trust.doubtful && !parts_
                              ? scanner_.next_untracked(expect, branch.begin, branch.end)
                              : branch.end;
    const bool is_doubtful = trust.doubtful || (is_at_risk && new_value == branch.end);
    // Most branches are one literal, and are followed here without another call.
    for (Place next = place; (next = next.child(trie_, byte_at(first, branch.depth - 1)));
         ++branch.depth) {
      add(next.tokens(trie_), is_doubtful);
      if (!next.has_children(trie_)) break;
      const bool has_ended = first.size() == branch.depth;
      if (has_ended) {
        enter(parser_.scan_without_text(expect, literals.index(branch.begin)), next,
              new_value == branch.begin ? Trust{size32(*text_)} : trust);
      }
      if (branch.end - branch.begin > 1) {
        visit_literals(expect, branch, next, trust);
        break;
      }
      if (has_ended) break;
    }
  }
}

const Reach& MaskWalk::reach_of(const Thread& thread, Place place) {
  const bool is_whole_text = parser_[thread.expect].set == parser_.start() &&
                             parser_[thread.expect].symbol == scanner_.grammar().start();
  return thread.lexeme->reach(thread.cursor, place, scanner_.vocabulary, is_whole_text);
}

void MaskWalk::visit_lexeme(const Thread& thread, Place place, Trust trust, bool from_root) {
  Lexeme& lexeme = *thread.lexeme;
  const Reach& reach = reach_of(thread, place);
  if (reach.is_empty() && !reach.exits) return;
  Place exits = reach.exits;
  bool inside_is_doubtful = trust.doubtful;
  const bool is_key = parser_[thread.expect].kind == Expecting::kUnlistedKey;

  // Even a first item must differ from those that a budget plans after it.
  const bool in_item =
      trust.open_risk != 0 || (parts_ && parser_[parser_[thread.expect].set].in_distinct_array);

  if (lexeme.is_quoted() && (is_key || in_item) && !trust.doubtful) {
    if (trust.open_risk == kRiskAtUnknownOffset ||
        (is_key && parser_.has_guessed_keys(thread.expect))) {
      // What this string must differ from ended in the same token, and is not in the track.
      inside_is_doubtful = parts_ || !thread.cursor.is_endless();
      trust.doubtful = true;
    } else {
      const std::string_view so_far = std::string_view(*text_).substr(thread.start);
      const Words repeats =
          repeats_.find(thread, so_far, place, in_item, parts_ != nullptr, doubtful_);
      if (!repeats.empty()) exits = exits.without(repeats);
      if (trust.open_risk != 0) trust = {size32(*text_)};
    }
  } else if (in_item && !trust.doubtful && !lexeme.is_punctuation()) {
    repeats_.find_in_number(thread, std::string_view(*text_).substr(thread.start), place,
                            text_->size(), parts_ != nullptr, doubtful_);
  } else if (trust.open_risk != 0 && !trust.doubtful) {
    // White space changes no value, so its tokens all lead on or none does.
    const bool decide_at_once = from_root && !parts_;
    if (decide_at_once &&
        !search_.is_viable(thread, thread.start < text_->size(), trust.fresh_at, *text_))
      return;
    inside_is_doubtful = !decide_at_once;
  }

  add(reach, inside_is_doubtful);
  if (lexeme.is_quoted() && exits) add(exits.tokens(trie_), trust.doubtful);
  if (priced_) {
    const Cost inside =
        lexeme.bytes_for(std::max(reach.chars_left, lexeme.chars_left(thread.cursor))) +
        (reach.splits_characters ? Lexeme::kLongestEscape : 0);
    cost_ = std::max(cost_, plus(inside, parser_.cost_after(thread.expect)));
    if (parts_) parts_->push_back({thread, place, &reach, inside, from_root});
  }
  if (exits && exits.has_children(trie_))
    enter(parser_.scan_without_text(thread.expect), exits, trust);
}

void MaskWalk::add(Words tokens, bool doubtful) {
  for (const TokenId token : tokens) tokens_.push_back(token);
  if (doubtful) doubtful_.insert(doubtful_.end(), tokens.begin(), tokens.end());
}

void MaskWalk::add(const Reach& reach, bool doubtful) {
  if (reach.is_empty()) return;
  reaches_.push_back(&reach);
  if (!doubtful) return;
  if (!reach.is_wide()) {
    doubtful_.insert(doubtful_.end(), reach.tokens.begin(), reach.tokens.end());
    return;
  }
  Bits row(scanner_.vocabulary.words());
  add_reach(row.data(), reach, size32(row));
  for_each_bit(row, [&](TokenId token) { doubtful_.push_back(token); });
}

void add_reach(u32* row, const Reach& reach, u32 words) {
  if (reach.short_enough) {
    or_both_words(row, reach.base->data(), reach.short_enough->data(), words);
  } else if (reach.is_wide()) {
    or_words(row, reach.base ? reach.base->data() : reach.dense.data(), words);
  }
  for (const TokenId token : reach.tokens) set_bit(row, token);
}

void add_token_set(u32* row, const TokenSet& set, const Vocabulary& vocabulary) {
  if (!set.excludes) {
    for (const TokenId token : set.listed) set_bit(row, token);
    return;
  }
  Bits others = vocabulary.text_tokens();
  for (const TokenId token : set.listed) clear_bit(others.data(), token);
  or_words(row, others.data(), others.size());
}

void write_recipe(u32* row, const Recipe& recipe, u32 words) {
  const auto first = std::ranges::find_if(
      recipe.reaches, [](const Reach* reach) { return reach->is_wide() && !reach->short_enough; });
  const Reach* const copied = first == recipe.reaches.end() ? nullptr : *first;
  if (copied) {
    std::memcpy(row, copied->base ? copied->base->data() : copied->dense.data(),
                words * sizeof(u32));
    for (const TokenId token : copied->tokens) set_bit(row, token);
  } else {
    std::fill_n(row, words, 0);
  }
  for (const Reach* reach : recipe.reaches) {
    if (reach != copied) add_reach(row, *reach, words);
  }
  for (const TokenId token : recipe.tokens) set_bit(row, token);
}

}  // namespace mw
