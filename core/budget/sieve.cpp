#include "budget/sieve.h"

namespace mw {

Bits Sieve::as_row(const Heap& heap) const {
  Bits row(vocabulary_.words());
  write_recipe(row.data(), heap.found.between({}, heap.found.sizes()), size32(row));
  or_words(row.data(), heap.row.data(), heap.row.size());
  for (const auto& [twin, token] : vocabulary_.trie().twins())
    put_bit(row.data(), twin, test_bit(row.data(), token));
  for (const TokenSet* set : heap.sets) add_token_set(row.data(), *set, vocabulary_);
  return row;
}

u32* Sieve::row_of(Heap& heap) const {
  heap.row.resize(vocabulary_.words());
  return heap.row.data();
}

// Null if it is too long. A text too long to plan may still fit by its bytes.
Sieve::Heap* Sieve::heap_for(TokenCount tokens, Cost bytes) {
  const bool is_planned = tokens != kImpossible;
  if (is_planned ? tokens <= limit_ : trusts_bytes_ && bytes <= limit_) return &fitting_;
  all_fit_ = false;
  return is_planned || trusts_bytes_ ? nullptr : &unplanned_;
}

const Planned& Sieve::plan(const Thread& thread) {
  if (!same(std::exchange(last_key_, thread.key()), thread.key()))
    last_planned_ = &planner_.from(thread, limit_);
  return *last_planned_;
}

Sieve::Heap* Sieve::heap_for(const Thread& thread) {
  const TokenCount tokens = plan(thread).tokens;
  return heap_for(tokens, tokens == kImpossible ? prices_.cost(thread) : 0);
}

void Sieve::sift(ExpectId id, const TokenSet& set) {
  if (Heap* heap = heap_for(planner_.after(id).tokens, prices_.cost_after(id)))
    heap->sets.push_back(&set);
}

Tokens Sieve::closing_tokens(const Part& part) const {
  return part.thread.lexeme->is_quoted() && part.reach->exits
             ? part.reach->exits.tokens(vocabulary_.trie())
             : Tokens();
}

void Sieve::take_whole(const Part& part) {
  fitting_.found.add(*part.reach, false, vocabulary_);
  fitting_.found.add(closing_tokens(part), false);
}

// Whether so much fits after the rest of any character that a token of the part splits.
bool Sieve::fits_with_split(const Part& part, TokenCount tokens, Cost bytes) {
  if (fits_with_bytes(tokens, plus(bytes, Lexeme::kLongestEscape))) return true;
  const Cost split = part.thread.lexeme->bytes_of_split(part.thread.cursor, *part.reach);
  return fits_with_bytes(tokens, plus(bytes, split)) && pair_tokens_fit(part);
}

// A part below the root is tried with each tail of a token.
bool Sieve::pair_tokens_fit(const Part& part) {
  if (!part.thread.lexeme->is_quoted() || !part.reach->splits_characters) return true;
  for (const TokenId token : vocabulary_.pair_tokens()) {
    const std::string_view bytes = vocabulary_.bytes(token);
    for (std::size_t at = !part.from_root; at < (part.from_root ? 1 : bytes.size()); ++at) {
      Thread after = part.thread;
      if (scanner_.step(after, bytes.substr(at)) && plan(after).tokens > limit_) return false;
    }
  }
  return true;
}

void Sieve::sift(const Part& part) {
  if (const Thread& thread = part.thread; thread.is_scoped() && trusts_bytes_) {
    all_fit_ = false;
    fitting_.row.resize(vocabulary_.words());
    return scanner_.reader(thread).sift(thread.literal.begin, part.place,
                                        planner_.scale(thread.expect, limit_), fitting_.row);
  }
  if (part.reach) {
    Lexeme& lexeme = *part.thread.lexeme;
    const Reach& reach = *part.reach;
    if (trusts_bytes_ && plus(lexeme.bytes_left(part.thread.cursor, reach),
                              prices_.cost_after(part.thread.expect)) <= limit_)
      return take_whole(part);
    const TokenCount after = planner_.after(part.thread.expect).tokens;
    const Cost rest = lexeme.bytes_after_whole_characters(part.thread.cursor, reach);
    if (fits_with_split(part, after, rest)) return take_whole(part);

    Thread thread = part.thread;
    thread.cursor = thread.cursor.with_counts_as_bounds();
    if (part.from_root && thread.cursor.is_between_characters() &&
        thread.cursor.state->outlook.loop)
      return sift_loop(part, thread);
    if (reach.is_wide()) return sift_wide(part);
  }
  for (const NodeId node : part.place.nodes()) sift_below(node, part.thread, part);
}

void Sieve::sift_token(TokenId token, const Thread& after, const Part& part) {
  if (!after.lexeme && trusts_bytes_ && prices_.cost(after) <= limit_) {
    fitting_.found.tokens.push_back(token);
    if (part.from_root && scanner_.parser[after.expect].kind == Expecting::kListedKey)
      sure.push_back(token);
  } else if (Heap* heap = heap_for(after)) {
    heap->found.tokens.push_back(token);
    if (is_sure(part, plan(after), limit_)) sure.push_back(token);
  }
}

void Sieve::sift_below(NodeId parent, const Thread& from, const Part& part) {
  const Trie& trie = vocabulary_.trie();
  const auto visit = [&](NodeId id) {
    Thread thread = from;
    if (!scanner_.step(thread, trie[id].byte)) return;
    if (trie[id].token != kNoToken) sift_token(trie[id].token, thread, part);
    if (trie[id].children > 0) sift_below(id, thread, part);
  };
  if (from.lexeme || from.is_scoped()) {
    Meter::spend(1 + trie[parent].children / 2u);
    for (NodeId id = trie[parent].first_child; id < trie[parent].children_end(); ++id) visit(id);
    return;
  }
  const Literals& literals = scanner_.literals(from.expect);
  const LiteralCursor& cursor = from.literal;
  for (u32 at = cursor.begin + literals.has_ended(cursor);
       (at = scanner_.next_literal(from.expect, at, cursor.end)) < cursor.end;
       at = literals.branch(cursor, at).end) {
    Meter::spend(1);
    if (const NodeId id = trie.child(parent, byte_at(literals[at], cursor.depth)); id != kNoNode)
      visit(id);
  }
}

// Takes the whole reach but for the tokens that do not fit.
void Sieve::sift_wide(const Part& part) {
  const Trie& trie = vocabulary_.trie();
  std::vector<std::pair<TokenId, Heap*>> misfits;
  loops_.clear();
  for (const NodeId node : part.place.nodes()) {
    for (NodeId id = trie[node].first_child; id < trie[node].children_end(); ++id)
      find_misfits(id, part.thread, misfits);
  }
  if (misfits.empty()) return take_whole(part);
  Bits row(vocabulary_.words());
  add_reach(row.data(), *part.reach, size32(row));
  for (const TokenId token : closing_tokens(part)) set_bit(row.data(), token);
  for (const auto& [token, heap] : misfits) {
    clear_bit(row.data(), token);
    if (heap) heap->found.tokens.push_back(token);
  }
  or_words(row_of(fitting_), row.data(), row.size());
}

void Sieve::find_misfits(NodeId id, const Thread& from,
                         std::vector<std::pair<TokenId, Heap*>>& misfits) {
  const Trie::Node& node = vocabulary_.trie()[id];
  Thread thread = from;
  if (const TokenCount tokens = tokens_if_looping(id, from); tokens != kImpossible) {
    const bool may_split = node.byte >= 0x80 || !node.only_ascii_below;
    if (may_split ? fits_with_bytes(tokens, Lexeme::kRestOfUtf8) : tokens <= limit_) return;
    if (tokens > limit_) {
      const auto refuse = [&](TokenId token) { misfits.emplace_back(token, nullptr); };
      all_fit_ = false;
      return vocabulary_.trie().for_each_token(id, refuse);
    }
  }
  if (!scanner_.step(thread, node.byte)) return;
  if (Heap* heap = node.token == kNoToken ? &fitting_ : heap_for(thread); heap != &fitting_)
    misfits.emplace_back(node.token, heap);
  Meter::spend(1 + node.children / 2u);
  for (NodeId child = node.first_child; child < node.children_end(); ++child)
    find_misfits(child, thread, misfits);
}

// What is planned after the thread, if the node's byte and all below it leave that as it is.
TokenCount Sieve::tokens_if_looping(NodeId id, const Thread& thread) {
  const Cursor& cursor = thread.cursor;
  if (!cursor.is_between_characters() || cursor.least > 0) return kImpossible;
  // A bound that is still far off after the longest token changes no plan.
  if (cursor.most != kUnbounded &&
      cursor.most < 2 * u64{vocabulary_.longest_token()} + thread.lexeme->chars_left(cursor))
    return kImpossible;
  const Loops* loops = loops_.find(cursor.state->id);
  if (!loops) {
    const Loops found{groups_leaving(*thread.lexeme, cursor.state),
                      planner_.from(thread, limit_).tokens};
    loops = loops_.insert(cursor.state->id, found).first;
  }
  return vocabulary_.trie().holds(id, loops->leaving) ? kImpossible : loops->tokens;
}

// In a loop with no minimum, a token that splits a character leaves the same to do as that piece.
bool Sieve::ragged_ends_fit(const Thread& thread) {
  if (thread.cursor.least > 0) return false;
  Meter::spend(vocabulary_.ragged_ends().size() / 2);
  return std::ranges::all_of(vocabulary_.ragged_ends(), [&](std::string_view piece) {
    Thread after = thread;
    return !scanner_.step(after, piece) || plan(after).tokens <= limit_;
  });
}

// Sifts the tokens that close a string or may end inside a character. Gives the part's others.
Bits Sieve::sift_ragged(const Part& part, const Thread& thread) {
  const auto sift_alone = [&](TokenId token) {
    Thread after = thread;
    scanner_.step(after, vocabulary_.bytes(token));
    if (Heap* heap = heap_for(after)) heap->found.tokens.push_back(token);
  };
  Bits whole(vocabulary_.words());
  add_reach(whole.data(), *part.reach, size32(whole));
  for (const TokenId token : vocabulary_.ragged_tokens()) {
    if (!test_bit(whole.data(), token)) continue;
    clear_bit(whole.data(), token);
    sift_alone(token);
  }
  std::ranges::for_each(closing_tokens(part), sift_alone);
  return whole;
}

// In a loop, all that matters of a token of whole characters is how many it has.
void Sieve::sift_loop(const Part& part, const Thread& thread) {
  // Longer tokens than this leave no more to do.
  const u32 longest = std::min(thread.cursor.least, vocabulary_.longest_token());
  TokenCount dearest = closing_tokens(part).empty() ? 0 : planner_.after(thread.expect).tokens;
  std::vector<std::pair<u32, Heap*>> runs;  // each from a length on
  for (u32 length = 0; length <= longest; ++length) {
    Thread after = thread;
    after.cursor.least -= length;
    if (after.cursor.most != kUnbounded) after.cursor.most -= length;
    dearest = std::max(dearest, planner_.from(after, limit_).tokens);
    if (Heap* heap = heap_for(after); runs.empty() || runs.back().second != heap)
      runs.emplace_back(length, heap);
  }
  if (fits_with_split(part, dearest, 0) ||
      (dearest <= limit_ && ragged_ends_fit(thread) && pair_tokens_fit(part)))
    return take_whole(part);

  const Bits whole = sift_ragged(part, thread);
  runs.emplace_back(kUnbounded, nullptr);
  for (std::size_t run = 0; run + 1 < runs.size(); ++run) {
    if (!runs[run].second) continue;
    u32* const row = row_of(*runs[run].second);
    const Bits& shorter = vocabulary_.up_to_length(std::max(runs[run].first, 1u) - 1);
    const Bits& short_enough = vocabulary_.up_to_length(runs[run + 1].first - 1);
    for (u32 at = 0; at < whole.size(); ++at)
      row[at] |= whole[at] & short_enough[at] & ~shorter[at];
  }
}

}  // namespace mw
