#include "names/finisher.h"

namespace mw::names {

// A way that comes back to one of its own steps is longer than there are steps.
u32 Finisher::way(const Config& config, Policy policy) {
  const u32 first = first_step(config, policy, 0);
  trail_.clear();
  u32 step = first;
  while (step != kNone && steps_[step].cost == Step::kUnknown && trail_.size() < steps_.size()) {
    trail_.push_back(step);
    const u32 next = first_step(Config(steps_[step].after), policy, 0);
    step = steps_[step].next = next;
  }
  bool fails = step == kNone || steps_[step].cost >= kImpossible;
  for (auto at = trail_.rbegin(); at != trail_.rend(); ++at) {
    Step& one = steps_[*at];
    one.cost = kImpossible;
    if (fails) continue;
    one.cost = one.text.size() + needs_space(one.bar, one.next) + steps_[one.next].cost;
    one.echoes = one.is_blurred + steps_[one.next].echoes;
  }
  return fails ? kNone : first;
}

// Names are spaced alike in every style, so that a blurred one can stand for any.
bool Finisher::needs_space(u32 bar, u32 step) const {
  if (step == kEnd) return false;
  const Language& language = runner.language;
  const std::bitset<256>& barred = language.bars[bar].bytes;
  return (steps_[step].name != kNoName && barred[language.style(0).first_byte]) ||
         (!steps_[step].is_blurred && barred[byte_at(steps_[step].text, 0)]);
}

u32 Finisher::first_step(const Config& config, Policy policy, u32 depth) {
  const std::array key{pack(config.state << 1 | static_cast<u32>(policy), config.stack),
                       pack(config.scope, config.bits), pack(config.qualifier, config.name)};
  if (const u32* known = known_.find(key)) return *known;
  Meter::spend(4);
  const u32 step = try_moves(config, policy, depth);
  known_.insert(key, step);
  return step;
}

u32 Finisher::try_moves(const Config& config, Policy policy, u32 depth) {
  if (depth > kMostSilentMoves) throw Misuse("a scoped terminal goes round without reading");
  for (const Move& move : runner.language.moves_from(config.state)) {
    if (move.op == Op::kCut) break;
    if (Runner::ends_text(move, config)) return kEnd;
    u32 step = kNone;
    Config after = config;
    after.state = move.target;
    if (move.reads()) {
      step = write(move, config, policy);
    } else if (move.op == Op::kHint ? advisor_.holds(Hint{move.first}, config)
                                    : move.op != Op::kSpend && runner.make(move, after)) {
      // Ways from different points mostly meet after a return.
      step = move.op == Op::kReturn ? first_step(after, policy, depth + 1)
                                    : try_moves(after, policy, depth + 1);
    }
    if (step != kNone) return step;
  }
  return kNone;
}

u32 Finisher::write(const Move& move, Config config, Policy policy) {
  const Language& language = runner.language;
  Step step;
  if (move.op == Op::kWords || move.op == Op::kPattern) {
    std::tie(step.text, step.bar) = language.example(move);
  } else if (move.op == Op::kValue) {
    if (const WordList* const list = runner.ledger.values(config))
      std::tie(step.text, step.bar) = list->example();
  } else {
    step.name = advisor_.advise(move, config, policy);
    if (step.name == kNoName) return kNone;
    const NameInfo& info = runner.ledger.lexicon[step.name];
    step.text = move.op == Op::kPlace ? info.text : info.spelled;
    step.bar = language.style(0).bar;
    step.is_blurred = info.is_blurred;
  }
  if (step.text.empty() || !runner.make(move, config, step.name)) return kNone;
  step.after = config;
  steps_.push_back(step);
  return size32(steps_) - 1;
}

}  // namespace mw::names
