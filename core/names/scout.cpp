#include "names/scout.h"

namespace mw::names {

Scout::Report Scout::report(const Config& config) {
  Meter::spend(2);
  const Shortcut cut = shortcut(config, 0);
  if (cut.state == kNone) return {};
  if (!config.has_scope()) return {cut.cost};
  const Config later = cut.from(config);
  if (const Report rest = report_of_written(later); rest.cost != kImpossible)
    return {rest.cost + cut.cost, rest.echoes};
  ++name_uses;
  const u32 way = finisher_.way(config);
  return way == kNone ? Report{} : Report{finisher_[way].cost, finisher_[way].echoes};
}

Config Scout::anchor(const Config& config) {
  const Shortcut cut = shortcut(config, 0);
  return cut.state == kNone ? config : cut.from(config);
}

Scout::Shortcut Scout::shortcut(const Config& config, u32 depth) {
  const std::array key{pack(config.state, config.stack), u64{config.bits}};
  if (const Shortcut* known = shortcuts_.find(key)) return *known;
  Meter::spend(4);
  return *shortcuts_.insert(key, try_moves(config, depth)).first;
}

// In the finisher's order.
Scout::Shortcut Scout::try_moves(const Config& config, u32 depth) {
  const Shortcut here{config.state, config.stack, config.bits};
  if (depth > kMostSilentMoves) return here;
  for (const Move& move : runner_.language.moves_from(config.state)) {
    if (move.op == Op::kCut) break;
    if (move.needs_ledger() || move.op == Op::kHint || Runner::ends_text(move, config)) return here;
    Config after = config;
    if (move.op == Op::kSpend || !runner_.make(move, after)) continue;
    if (move.reads()) {
      const std::string_view word = runner_.language.example(move).first;
      if (word.empty()) continue;
      Shortcut cut = shortcut(after, depth + 1);
      // A word is never taken back.
      if (cut.state == kNone) cut = {after.state, after.stack, after.bits};
      cut.cost += size32(word) + 1;
      return cut;
    }
    Shortcut cut =
        move.op == Op::kReturn ? shortcut(after, depth + 1) : try_moves(after, depth + 1);
    cut.forgets |= move.op == Op::kForget;
    if (cut.state != kNone) return cut;
  }
  return {};
}

Scout::Report Scout::report_of_written(const Config& config) {
  const std::array key{pack(config.state, config.stack), pack(config.scope, config.bits),
                       pack(config.qualifier, config.name)};
  if (const Report* known = reports_.find(key)) return *known;
  Report report;
  const Config alike = blurred(config, 0, [](Name) { return false; });
  if (u32 step = finisher_.way(alike, Policy::kWritten); step != kNone) {
    report.cost = finisher_[step].cost;
    for (; finisher_[step].echoes > 0; step = finisher_[step].next) {
      Meter::spend(1);
      if (!finisher_[step].is_blurred) continue;
      const auto found =
          std::ranges::find(hidden_, finisher_[step].name, &std::pair<Name, Name>::second);
      const NameInfo& name =
          ledger_.lexicon[found == hidden_.end() ? finisher_[step].name : found->first];
      report.cost += name.spelled.size() - finisher_[step].text.size();
      report.echoes += name.is_blurred && name.text.size() == 1;
    }
  }
  return *reports_.insert(key, report).first;
}

Config Scout::blurred(Config config, u32 step, const std::function<bool(Name)>& is_kept) {
  hidden_.clear();
  Scope scope = ledger_.scopes[config.scope];
  if (scope.phase != Scope::kOwing || scope.parent == kNone) return config;
  Lexicon& lexicon = ledger_.lexicon;
  Scope rest = scope;
  rest.uses = rest.exports = 0;
  const std::span outer = ledger_.mentioned(ledger_.scopes.intern(rest));
  const auto blur = [&](Name& name) {
    if (name == kNoName) return;
    Meter::spend(1 + hidden_.size() / 8);
    const NameInfo& info = lexicon[name];
    if (info.is_singled_out || (info.spelled.size() <= 1 && !info.is_blurred) ||
        std::ranges::binary_search(outer, name) || is_kept(name))
      return;
    const auto found = std::ranges::find(hidden_, name, &std::pair<Name, Name>::first);
    if (found != hidden_.end()) {
      name = found->second;
      return;
    }
    const u32 length = step == 0 ? 1 : (size32(info.spelled) + step - 1) / step * step;
    const Name stand_in = lexicon.blurred(length, info.is_implicit, size32(hidden_) + 1);
    hidden_.emplace_back(std::exchange(name, stand_in), stand_in);
  };
  const auto blur_all = [&]<class T>(Lists<T>& lists, u32& id) {
    std::vector<T> all(lists[id].begin(), lists[id].end());
    for (T& one : all) {
      blur(one.qualifier);
      blur(one.name);
    }
    id = lists.intern(all);
  };
  blur_all(ledger_.uses, scope.uses);
  blur_all(ledger_.exports, scope.exports);
  blur(config.qualifier);
  blur(config.name);
  config.scope = ledger_.scopes.intern(scope);
  return config;
}

}  // namespace mw::names
