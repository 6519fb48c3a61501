#include "matcher/matcher.h"

namespace mw {
namespace {

// Forced text is given in pieces of at most this many bytes.
constexpr std::size_t kLongestForced = 2048;

}  // namespace

class Matcher::Call {
 public:
  explicit Call(Matcher& matcher)
      : lock_(matcher.shared_->mutex),
        meter_("mask_work", matcher.shared_->grammar->limits().mask_work,
               matcher.shared_->states_left) {
    // A call that threw may have left a trial's bytes.
    matcher.text_.resize(matcher.steps_.back().text_size);
  }

 private:
  std::lock_guard<std::mutex> lock_;
  Meter meter_;
};

Matcher::Workspace::Workspace(std::shared_ptr<const Grammar> grammar_,
                              std::shared_ptr<const Vocabulary> vocabulary_,
                              std::vector<TokenId> stop_tokens_, std::optional<u64> max_tokens_)
    : grammar(std::move(grammar_)),
      vocabulary(std::move(vocabulary_)),
      states_left(grammar->limits().automaton_states),
      scanner(*grammar, *vocabulary, std::move(stop_tokens_)),
      max_tokens(max_tokens_ || scanner.needs_plans
                     ? std::optional(std::min(max_tokens_.value_or(kHuge), kHuge - 1))
                     : std::nullopt),
      search(scanner),
      walk(scanner, search, max_tokens.has_value()),
      planner(scanner, search, max_tokens.value_or(0)),
      budget(scanner, search, planner, walk) {}

Matcher::Matcher(std::shared_ptr<const Grammar> grammar,
                 std::shared_ptr<const Vocabulary> vocabulary, std::vector<TokenId> stop_tokens,
                 bool leading_space, std::optional<u64> max_tokens) {
  if (!grammar->is_productive(grammar->start())) throw Unspellable{};
  i64 states = grammar->limits().automaton_states;
  const Meter meter("compile_work", grammar->limits().compile_work, states);

  shared_ = std::make_shared<Workspace>(std::move(grammar), std::move(vocabulary),
                                        std::move(stop_tokens), max_tokens);
  max_tokens = shared_->max_tokens;
  position_.boundary = shared_->scanner.parser.start();
  position_.may_skip_space = leading_space;

  Plan plan;
  if (const Cost bytes = max_tokens ? shared_->scanner.cost(position_) : 0;
      !shared_->budget.fits(bytes, max_tokens.value_or(0))) {
    plan = shared_->planner.plan(position_, text_, true);
    if (!plan && !shared_->budget.fits(bytes, kHuge)) throw Unspellable{};
    if (plan.size() > *max_tokens) plan = shared_->budget.shorten(position_, text_, plan);
    if (plan.size() > *max_tokens) throw BudgetTooSmall{*max_tokens, plan ? plan.size() : bytes};
  }
  steps_.reserve(64);
  threads_.reserve(64);
  push(kNone, false, std::move(plan));
}

Matcher::Matcher(const Matcher& other) : shared_(other.shared_) {
  const std::lock_guard lock(shared_->mutex);
  text_ = other.text_;
  threads_ = other.threads_;
  steps_ = other.steps_;
  position_ = other.position_;
  judged_steps_ = other.judged_steps_;
  tight_mask_ = other.tight_mask_;
}

void Matcher::push(TokenId token, bool finished, Plan plan) {
  threads_.insert(threads_.end(), position_.threads.begin(), position_.threads.end());
  steps_.push_back({token, size32(threads_), size32(text_), position_.boundary, position_.fresh_at,
                    position_.may_skip_space, finished, std::move(plan)});
}

void Matcher::truncate(std::size_t steps) {
  if (steps == steps_.size()) return;
  steps_.resize(steps);
  if (judged_steps_ > steps) judged_steps_ = 0;
  const Step& step = steps_.back();
  threads_.resize(step.threads_end);
  text_.resize(step.text_size);
  position_.threads.assign(threads_.begin() + (steps > 1 ? steps_[steps - 2].threads_end : 0),
                           threads_.end());
  position_.boundary = step.boundary;
  position_.fresh_at = step.fresh_at;
  position_.may_skip_space = step.may_skip_space;
}

// Leaves the position after the token in `trial`, and the token's bytes in the text.
bool Matcher::try_token(TokenId token, bool tracked) {
  Workspace& work = *shared_;
  text_.resize(steps_.back().text_size);
  work.trial = position_;
  if (!work.scanner.advance_token(work.trial, text_, token, tracked)) return false;
  if (tracked) work.scanner.update_freshness(work.trial, text_);
  return work.search.is_viable(work.trial, text_);
}

// All but the stop tokens.
void Matcher::write_mask(std::span<u32> row, bool with_budget) {
  Workspace& work = *shared_;
  const Vocabulary& vocabulary = *work.vocabulary;
  if (with_budget && judged_steps_ == steps_.size() && !tight_mask_.empty()) {
    std::ranges::copy(tight_mask_, row.begin());
    return;
  }
  const Recipe recipe = work.walk.recipe(position_, text_);
  write_recipe(row.data(), recipe, vocabulary.words());
  for (const TokenId token : recipe.doubtful) {
    if (test_bit(row.data(), token) && !try_token(token, false)) clear_bit(row.data(), token);
  }
  text_.resize(steps_.back().text_size);
  for (const auto& [twin, token] : vocabulary.trie().twins())
    put_bit(row.data(), twin, test_bit(row.data(), token));
  work.scanner.for_each_token_set(position_, [&](ExpectId, const TokenSet& set) {
    add_token_set(row.data(), set, vocabulary);
  });
  if (!with_budget) return;
  const bool is_tight = work.budget.is_tight(position_, recipe, tokens_left() - 1);
  if (is_tight)
    work.budget.restrict(row.data(), position_, text_, steps_.back().plan, tokens_left() - 1);
  tight_mask_.assign(row.begin(), row.begin() + (is_tight ? vocabulary.words() : 0));
  judged_steps_ = steps_.size();
}

void Matcher::fill(std::span<u32> row, bool with_budget) {
  const Call call(*this);
  Workspace& work = *shared_;
  with_budget &= work.max_tokens.has_value();
  const bool takes_text = !steps_.back().finished && !(with_budget && tokens_left() == 0);
  std::ranges::fill(row.subspan(takes_text ? vocabulary().words() : 0), 0);
  try {
    if (takes_text) write_mask(row, with_budget);
  } catch (...) {
    std::ranges::fill(row, 0);
    throw;
  }
  // A stop token never counts as text, but a grammar may name it.
  const bool may_stop = work.scanner.is_complete(position_);
  for (const TokenId token : work.scanner.stop_tokens) {
    if (may_stop) {
      set_bit(row.data(), token);
    } else if (test_bit(row.data(), token) && !is_named(token)) {
      clear_bit(row.data(), token);
    }
  }
}

bool Matcher::is_named(TokenId token) {
  bool named = false;
  shared_->scanner.for_each_token_set(position_, [&](ExpectId, const TokenSet& set) {
    named |= !set.excludes && set.contains(token, vocabulary());
  });
  return named;
}

bool Matcher::accept(TokenId token, bool with_budget, bool tracked) {
  Workspace& work = *shared_;
  const bool stops = work.scanner.is_stop(token);
  if (stops && work.scanner.is_complete(position_)) {
    push(token, true, {});
    return true;
  }
  with_budget &= work.max_tokens.has_value();
  if (steps_.back().finished || (with_budget && tokens_left() == 0) || (stops && !is_named(token)))
    return false;
  if (with_budget && judged_steps_ != steps_.size()) {
    Bits row(vocabulary().words());
    write_mask(row, true);
  }
  std::optional<Plan> plan = Plan();
  if (with_budget && !tight_mask_.empty()) {
    if (!test_bit(tight_mask_.data(), token)) return false;
    plan = work.budget.admit(token, position_, text_, steps_.back().plan, tokens_left() - 1);
  }
  const std::size_t size = text_.size();
  if (!plan || !try_token(token, tracked)) {
    text_.resize(size);
    return false;
  }
  std::swap(position_, work.trial);
  push(token, stops && work.scanner.is_complete(position_), std::move(*plan));
  return true;
}

bool Matcher::allows(TokenId token, bool with_budget) {
  const Call call(*this);
  const std::size_t steps = steps_.size();
  const bool allowed = accept(token, with_budget, false);
  truncate(steps);
  return allowed;
}

// Each token has the work limit to itself.
std::size_t Matcher::accept_prefix(Words tokens) {
  const std::size_t steps = steps_.size();
  try {
    for (const TokenId token : tokens) {
      const Meter meter("mask_work", shared_->grammar->limits().mask_work, shared_->states_left);
      if (!accept(token, true, true)) break;
    }
  } catch (...) {
    truncate(steps);
    throw;
  }
  return steps_.size() - steps;
}

bool Matcher::accept_all(Words tokens) {
  const Call call(*this);
  const std::size_t taken = accept_prefix(tokens);
  if (taken < tokens.size()) truncate(steps_.size() - taken);
  return taken == tokens.size();
}

std::size_t Matcher::count_acceptable(Words tokens) {
  const Call call(*this);
  const std::size_t taken = accept_prefix(tokens);
  truncate(steps_.size() - taken);
  return taken;
}

// The bytes share one limit, or a short text under an ambiguous grammar could take minutes. It
// refills as they go by, so that length alone is never refused.
std::size_t Matcher::read_text(std::string_view text) {
  const Call call(*this);
  const i64 limit = shared_->grammar->limits().mask_work;
  const std::size_t steps = steps_.size();
  try {
    for (std::size_t at = 0; at < text.size() && accept(byte_at(text, at), false, true); ++at)
      Meter::refill(kStepsForByte, limit);
  } catch (...) {
    truncate(steps);
    throw;
  }
  return steps_.size() - steps;
}

void Matcher::rollback(std::size_t count) {
  const Call call(*this);
  if (count >= steps_.size()) {
    throw Misuse("cannot roll back " + std::to_string(count) + " tokens; " +
                 std::to_string(steps_.size() - 1) + " have been accepted");
  }
  truncate(steps_.size() - count);
}

void Matcher::reset() {
  const Call call(*this);
  truncate(1);
}

bool Matcher::is_complete() {
  const Call call(*this);
  return shared_->scanner.is_complete(position_);
}

bool Matcher::is_finished() {
  const Call call(*this);
  return steps_.back().finished;
}

std::vector<TokenId> Matcher::tokens(std::size_t most) {
  const Call call(*this);
  std::vector<TokenId> tokens;
  for (const Step& step : std::span(steps_).last(std::min(most, steps_.size() - 1)))
    tokens.push_back(step.token);
  return tokens;
}

Cost Matcher::tokens_to_finish() {
  const Call call(*this);
  const Cost planned =
      std::min(shared_->planner.plan(position_, text_, true).size(), steps_.back().plan.size());
  return planned < kImpossible ? planned : shared_->scanner.cost(position_);
}

// Takes bytes for as long as there is just one to take.
void Matcher::advance_forced(Position& position) {
  Scanner& scanner = shared_->scanner;
  Position& trial = shared_->trial;
  const std::size_t end = text_.size() + kLongestForced;
  while (text_.size() < end && !position.may_skip_space && !scanner.is_complete(position)) {
    bool takes_tokens = false;
    scanner.for_each_token_set(position, [&](ExpectId, const TokenSet&) { takes_tokens = true; });
    const std::size_t size = text_.size();
    u32 choices = 0;
    u8 only = 0;
    for (u32 byte = 0; byte < 256 && choices < 2; ++byte) {
      trial = position;
      if (scanner.advance(trial, text_, static_cast<u8>(byte), false) &&
          shared_->search.is_viable(trial, text_)) {
        ++choices;
        only = static_cast<u8>(byte);
      }
      text_.resize(size);
    }
    if (choices != 1 || takes_tokens) return;
    scanner.advance(position, text_, only, false);
  }
}

std::string Matcher::forced_bytes() {
  const Call call(*this);
  Position position = position_;
  advance_forced(position);
  return text_.substr(steps_.back().text_size);
}

std::size_t Matcher::count_forced(Words tokens) {
  const Call call(*this);
  std::size_t taken = 0;
  try {
    while (taken < tokens.size() && accept(tokens[taken], true, true)) ++taken;
  } catch (const LimitExceeded&) {
    // The rest is still forced at the next call.
  } catch (...) {
    truncate(steps_.size() - taken);
    throw;
  }
  truncate(steps_.size() - taken);
  return taken;
}

bool Matcher::can_span(std::string_view tail) {
  const Call call(*this);
  const Trie& trie = vocabulary().trie();
  NodeId node = Trie::kRoot;
  for (std::size_t at = 0; at < tail.size() && node != kNone; ++at)
    node = trie.child(node, byte_at(tail, at));
  if (node == kNone || trie[node].children == 0) return false;
  Position position = position_;
  advance_forced(position);
  return has_token_below(node, position);
}

bool Matcher::has_token_below(NodeId node, const Position& position) {
  const Trie& trie = vocabulary().trie();
  const std::size_t size = text_.size();
  for (NodeId child = trie[node].first_child; child < trie[node].first_child + trie[node].children;
       ++child) {
    text_.resize(size);
    Position after = position;
    if (!shared_->scanner.advance(after, text_, trie[child].byte, false) ||
        !shared_->search.is_viable(after, text_))
      continue;
    if (trie[child].token != kNone || has_token_below(child, after)) return true;
  }
  return false;
}

}  // namespace mw
