#include "budget/budget.h"

namespace mw {
namespace {

// The planner starts afresh when it remembers more than this, about 20 MB.
constexpr std::size_t kMostPlannerEntries = 50'000;
// Shortening a plan costs a mask for each of its tokens.
constexpr TokenCount kLongestShortened = 48;

bool is_blank(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char byte) { return is_json_space(static_cast<u8>(byte)); });
}

void sort_once_each(std::vector<TokenId>& tokens) {
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
}

auto plan_of(auto& plans, TokenId token) {
  return std::ranges::lower_bound(plans, token, {}, &std::pair<TokenId, Plan>::first);
}

}  // namespace

// Drops what earlier calls have got from it.
Planner& Budget::planner() {
  if (!planner_ || planner_->entries() > kMostPlannerEntries)
    planner_ = std::make_unique<Planner>(scanner_, speller_, completer_);
  return *planner_;
}

Plan Budget::begin(const Position& position, std::string& text) {
  const Cost bytes = prices_.cost(position);
  if (fits(bytes, max_tokens_)) return {};
  Plan plan = auditor_.plan(position, text, planner(), 0);
  if (!plan && !trusts_bytes_) throw Unspellable{};
  if (plan.size() > max_tokens_) plan = shorten(position, text, plan);
  if (plan.size() > max_tokens_)
    throw BudgetTooSmall{max_tokens_, trusts_bytes_ ? std::min(plan.size(), bytes) : plan.size()};
  return plan;
}

bool Budget::is_tight(const Position& position, Cost dearest, TokenCount limit) {
  bool tight = dearest > limit || !trusts_bytes_;
  scanner_.for_each_token_set(
      position, [&](ExpectId id, const TokenSet&) { tight |= prices_.cost_after(id) > limit; });
  return tight;
}

Tokens Budget::list_parts(const Position& position, std::string& text) {
  listed_.parts.clear();
  ingredients_.truncate({});
  walk_.run(position, text);
  return ingredients_.doubtful;
}

Verdict Budget::judge(Words row, bool is_mask, const Position& position, std::string& text,
                      const Plan& in_hand, TokenCount limit) {
  Sieve sieve(scanner_, prices_, planner(), limit, trusts_bytes_);
  const std::size_t known_strings = scanner_.parser.memory().strings().size();
  Tokens doubtful = list_parts(position, text);
  for (const Part& part : listed_.parts) sieve.sift(part);
  // The strings that were planned meanwhile have their lookalikes too.
  if (scanner_.parser.memory().strings().size() > known_strings)
    doubtful = list_parts(position, text);
  scanner_.for_each_token_set(position,
                              [&](ExpectId id, const TokenSet& set) { sieve.sift(id, set); });

  Verdict verdict{{}, {}, listed_.parts};
  std::vector<TokenId> audited = to_audit(doubtful, sieve, position);
  if (!is_mask || !sieve.all_fit()) {
    verdict.allowed = sieve.fitting();
    std::erase_if(audited, [&](TokenId token) {
      const bool is_skipped_space = position.may_skip_space && vocabulary_.bytes(token) == " ";
      return !is_skipped_space && !test_bit(verdict.allowed.data(), token);
    });
    for_each_bit<TokenId>(sieve.unplanned(), [&](TokenId token) {
      if (!test_bit(verdict.allowed.data(), token)) audited.push_back(token);
    });
    sort_once_each(audited);
    for (u32 at = 0; at < verdict.allowed.size(); ++at) verdict.allowed[at] &= row[at];
  }
  audit(verdict, row, audited, position, text, limit);

  if (in_hand.size() <= limit + 1) {
    allow_plan(verdict, in_hand);
  } else if (!in_hand && !scanner_.is_complete(position) && !leaves_text(verdict)) {
    // The cost in bytes has vouched for the position, and the search achieves that cost.
    const Plan plan = auditor_.plan_by_search(position, text);
    if (plan.size() > limit + 1)
      throw LimitExceeded("mask_work",
                          "the rest of the text is too long to plan within max_tokens");
    allow_plan(verdict, plan);
  }
  return verdict;
}

// A stop token may have bytes, but never counts as text.
bool Budget::leaves_text(const Verdict& verdict) const {
  for (u32 at = 0; at < verdict.allowed.size(); ++at) {
    for (u32 word = verdict.allowed[at]; word; word &= word - 1) {
      if (!speller_.is_stop(TokenId{32 * at + std::countr_zero(word)})) return true;
    }
  }
  return verdict.takes_nothing();
}

// Sorted, and with their twins.
std::vector<TokenId> Budget::to_audit(Tokens doubtful, Sieve& sieve,
                                      const Position& position) const {
  if (doubtful.empty()) return {};
  std::vector<TokenId> tokens(doubtful.begin(), doubtful.end());
  sort_once_each(tokens);
  sort_once_each(sieve.sure);
  // A skipped space is another text than the one that the sieve has read.
  if (!position.may_skip_space)
    std::erase_if(tokens, [&](TokenId one) { return std::ranges::binary_search(sieve.sure, one); });
  const std::size_t count = tokens.size();
  for (const auto& [twin, token] : vocabulary_.trie().twins()) {
    if (std::binary_search(tokens.begin(), tokens.begin() + count, token)) tokens.push_back(twin);
  }
  if (tokens.size() > count) sort_once_each(tokens);
  return tokens;
}

void Budget::allow_plan(Verdict& verdict, const Plan& plan) const {
  if (plan.size() == 0) return;
  const TokenId token = plan.front();
  if (!verdict.takes_nothing()) set_bit(verdict.allowed.data(), token);
  auto at = plan_of(verdict.plans, token);
  if (at == verdict.plans.end() || at->first != token)
    at = verdict.plans.emplace(at, token, Plan());
  if (plan.size() <= at->second.size()) at->second = plan.without_first();
}

// Decides, with the real text, each of the tokens that the row has.
void Budget::audit(Verdict& verdict, Words row, Tokens tokens, const Position& position,
                   std::string& text, TokenCount limit) {
  std::unordered_map<std::string, std::optional<Plan>> after_blanks;
  Position after;
  const auto plan_for = [&](TokenId token) -> std::optional<Plan> {
    Meter::spend(16);
    after = position;
    if (const Rewind rewind(text); !scanner_.advance_token(after, text, token, false)) return {};
    const std::optional<std::string> key = key_of_blank(token, after);
    const auto known = key ? after_blanks.find(*key) : after_blanks.end();
    std::optional<Plan> plan =
        known != after_blanks.end() ? known->second : audit(token, position, after, text, limit);
    if (key) after_blanks.emplace(*key, plan);
    return plan;
  };
  for (const TokenId token : tokens) {
    if (!test_bit(row.data(), token)) continue;
    std::optional<Plan> plan = plan_for(token);
    if (!plan && verdict.takes_nothing())
      verdict.allowed.assign(row.begin(), row.begin() + vocabulary_.words());
    if (!verdict.takes_nothing()) put_bit(verdict.allowed.data(), token, plan.has_value());
    if (plan) verdict.plans.emplace_back(token, std::move(*plan));
  }
}

// White space between values changes none of them, so such tokens share an audit if they leave the
// same to write. Nothing for any other token.
std::optional<std::string> Budget::key_of_blank(TokenId token, const Position& after) {
  if (!is_blank(vocabulary_.bytes(token))) return std::nullopt;
  std::string key = std::to_string(after.boundary);
  for (const Thread& thread : after.threads) {
    if (!thread.lexeme || !thread.lexeme->is_punctuation()) return std::nullopt;
    for (const Draft& rest : planner_->filler().endings(*thread.lexeme, thread.cursor))
      key += '|' + std::to_string(thread.expect) + '|' + speller_.text_of(rest);
  }
  return key;
}

// Nothing if the token cannot finish in time.
std::optional<Plan> Budget::audit(TokenId token, const Position& position, const Position& after,
                                  std::string& text, TokenCount limit) {
  if (fits(prices_.cost(after), limit)) return Plan();
  for (const Planned* planned : endings_after(token, listed_.parts, position, limit)) {
    if (auditor_.holds(position, text, token, planned->ending))
      return speller_.spell(planned->ending.draft);
  }
  const Rewind rewind(text);
  Position again = position;
  scanner_.advance_token(again, text, token, false);
  const Plan plan = auditor_.plan(again, text, *planner_, limit);
  return plan.size() <= limit ? std::optional(plan) : std::nullopt;
}

// Those that fit, by each of the parts that holds the token. The shortest comes first. One that
// is sure comes alone.
std::vector<const Planned*> Budget::endings_after(TokenId token, std::span<const Part> parts,
                                                  const Position& position, TokenCount limit) {
  std::vector<const Planned*> found;
  const Trie& trie = vocabulary_.trie();
  const std::string_view bytes = vocabulary_.bytes(token);
  NodeId node =
      position.may_skip_space && !bytes.starts_with(' ') ? Trie::kRootWithoutSpace : Trie::kRoot;
  for (std::size_t offset = 0; offset < bytes.size();
       node = trie.child(node, byte_at(bytes, offset++))) {
    for (const Part& part : parts) {
      if (!std::ranges::binary_search(part.place.nodes(), node)) continue;
      Thread thread = part.thread;
      if (!scanner_.step(thread, bytes.substr(offset))) continue;
      found.push_back(&planner_->from(thread, limit));
      if (Sieve::is_sure(part, *found.back(), limit) && !position.may_skip_space)
        return {found.back()};
    }
  }
  scanner_.for_each_token_set(position, [&](ExpectId id, const TokenSet& set) {
    if (set.contains(token, vocabulary_)) found.push_back(&planner_->after(id));
  });
  std::erase_if(found, [&](const Planned* planned) { return planned->tokens > limit; });
  std::ranges::sort(found, [](const Planned* a, const Planned* b) { return *a < *b; });
  return found;
}

Plan Budget::plan_after(TokenId token, const Verdict& verdict, const Position& position,
                        const Position& after, TokenCount limit) {
  if (const auto at = plan_of(verdict.plans, token);
      at != verdict.plans.end() && at->first == token)
    return at->second;
  if (fits(prices_.cost(after), limit)) return {};
  planner();
  const std::vector<const Planned*> endings = endings_after(token, verdict.parts, position, limit);
  return endings.empty() ? Plan() : speller_.spell(endings[0]->ending.draft);
}

// The planner's ending is not always the shortest. This follows a short plan, and wherever another
// token leads to a shorter one, turns that way.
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
      plan = plan.without_first();
    }
  } catch (const LimitExceeded& exceeded) {
    // When the work runs out, the plan so far is still good.
    if (std::string_view(exceeded.limit) != "compile_work") throw;
  }
  return Plan(std::move(taken)) + plan;
}

Plan Budget::shorter_by_one_token(const Position& position, std::string& text, const Plan& plan) {
  const TokenCount limit = plan.size() - 2;
  const Verdict verdict = judge(vocabulary_.text_tokens(), false, position, text, plan, limit);
  Plan shorter;
  for_each_bit<TokenId>(verdict.allowed, [&](TokenId token) {
    if (shorter || speller_.is_stop(token)) return;
    // The row was not the position's own mask, so the token may be a repeat.
    const Rewind rewind(text);
    Position after = position;
    if (!scanner_.advance_token(after, text, token, false)) return;
    const Plan rest = auditor_.plan(after, text, *planner_, limit);
    if (rest.size() <= limit) shorter = Plan({token}) + rest;
  });
  return shorter;
}

}  // namespace mw
