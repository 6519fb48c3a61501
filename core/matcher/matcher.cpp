#include "matcher/matcher.h"

namespace mw {
namespace {

constexpr i64 kBytesBeforeRenewal = 24 << 20;

}  // namespace

Matcher::Workspace::Workspace(std::shared_ptr<const Grammar> grammar_,
                              std::shared_ptr<const Vocabulary> vocabulary_,
                              std::vector<TokenId> stop_tokens_, std::optional<u64> max_tokens_)
    : grammar(std::move(grammar_)),
      vocabulary(std::move(vocabulary_)),
      states_left(grammar->limits().automaton_states),
      stop_tokens(std::move(stop_tokens_)),
      max_tokens(max_tokens_),
      renewal_bytes(std::min(kBytesBeforeRenewal, grammar->limits().matcher_bytes / 4)),
      scanner(*grammar, *vocabulary),
      prices(scanner),
      novelty(scanner),
      viability(scanner, prices, novelty),
      guard(scanner, novelty, viability, Doubt::kDeadEnds),
      recipes(scanner, guard) {
  if (!max_tokens && !Speller::may_get_stuck(*grammar, *vocabulary, stop_tokens)) return;
  budget = std::make_unique<Budget>(scanner, prices, guard,
                                    RepeatGuard(scanner, novelty, viability, Doubt::kLookalikes),
                                    stop_tokens, std::min(max_tokens.value_or(kHuge), kHuge - 1));
}

Matcher::Matcher(std::shared_ptr<const Grammar> grammar,
                 std::shared_ptr<const Vocabulary> vocabulary, std::vector<TokenId> stop_tokens,
                 bool leading_space, std::optional<u64> max_tokens)
    : vocabulary_(*vocabulary), mutex_(std::make_shared<std::mutex>()) {
  if (!grammar->is_productive(grammar->start())) throw Unspellable{};
  i64 states = grammar->limits().automaton_states;
  const Meter meter("compile_work", grammar->limits().compile_work, states);

  shared_ = std::make_shared<Workspace>(std::move(grammar), std::move(vocabulary),
                                        std::move(stop_tokens), max_tokens);
  position_.boundary = shared_->scanner.parser.start();
  position_.may_skip_space = leading_space;
  history_.push(kNoToken, position_, false,
                shared_->budget ? shared_->budget->begin(position_, history_.text()) : Plan());
}

Matcher::Matcher(const Matcher& other) : vocabulary_(other.vocabulary_), mutex_(other.mutex_) {
  const std::lock_guard lock(*mutex_);
  shared_ = other.shared_;
  history_ = other.history_;
  position_ = other.position_;
  judged_steps_ = other.judged_steps_;
  verdict_ = other.verdict_;
}

// A fork on another thread may be using the blocks that it shares.
Matcher::~Matcher() {
  const std::lock_guard lock(*mutex_);
  history_ = {};
}

void Matcher::truncate(std::size_t steps) {
  if (steps == history_.size()) return;
  history_.truncate(steps, position_);
  if (judged_steps_ > steps) judged_steps_ = 0;
}

// Leaves the position after the token in `trial`, and the token's bytes in the text.
bool Matcher::try_token(TokenId token, bool learns) {
  Workspace& work = *shared_;
  std::string& text = history_.settled_text();
  work.trial = position_;
  if (!work.scanner.advance_token(work.trial, text, token, learns)) return false;
  if (learns) work.novelty.note_new_string(work.trial, text);
  return work.viability.is_viable(work.trial, text);
}

// All but the stop tokens.
void Matcher::write_mask(std::span<u32> row, bool with_budget) {
  Workspace& work = *shared_;
  const Vocabulary& vocabulary = *work.vocabulary;
  if (with_budget && judged_steps_ == history_.size() && is_narrowed()) {
    std::ranges::copy(verdict_->allowed, row.begin());
    return;
  }
  std::string& text = history_.settled_text();
  const auto [recipe, dearest] = work.budget
                                     ? work.budget->priced_recipe(position_, text)
                                     : std::pair(work.recipes.find(position_, text).first, Cost{0});
  write_recipe(row.data(), recipe, vocabulary.words());
  for (const TokenId token : recipe.doubtful) {
    if (test_bit(row.data(), token) && !try_token(token, false)) clear_bit(row.data(), token);
  }
  history_.settled_text();
  for (const auto& [twin, token] : vocabulary.trie().twins())
    put_bit(row.data(), twin, test_bit(row.data(), token));
  work.scanner.for_each_token_set(position_, [&](ExpectId, const TokenSet& set) {
    add_token_set(row.data(), set, vocabulary);
  });
  if (!with_budget || judged_steps_ == history_.size()) return;
  judged_steps_ = 0;
  verdict_ = nullptr;
  if (const TokenCount limit = tokens_left() - 1;
      work.budget->is_tight(position_, dearest, limit)) {
    verdict_ = std::make_shared<const Verdict>(
        work.budget->judge(row, position_, text, history_.last().plan, limit));
    std::ranges::copy(verdict_->allowed, row.begin());
  }
  judged_steps_ = history_.size();
}

void Matcher::fill(std::span<u32> row, bool with_budget) {
  const Turn turn(*this, true);
  Workspace& work = *shared_;
  with_budget &= work.budget != nullptr;
  const bool takes_text = !history_.last().finished && !(with_budget && tokens_left() == 0);
  std::ranges::fill(row.subspan(takes_text ? vocabulary().words() : 0), 0);
  try {
    if (takes_text) write_mask(row, with_budget);
  } catch (...) {
    std::ranges::fill(row, 0);
    throw;
  }
  // A stop token never counts as text, but a grammar may name it.
  const bool may_stop = work.scanner.is_complete(position_);
  for (const TokenId token : work.stop_tokens) {
    if (may_stop) {
      set_bit(row.data(), token);
    } else if (test_bit(row.data(), token) && !is_named(token)) {
      clear_bit(row.data(), token);
    }
  }
}

bool Matcher::is_budget_tight() {
  const Turn turn(*this);
  if (!shared_->budget || history_.last().finished) return false;
  if (tokens_left() == 0) return true;
  if (judged_steps_ != history_.size()) {
    Bits row(vocabulary().words());
    write_mask(row, true);
  }
  return is_narrowed();
}

bool Matcher::is_stop(TokenId token) const {
  return std::ranges::find(shared_->stop_tokens, token) != shared_->stop_tokens.end();
}

bool Matcher::is_named(TokenId token) {
  bool named = false;
  shared_->scanner.for_each_token_set(position_, [&](ExpectId, const TokenSet& set) {
    named |= !set.excludes && set.contains(token, vocabulary());
  });
  return named;
}

bool Matcher::accept(TokenId token, bool with_budget, bool learns) {
  Workspace& work = *shared_;
  const bool stops = is_stop(token);
  if (stops && work.scanner.is_complete(position_)) {
    history_.settled_text();
    history_.push(token, position_, true, {});
    return true;
  }
  with_budget &= work.budget != nullptr;
  if (history_.last().finished || (with_budget && tokens_left() == 0) ||
      (stops && !is_named(token)))
    return false;
  if (with_budget && judged_steps_ != history_.size()) {
    Bits row(vocabulary().words());
    write_mask(row, true);
  }
  if (with_budget && is_narrowed() && !test_bit(verdict_->allowed.data(), token)) return false;
  if (!try_token(token, learns)) return false;
  Plan plan;
  if (with_budget && verdict_)
    plan = work.budget->plan_after(token, *verdict_, position_, work.trial, tokens_left() - 1);
  if (work.trial.threads.size() > 1) work.scanner.parser.check_memory(history_.bytes_of_threads());
  std::swap(position_, work.trial);
  history_.push(token, position_, stops && work.scanner.is_complete(position_), std::move(plan));
  return true;
}

bool Matcher::allows(TokenId token) {
  const Turn turn(*this);
  const Attempt attempt(*this);
  return accept(token, true, false);
}

// Up to the first that does not fit. Each token has the work limit to itself.
bool Matcher::accept_each(Tokens tokens) {
  return std::ranges::all_of(tokens, [&](TokenId token) {
    const Meter meter("mask_work", work_limit(), shared_->states_left);
    return accept(token, true, true);
  });
}

bool Matcher::accept_all(Tokens tokens) {
  const Turn turn(*this);
  Attempt attempt(*this);
  if (!accept_each(tokens)) return false;
  attempt.keep();
  return true;
}

std::size_t Matcher::count_acceptable(Tokens tokens) {
  const Turn turn(*this);
  const Attempt attempt(*this);
  accept_each(tokens);
  return attempt.taken();
}

// The bytes share one limit, or a short text under an ambiguous grammar could take minutes. It
// refills as they go by, so that length alone is never refused.
std::size_t Matcher::read_text(std::string_view text) {
  const Turn turn(*this);
  Attempt attempt(*this);
  for (std::size_t at = 0; at < text.size() && accept(TokenId{byte_at(text, at)}, false, true);
       ++at)
    Meter::refill(kStepsForByte, work_limit());
  return attempt.keep();
}

void Matcher::rollback(std::size_t count) {
  const Turn turn(*this);
  if (count >= history_.size()) {
    throw Misuse("cannot roll back " + std::to_string(count) + " tokens; " +
                 std::to_string(history_.size() - 1) + " have been accepted");
  }
  truncate(history_.size() - count);
}

void Matcher::reset() {
  const Turn turn(*this);
  truncate(1);
  // However much the last text needed, none of it is needed now.
  if (shared_->renewal_bytes == SIZE_MAX) shared_->renewal_bytes = 0;
}

bool Matcher::is_complete() {
  const Turn turn(*this);
  return shared_->scanner.is_complete(position_);
}

bool Matcher::is_finished() {
  const Turn turn(*this);
  return history_.last().finished;
}

std::vector<TokenId> Matcher::tokens(std::size_t most) {
  const Turn turn(*this);
  std::vector<TokenId> tokens;
  for (const History::Step* step : history_.latest(std::min(most, history_.size() - 1)))
    tokens.push_back(step->token);
  return tokens;
}

}  // namespace mw
