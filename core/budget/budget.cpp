#include "budget/budget.h"

namespace mw {
namespace {

// Shortening a plan costs a mask for each of its tokens.
constexpr TokenCount kLongestShortened = 48;
// A token that takes a planned item's value needs a plan of its own, and with many items to come
// there are many such tokens and each plan is dear. One mask gives up on them after this much.
constexpr u64 kMostFailedMoves = 100'000;

}  // namespace

Plan Budget::begin(const Position& position, std::string& text) {
  const Cost bytes = prices_.cost(position);
  if (fits(bytes, max_tokens_)) return {};
  Plan plan = planner_.plan(position, text, true);
  if (!plan && !fits(bytes, kHuge)) throw Unspellable{};
  if (plan.size() > max_tokens_) plan = shorten(position, text, plan);
  if (plan.size() > max_tokens_) throw BudgetTooSmall{max_tokens_, plan ? plan.size() : bytes};
  return plan;
}

Tokens Budget::list_parts(const Position& position, std::string& text) {
  listed_.parts.clear();
  ingredients_.truncate({});
  walk_.run(position, text);
  return ingredients_.doubtful;
}

bool Budget::is_tight(const Position& position, Cost dearest, TokenCount limit) {
  bool tight = dearest > limit || needs_plans_;
  scanner_.for_each_token_set(
      position, [&](ExpectId id, const TokenSet&) { tight |= prices_.cost_after(id) > limit; });
  return tight;
}

// Without looking at the part's tokens: the lexeme's rest a token a byte, then the plan after it.
bool Budget::fits_whole(const Part& part, TokenCount limit) {
  const Cost inside = bytes_after_reach(part.thread, *part.reach);
  if (fits(plus(inside, prices_.cost_after(part.thread.expect)), limit)) return true;
  if (!fits(inside, limit)) return false;
  const Planner::BlindPlan after =
      planner_.plan_without_text({{}, scanner_.parser.scan_without_text(part.thread.expect)});
  return !after.depends_on_text && plus(inside, after.plan.size()) <= limit;
}

Budget::Verdict Budget::judge(const Part& part, Thread thread, TokenCount limit) {
  // Room for more than the shortest way to finish makes no difference to it.
  thread.cursor.most = kUnbounded;
  if (same(std::exchange(last_key_, thread.key()), thread.key())) return last_verdict_;
  if (fits(prices_.cost(thread), limit)) return last_verdict_ = Verdict::kFits;
  const Planner::BlindPlan found = planner_.plan_without_text({thread});
  if (found.plan.size() > limit)
    return last_verdict_ = found.has_no_spelling ? Verdict::kUndecided : Verdict::kTooLong;
  // Inside a string or a number, every token that could meet a planned value is doubtful anyway.
  const bool in_scalar = part.from_root && thread.lexeme && !thread.lexeme->is_punctuation() &&
                         !thread.cursor.is_closed();
  return last_verdict_ = found.depends_on_text && !in_scalar ? Verdict::kUndecided : Verdict::kFits;
}

void Budget::record(TokenId token, Verdict verdict) {
  if (verdict == Verdict::kFits) set_bit(kept_.data(), token);
  if (verdict == Verdict::kUndecided) undecided_.push_back(token);
}

void Budget::keep_fitting(const Part& part, NodeId parent, const Thread& from, TokenCount limit) {
  const Trie& trie = vocabulary_.trie();
  Meter::spend(1 + trie[parent].children / 2u);
  for (NodeId id = trie[parent].first_child; id < trie[parent].children_end(); ++id) {
    Thread thread = from;
    if (!scanner_.step(thread, trie[id].byte)) continue;
    if (trie[id].token != kNoToken) record(trie[id].token, judge(part, thread, limit));
    if (trie[id].children > 0) keep_fitting(part, id, thread, limit);
  }
}

// In free text, every token of whole characters leads back to the same state.
void Budget::keep_fitting_in_loop(const Part& part, TokenCount limit) {
  Bits inside(vocabulary_.words());
  add_reach(inside.data(), *part.reach, size32(inside));
  const auto judge_alone = [&](TokenId token) {
    Thread thread = part.thread;
    scanner_.step(thread, vocabulary_.bytes(token));
    record(token, judge(part, thread, limit));
    clear_bit(inside.data(), token);
  };
  for (const TokenId token : vocabulary_.ragged_tokens()) {
    if (test_bit(inside.data(), token)) judge_alone(token);
  }
  std::ranges::for_each(closing_tokens(part), judge_alone);
  const Verdict verdict = judge(part, part.thread, limit);
  if (verdict == Verdict::kFits) or_words(kept_.data(), inside.data(), inside.size());
  if (verdict == Verdict::kUndecided)
    for_each_bit<TokenId>(inside, [&](TokenId token) { undecided_.push_back(token); });
}

Tokens Budget::closing_tokens(const Part& part) const {
  return part.thread.lexeme->is_quoted() && part.reach->exits
             ? part.reach->exits.tokens(vocabulary_.trie())
             : Tokens();
}

void Budget::restrict(u32* row, const Position& position, std::string& text, Plan& plan,
                      TokenCount limit) {
  planner_.make_room();
  if (!plan) plan = planner_.plan(position, text);
  kept_.assign(vocabulary_.words(), 0);
  undecided_.clear();
  list_parts(position, text);
  for (const Part& part : listed_.parts) {
    last_key_ = {kNone};
    const Cursor& cursor = part.thread.cursor;
    if (part.reach && fits_whole(part, limit)) {
      add_reach(kept_.data(), *part.reach, vocabulary_.words());
      for (const TokenId token : closing_tokens(part)) set_bit(kept_.data(), token);
    } else if (part.reach && part.from_root && cursor.state->outlook.loop && cursor.least == 0 &&
               cursor.is_between_characters()) {
      keep_fitting_in_loop(part, limit);
    } else {
      for (const NodeId node : part.place.nodes()) keep_fitting(part, node, part.thread, limit);
    }
  }

  // Planning has made more strings known, so the doubtful tokens are listed again.
  const Tokens doubtful = list_parts(position, text);
  std::erase_if(undecided_, [&](TokenId token) { return test_bit(kept_.data(), token); });
  undecided_.insert(undecided_.end(), doubtful.begin(), doubtful.end());
  if (plan.size() > 0 && plan.size() <= limit + 1) undecided_.push_back(plan.front());
  std::ranges::sort(undecided_);
  undecided_.erase(std::unique(undecided_.begin(), undecided_.end()), undecided_.end());
  const u64 failed_before = planner_.failed_moves();
  const auto settle = [&](TokenId token) {
    const bool may_search = planner_.failed_moves() - failed_before < kMostFailedMoves;
    put_bit(kept_.data(), token,
            test_bit(row, token) && decide(token, position, text, plan, limit, may_search));
  };
  for (const auto& [twin, token] : vocabulary_.trie().twins()) {
    if (std::ranges::binary_search(undecided_, token)) {
      settle(twin);
    } else {
      put_bit(kept_.data(), twin, test_bit(kept_.data(), token));
    }
  }
  std::ranges::for_each(undecided_, settle);

  Parser& parser = scanner_.parser;
  scanner_.for_each_token_set(position, [&](ExpectId id, const TokenSet& set) {
    if (fits(prices_.cost_after(id), limit) ||
        planner_.plan_without_text({{}, parser.scan_without_text(id)}).plan.size() <= limit) {
      add_token_set(kept_.data(), set, vocabulary_);
    }
  });
  for (u32 i = 0; i < kept_.size(); ++i) row[i] &= kept_[i];
  // Inside a lexeme the cost in bytes has slack, so it may vouch for no token.
  if (!plan && std::all_of(row, row + kept_.size(), [](u32 word) { return word == 0; }))
    throw LimitExceeded("mask_work", "the rest of the text is too long to plan within max_tokens");
}

std::optional<Plan> Budget::admit(TokenId token, const Position& position, std::string& text,
                                  Plan& plan, TokenCount limit) {
  if (!plan) plan = planner_.plan(position, text);
  list_parts(position, text);
  return decide(token, position, text, plan, limit);
}

Plan Budget::shorter_by_one_token(const Position& position, std::string& text, Plan plan) {
  Bits row = vocabulary_.text_tokens();
  const TokenCount limit = plan.size() - 2;
  restrict(row.data(), position, text, plan, limit);
  const auto word = std::ranges::find_if(row, [](u32 bits) { return bits != 0; });
  if (word == row.end()) return {};
  const auto token = static_cast<TokenId>(32 * (word - row.begin()) + std::countr_zero(*word));
  Plan rest = decide(token, position, text, plan, limit).value_or(Plan());
  if (!rest) {
    const Rewind rewind(text);
    Position after = position;
    if (scanner_.advance_token(after, text, token, false)) rest = planner_.plan(after, text);
  }
  if (rest.size() > limit || speller_.is_stop(token)) return {};
  const Plan shorter({token}, rest);
  return finishes(position, text, shorter) ? shorter : Plan();
}

Plan Budget::shorten(Position position, std::string& text, Plan plan) {
  if (plan.size() > kLongestShortened) return plan;
  const Rewind rewind(text);
  std::vector<TokenId> taken;
  try {
    while (plan.size() > 1) {
      if (Plan shorter = shorter_by_one_token(position, text, plan)) {
        plan = std::move(shorter);
        continue;
      }
      scanner_.advance_token(position, text, plan.front(), false);
      taken.push_back(plan.front());
      plan = plan.rest();
    }
  } catch (const LimitExceeded& exceeded) {
    // When the work runs out, the plan so far is still good.
    if (std::string_view(exceeded.limit) != "compile_work") throw;
  }
  return Plan(std::move(taken), plan);
}

bool Budget::finishes(Position position, std::string& text, Plan plan) {
  const Rewind rewind(text);
  for (; plan.size() > 0; plan = plan.rest()) {
    Meter::spend(8);
    if (!scanner_.advance_token(position, text, plan.front(), false)) return false;
  }
  return scanner_.is_complete(position);
}

// Tries every plan that `restrict` may have relied on, from the parts that it saw.
std::optional<Plan> Budget::decide(TokenId token, const Position& position, std::string& text,
                                   const Plan& plan, TokenCount limit, bool may_search) {
  const Rewind rewind(text);
  Position after = position;
  scanner_.advance_token(after, text, token, false);
  if (fits(prices_.cost(after), limit)) return Plan();

  const std::string_view bytes = vocabulary_.bytes(token);
  Plan best;
  if (plan && plan.size() > 0) {
    const bool is_twin = !bytes.empty() && vocabulary_.bytes(plan.front()) == bytes;
    if (plan.front() == token || (is_twin && finishes(after, text, plan.rest())))
      best = plan.rest();
  }
  Parser& parser = scanner_.parser;
  bool may_have_own_plan = position.may_skip_space && bytes == " ";
  const auto consider = [&](const Origin& origin, ExpectId id) {
    const Set& set = parser[parser[id].set];
    const bool needs_check = set.exposure.in_distinct_array() || set.exposure.has_guesses ||
                             parser[id].kind == Expecting::kUnlistedKey;
    const auto [found, depends_on_text, has_no_spelling] = planner_.plan_without_text(origin);
    may_have_own_plan |= needs_check || has_no_spelling;
    if (found.size() <= std::min(limit, best.size() - 1) && found &&
        (!needs_check || finishes(after, text, found)))
      best = found;
  };

  const Trie& trie = vocabulary_.trie();
  NodeId node =
      position.may_skip_space && !bytes.starts_with(' ') ? Trie::kRootWithoutSpace : Trie::kRoot;
  for (std::size_t offset = 0; offset < bytes.size() && best.size() > 0;
       node = trie.child(node, byte_at(bytes, offset++))) {
    for (const Part& part : listed_.parts) {
      Thread thread = part.thread;
      if (!std::ranges::binary_search(part.place.nodes(), node)) continue;
      if (!scanner_.step(thread, bytes.substr(offset))) continue;
      thread.cursor.most = kUnbounded;
      consider({thread}, thread.expect);
    }
  }
  scanner_.for_each_token_set(position, [&](ExpectId id, const TokenSet& set) {
    if (set.contains(token, vocabulary_)) consider({{}, parser.scan_without_text(id)}, id);
  });
  if (best.size() > limit && may_have_own_plan && may_search) best = planner_.plan(after, text);
  return best.size() <= limit ? std::optional(best) : std::nullopt;
}

}  // namespace mw
