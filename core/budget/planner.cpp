#include "budget/planner.h"

namespace mw {
namespace {

// Stored plans are all dropped when they take more room than this many tokens do.
constexpr std::size_t kMostStoredTokens = 1 << 22;
constexpr std::size_t kTokensForAnEntry = 48;
// So that the number of tokens in a refusal does not depend on the budget that was refused.
constexpr std::size_t kAlwaysSearched = 2048;

// A higher `mask_work` than the default searches further. A lower one must not change a mask.
std::size_t longest_completion(const Limits& limits) {
  return static_cast<std::size_t>(std::clamp<i64>(limits.mask_work / 80, 1 << 18, 1 << 30));
}

}  // namespace

Planner::Planner(Scanner& scanner, Prices& prices, const Speller& speller, u64 max_tokens)
    : scanner_(scanner),
      speller_(speller),
      vocabulary_(scanner.vocabulary),
      longest_completion_(longest_completion(scanner.grammar().limits())),
      max_bytes_(std::clamp<Cost>(times(max_tokens, vocabulary_.longest_token()), kAlwaysSearched,
                                  longest_completion_)),
      token_search_(scanner, prices, speller),
      completer_(scanner, prices, tails_) {}

void Planner::make_room() {
  if (stored_tokens_ <= kMostStoredTokens) return;
  blind_plans_.clear();
  tails_.clear();
  stored_tokens_ = 0;
}

Plan Planner::spell(const Completion& completion, bool may_skip_space) {
  Meter::spend(2 * completion.text.size());
  std::vector<TokenId> tokens;
  std::size_t done = 0;
  bool skips_space = false;
  const auto spell_up_to = [&](std::size_t end) {
    const std::string_view text = std::string_view(completion.text).substr(done, end - done);
    auto spelled =
        may_skip_space && text.starts_with(' ') ? std::nullopt : speller_.fewest_tokens(text);
    if (std::exchange(may_skip_space, false)) {
      auto spaced = speller_.fewest_tokens(' ' + std::string(text));
      skips_space = spaced && (!spelled || spaced->size() < spelled->size());
      if (skips_space) spelled = std::move(spaced);
    }
    if (spelled) tokens.insert(tokens.end(), spelled->begin(), spelled->end());
    done = end;
    return spelled.has_value();
  };
  for (const auto& [offset, token] : completion.whole_tokens) {
    if (!spell_up_to(offset)) return {};
    tokens.push_back(token);
  }
  if (!spell_up_to(completion.text.size())) return {};
  stored_tokens_ += tokens.size();
  const Plan plan(std::move(tokens),
                  completion.joins == kNoSet ? Plan() : *tails_.find(completion.joins));
  leave_tails(completion, plan, skips_space);
  return plan;
}

// The plan's first `skipped` bytes are not in the completion.
void Planner::leave_tails(const Completion& completion, Plan plan, std::size_t skipped) {
  const std::size_t end =
      completion.whole_tokens.empty() ? completion.text.size() : completion.whole_tokens[0].first;
  std::size_t spelled = 0;
  for (const auto& [offset, set] : completion.sets) {
    if (offset >= end) break;
    for (; spelled < offset + skipped; plan = plan.rest())
      spelled += vocabulary_.bytes(plan.front()).size();
    const bool needs_no_text = !scanner_.parser[set].exposure.in_distinct_array() &&
                               !scanner_.parser[set].exposure.has_guesses;
    if (needs_no_text && spelled == offset + skipped && tails_.insert(set, plan).second)
      stored_tokens_ += kTokensForAnEntry;
  }
}

Plan Planner::plan(const Position& position, std::string& text, bool far) {
  make_room();
  Plan best;
  const auto consider = [&](const Origin& origin) {
    const auto completion = completer_.finish(origin, text, far ? longest_completion_ : max_bytes_);
    Plan found = completion ? spell(*completion, position.may_skip_space) : Plan();
    if (found.size() < best.size()) best = std::move(found);
  };
  if (position.boundary != kNoSet) consider({{}, position.boundary});
  for (const Thread& thread : position.threads) {
    if (best.size() > 0) consider({thread});
  }
  if (best || !speller_.may_get_stuck(scanner_.grammar())) return best;
  const auto tokens = token_search_.finish(position, text);
  return tokens ? Plan(*tokens) : Plan();
}

Planner::BlindPlan Planner::plan_without_text(const Origin& origin) {
  const Key key = origin.set == kNoSet ? origin.thread.key() : key_of(origin.set);
  if (const BlindPlan* known = blind_plans_.find(key)) return *known;
  BlindPlan found;
  if (const auto completion = completer_.finish_without_text(origin, max_bytes_)) {
    found = {spell(*completion, false), completion->depends_on_text};
    found.has_no_spelling = !found.plan;
    // Joining another tail than the plan after the lexeme did can cost a token.
    const auto [offset, set] = completion->sets[0];
    const BlindPlan* const after = blind_plans_.find(key_of(set));
    if (after && plus(offset, after->plan.size()) < found.plan.size()) {
      if (auto head = speller_.fewest_tokens(completion->text.substr(0, offset)))
        found.plan = Plan(std::move(*head), after->plan);
    }
  }
  stored_tokens_ += kTokensForAnEntry;
  blind_plans_.insert(key, found);
  return found;
}

}  // namespace mw
