#include "atlas/atlas.h"

namespace mw {
namespace {

constexpr u32 kMostFrontiersCompared = 8;

}  // namespace

Atlas::Atlas(const Grammar& grammar, const Vocabulary& vocabulary)
    : outlets(vocabulary),
      hauls(vocabulary, account),
      grammar_(grammar),
      vocabulary_(vocabulary),
      vocabulary_id_(vocabulary.id()),
      first_bytes_(grammar),
      is_left_recursive_(grammar.symbol_count()),
      latest_depth_(grammar.symbol_count()) {
  const Limits& limits = grammar.limits();
  account.charge(sizeof(Atlas) + (sizeof(ByteSketch) + sizeof(u32)) * grammar.symbol_count());
  most_bytes_ = account.bytes() + std::min(limits.cache_bytes, limits.matcher_bytes) / 4;
}

std::shared_ptr<Atlas> Atlas::of(const Grammar& grammar, const Vocabulary& vocabulary) {
  auto atlas = std::static_pointer_cast<Atlas>(grammar.cache_slot().find(grammar.limits()));
  if (!atlas || atlas->is_full() || atlas->vocabulary_id_ != vocabulary.id())
    grammar.cache_slot().store(atlas = std::make_shared<Atlas>(grammar, vocabulary));
  return atlas;
}

void Atlas::keep(const std::shared_ptr<Lexeme>& lexeme) {
  const auto address = reinterpret_cast<std::uintptr_t>(lexeme.get());
  if (!lexemes_.find(address)) lexemes_.insert(address, lexeme);
}

void Atlas::settle_account() {
  const std::size_t bytes =
      outlets.bytes() + hauls.bytes() + of_symbols_.bytes() + of_items_.bytes() + visited_.bytes();
  if (bytes > charged_bytes_) account.charge(bytes - std::exchange(charged_bytes_, bytes));
}

void Atlas::follow(const Literals& literals, LiteralCursor cursor, Place place,
                   std::vector<TokenId>& tokens, std::vector<u32>& ends) {
  const Trie& trie = vocabulary_.trie();
  for (u32 at = cursor.begin + literals.has_ended(cursor); at < cursor.end;) {
    const LiteralCursor branch = literals.branch(cursor, at);
    Meter::spend(1);
    if (const Place next = place.child(trie, byte_at(literals[at], cursor.depth))) {
      for (const TokenId token : next.tokens(trie)) tokens.push_back(token);
      if (literals.has_ended(branch)) outlets.add(next, ends);
      if (next.has_children(trie)) follow(literals, branch, next, tokens, ends);
    }
    at = branch.end;
  }
}

// The reference lasts until the next leg is made.
const Leg& Atlas::terminal(SymbolId symbol, PlaceId place, Scanner& scanner) {
  Meter::spend(8);
  tokens_.clear();
  ends_.clear();
  Leg leg;
  if (grammar_.kind(symbol) == Kind::kLexeme) {
    const auto [lexeme, cursor] = scanner.start_of(symbol);
    keep(scanner.owner_of(symbol));
    const Reach& reach =
        lexeme->reach(cursor, outlets[place], vocabulary_, grammar_.lexeme(symbol).sequel);
    const bool closes = lexeme->is_quoted() && reach.exits;
    leg.haul =
        hauls.of_terminal(&reach, closes ? reach.exits.tokens(vocabulary_.trie()) : Tokens());
    leg.dearest = lexeme->bytes_left(cursor, reach);
    outlets.add(reach.exits, ends_);
  } else {
    const Literals& literals = grammar_.literals(symbol);
    follow(literals, literals.start(), outlets[place], tokens_, ends_);
    leg.haul = hauls.of_terminal(nullptr, tokens_);
    leg.dearest = literals.longest();
  }
  leg.outlet = outlets.make(ends_);
  return *of_symbols_.insert(pack(symbol, place), leg).first;
}

// No token can tell one count from another while the most is far off.
u32 Atlas::blurred(const Rule& rule, u32 count) const {
  return rule.has_room_for(count, vocabulary_.longest_token()) ? rule.min_count() : count;
}

Leg Atlas::from(const Item& item, OutletId places, Scanner& scanner) {
  const u32 count = blurred(grammar_.rule(item.symbol), item.frame);
  const std::array key{pack(item.symbol, item.state), pack(count, places)};
  if (const Leg* known = of_items_.find(key)) return *known;

  depth_ = serial_ = 0;
  visited_.clear();
  Job& first = begin_job(item.symbol, kNoPlace);
  for (const u32 place : outlets[places])
    add_step(first, {0, item.state, count, PlaceId{place}, false});
  for (;;) {
    if (!work_on(jobs_[depth_ - 1], scanner)) continue;
    Job& job = jobs_[--depth_];
    job.leg.haul = hauls.unite(job.parts);
    job.leg.outlet = outlets.make(job.calls[0].ends);
    if (depth_ == 0) return *of_items_.insert(key, job.leg).first;
    of_symbols_.insert(pack(job.calls[0].rule, job.home), job.leg);
  }
}

Atlas::Job& Atlas::begin_job(SymbolId rule, PlaceId home) {
  Meter::spend(16);
  if (depth_ == jobs_.size()) jobs_.emplace_back();
  latest_depth_[rule] = depth_;
  Job& job = jobs_[depth_++];
  job.home = home;
  job.calls.resize(1);
  Call& own = job.calls[0];
  own.rule = rule;
  own.serial = serial_++;
  own.beyond = 0;
  own.returns.clear();
  own.ends.clear();
  job.steps.clear();
  job.next_step = job.next_edge = 0;
  job.parts.clear();
  job.leg = {};
  return job;
}

// If that job is waiting already, the rules from there up are left-recursive, and it starts again.
void Atlas::begin_rule(SymbolId rule, PlaceId home) {
  if (const u32 at = latest_depth_[rule];
      at < depth_ && jobs_[at].calls[0].rule == rule && jobs_[at].home == home) {
    while (depth_ > at) is_left_recursive_[jobs_[--depth_].calls[0].rule] = true;
  }
  add_step(begin_job(rule, home), {0, 0, 0, home, false});
}

// False if another job must go first. The reference is then spoilt.
bool Atlas::work_on(Job& job, Scanner& scanner) {
  for (; job.next_step < job.steps.size(); ++job.next_step, job.next_edge = 0) {
    const Step step = job.steps[job.next_step];
    const Rule& rule = grammar_.rule(job.calls[step.call].rule);
    const ByteSketch next_bytes = outlets.next_bytes(step.place);
    const std::span edges = rule.edges(step.state);
    Meter::spend(2 + (edges.size() - job.next_edge) / 8);
    for (; job.next_edge < edges.size(); ++job.next_edge) {
      const Rule::Edge& edge = edges[job.next_edge];
      const bool may_begin = first_bytes_(edge.symbol) & next_bytes;
      const bool may_be_empty = grammar_.is_nullable(edge.symbol);
      if (!may_begin && !may_be_empty) continue;
      const u32 count = edge.counted ? blurred(rule, rule.one_more(step.count)) : step.count;
      const Cost rest = rule.rest(edge.target, {count});
      if (rest == kImpossible) continue;
      if (may_be_empty)
        add_step(job, {step.call, edge.target, step.count, step.place, step.has_moved});
      if (!may_begin) continue;

      Step next{step.call, edge.target, count, kNoPlace, true};
      const Leg* leg = of_symbols_.find(pack(edge.symbol, step.place));
      if (!leg && grammar_.kind(edge.symbol) != Kind::kRule) {
        leg = &terminal(edge.symbol, step.place, scanner);
      } else if (!leg && step.place == job.home && is_left_recursive_[edge.symbol]) {
        call_inline(job, edge.symbol, next);
        continue;
      } else if (!leg) {
        begin_rule(edge.symbol, step.place);
        return false;
      }
      if (leg->haul != kNoHaul) {
        job.parts.push_back(leg->haul);
        job.leg.dearest =
            std::max(job.leg.dearest, plus(leg->dearest, rest, job.calls[step.call].beyond));
      }
      for (const u32 place : outlets[leg->outlet]) {
        next.place = PlaceId{place};
        add_step(job, next);
      }
    }
    if (rule.can_end(step.state, step.count)) end_call(job, step);
  }
  return true;
}

void Atlas::call_inline(Job& job, SymbolId callee, Step next) {
  const auto [number, is_new] =
      visited_.insert({pack(job.calls[0].serial, kNone), callee}, size32(job.calls));
  const u32 call = callee == job.calls[0].rule ? 0 : *number;
  if (call != 0 && is_new) {
    const Call& caller = job.calls[next.call];
    const Cost rest = grammar_.rule(caller.rule).rest(next.state, {next.count});
    job.calls.push_back({callee, serial_++, plus(rest, caller.beyond), {}, {}});
    add_step(job, {call, 0, 0, job.home, false});
  }
  job.calls[call].returns.push_back(next);
  for (const u32 place : job.calls[call].ends) {
    next.place = PlaceId{place};
    add_step(job, next);
  }
}

// A caller goes round an empty symbol by itself.
void Atlas::end_call(Job& job, const Step& step) {
  if (!step.has_moved) {
    job.leg.may_be_empty |= step.call == 0;
    return;
  }
  Call& call = job.calls[step.call];
  call.ends.push_back(step.place);
  for (Step next : call.returns) {
    next.place = step.place;
    add_step(job, next);
  }
}

void Atlas::add_step(Job& job, Step step) {
  Meter::spend(3);
  const std::array key{pack(job.calls[step.call].serial, step.state), pack(step.count, step.place)};
  if (visited_.insert(key, 0).second && !(outlets[step.place].frontier && is_covered(job, step)))
    job.steps.push_back(step);
}

// A word may end after any letter and the next one begin there, which gives ever smaller parts of
// one frontier. A step that is not covered is noted for those to come.
bool Atlas::is_covered(Job& job, Step& step) {
  const Call& call = job.calls[step.call];
  u32& latest = *visited_.insert({pack(call.serial, step.state), pack(0, kNoPlace)}, kNone).first;
  u32 at = latest;
  for (u32 compared = 0; at != kNone && compared < kMostFrontiersCompared; ++compared) {
    const Step& other = job.steps[at];
    if ((other.count == step.count || grammar_.rule(call.rule).covers(other.count, step.count)) &&
        outlets.includes(other.place, step.place))
      return true;
    at = other.previous_frontier;
  }
  step.previous_frontier = std::exchange(latest, size32(job.steps));
  return false;
}

}  // namespace mw
