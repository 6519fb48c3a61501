#include "names/ledger.h"

namespace mw::names {
namespace {

// Of `Op::kOpen`.
constexpr u32 kOwes = 1, kFeedsParent = 2, kAsWideAsParent = 4, kAsWideAsHeading = 8;

}  // namespace

bool Ledger::apply(const Move& move, Config& config, Name name) {
  switch (move.op) {
    case Op::kQualify:
      config.qualifier = name;
      config.name = kNoName;
      return can_qualify(config.scope, config.bits, name);
    case Op::kUse:
      return use(config, name);
    case Op::kUseExport:
    case Op::kPlace:
      return use_export(move, config, name);
    case Op::kForget:
      config.qualifier = config.name = kNoName;
      return true;
    case Op::kHasValues:
      return (values(config) != nullptr) == (move.first != 0);
    case Op::kLabelsBound:
      return scopes[config.scope].owed_labels == 0;
    case Op::kSettle:
      return is_settled(scopes[config.scope]);
    default:
      Meter::spend(4);
      Scope scope = scopes[config.scope];
      if (!change(move, config, scope, name)) return false;
      config.scope = scopes.intern(scope);
      config.qualifier = config.name = kNoName;
      return true;
  }
}

bool Ledger::change(const Move& move, Config& config, Scope& scope, Name name) {
  switch (move.op) {
    case Op::kOpen:
      open(move, config, scope);
      config.bits &= kCallBits;
      return scope.depth <= 256;
    case Op::kClose:
      return close(move, config, scope);
    case Op::kAdopt: {
      if (scope.hand == kNone) return false;
      const u32 hand = std::exchange(scope.hand, kNone);
      scope.weight = std::max(scope.weight, record(hand).weight);
      if (scope.adopted == kNone) scope.adopted = hand;
      scope.width = record(scope.adopted).width;
      return true;
    }
    case Op::kDeclare: {
      const std::vector<Binding> defined = definitions_in(config.scope);
      const bool is_taken = std::ranges::find(defined, name, &Binding::name) != defined.end() ||
                            (lexicon.is_known(name) && language.known[name].record != kNone);
      scope.declared = name;
      return !is_taken || scope.definitions == 0;
    }
    case Op::kHeading:
      if (names.has(scope.heading, name) || lexicon[name].is_unexported) return false;
      scope.heading = names.with(scope.heading, name);
      return names[scope.heading].size() <= language.most_fields;
    case Op::kDefine: {
      if (scope.hand == kNone || scope.declared == kNoName) return false;
      const u32 body = with_heading(std::exchange(scope.heading, 0), scope.hand);
      scope.definitions = bindings.with(scope.definitions, {scope.declared, body});
      scope.declared = kNoName;
      scope.hand = kNone;
      return true;
    }
    case Op::kExport: {
      const auto kind = config.name == kNoName ? Export::kAnonymous : Export::kUsed;
      return add_export(scope, {kind, config.qualifier, config.name, marks(config.bits)});
    }
    case Op::kExportAs:
      if (lexicon[name].is_unexported) return false;
      if (move.second && language.word_lists[move.second - 1].literals.contains(lexicon[name].text))
        return false;
      return add_export(scope, {Export::kNamed, kNoName, name, marks(config.bits)});
    case Op::kExportAll:
      if (config.qualifier != kNoName)
        scope.uses = uses.with_once(scope.uses, {config.qualifier, kNoName});
      return add_export(scope, {Export::kAll, config.qualifier, kNoName});
    case Op::kBegin:
      scope.phase = Scope::kBinding;
      return scope.width == 0 || has_star(scope) || width(scope) == scope.width;
    case Op::kLoad:
      return load(move, config.scope, scope, name);
    case Op::kBind:
      return bind(scope, name);
    case Op::kBindOwn:
      return bind(scope, scope.hand_name);
    case Op::kMerge:
      return merge(scope, name);
    case Op::kMergeAll:
      return merge_all(scope);
    case Op::kSeal:
      return seal(scope);
    case Op::kOweLabel:
      if (!names.has(scope.labels, name))
        scope.owed_labels = names.with_once(scope.owed_labels, name);
      return true;
    case Op::kBindLabel: {
      if (names.has(scope.labels, name)) return false;
      scope.labels = names.with(scope.labels, name);
      std::vector<Name> owed(names[scope.owed_labels].begin(), names[scope.owed_labels].end());
      std::erase(owed, name);
      scope.owed_labels = names.intern(owed);
      return true;
    }
    default:
      return false;
  }
}

void Ledger::open(const Move& move, const Config& config, Scope& scope) {
  const u32 width = move.first & kAsWideAsParent    ? scope.width
                    : move.first & kAsWideAsHeading ? size32(names[scope.heading])
                                                    : move.second;
  const bool feeds = (move.first & kFeedsParent) && scope.adopted == kNone;
  const Scope::Phase phase = move.first & kOwes ? Scope::kOwing : Scope::kSealed;
  scope = {config.scope, config.bits, scope.depth + 1, phase, feeds, width};
}

bool Ledger::close(const Move& move, Config& config, Scope& scope) {
  if (scope.parent == kNone || scope.phase != Scope::kSealed || scope.owed_labels != 0)
    return false;
  config.bits = (config.bits & kCallBits) | (scope.outer_bits & ~kCallBits);
  Scope parent = scopes[scope.parent];
  if (move.first != 0) parent.hand = as_record(scope);
  scope = parent;
  return true;
}

bool Ledger::seal(Scope& scope) {
  if (scope.parent == kNone) return false;
  const std::span owed = uses[scope.uses];
  const auto is_unpaid = [&](const Use& use) {
    return use.duty != Use::kNotHere && matches(scope, use).count == 0;
  };
  for (const Use& use : owed) {
    if (!is_unpaid(use)) continue;
    if (use.duty == Use::kHere) return false;
    const std::optional<Resolved> outer = resolve(scope.parent, scope.outer_bits, use);
    if (!outer) return false;
    scope.parent = outer->scope;
  }
  scope.phase = Scope::kSealed;
  scope.uses = 0;
  if (scope.bindings == 0 && has_star(scope)) return false;
  return scope.width == 0 || width(scope) == scope.width;
}

Ledger::Matches Ledger::matches(const Scope& scope, Use use) {
  Matches found;
  bool is_shown = false;
  Meter::spend(1 + bindings[scope.bindings].size() / 8);
  for (const Binding& binding : bindings[scope.bindings]) {
    if (use.qualifier != kNoName && binding.name != use.qualifier) continue;
    const Record& bound = record(binding.record);
    Meter::spend(1 + bound.fields.size() / 32);
    const Field* const field = use.name == kNoName ? nullptr : bound.find(use.name);
    if (use.qualifier != kNoName)
      return {field || use.name == kNoName, 0, true, field ? field->values : 0};
    if (!field) {
      if (bound.has_anonymous && lexicon[use.name].is_implicit) found.count += 2;
    } else if (names.has(binding.merged, use.name)) {
      ++found.merged;
    } else {
      ++found.count;
      found.values = field->values;
      is_shown |= field < bound.fields.data() + bound.width;
    }
  }
  if (use.qualifier == kNoName && !is_shown && bindings[scope.bindings].size() > 1 &&
      lexicon.is_known(use.name) && language.known[use.name].is_hidden)
    found.count += 2;
  return found;
}

std::optional<Ledger::Resolved> Ledger::resolve(u32 id, u32 bits, Use use, bool is_direct) {
  Scope scope = scopes[id];
  const auto noting = [&](Use::Duty duty) {
    scope.uses = uses.with_once(scope.uses, {use.qualifier, use.name, duty});
  };
  if (bits & kSeesBindings) {
    if (scope.phase == Scope::kOwing) {
      noting(bits & kSeesOutward ? Use::kHereOrOutside : Use::kHere);
      const u32 values = lexicon.is_known(use.name) ? language.known[use.name].owed_values : 0;
      return Resolved{scopes.intern(scope), values};
    }
    const Matches found = matches(scope, use);
    if (found.count > 1 || (found.count == 0 && found.has_binding)) return std::nullopt;
    if (found.count == 1) {
      if (scope.phase == Scope::kSealed || found.has_binding) return Resolved{id, found.values};
      // A later binding must not make it ambiguous.
      noting(Use::kHere);
      return Resolved{scopes.intern(scope), found.values};
    }
    Meter::spend(exports[scope.exports].size() / 16);
    for (const Export& field : exports[use.qualifier == kNoName ? scope.exports : 0]) {
      if (field.kind != Export::kNamed || field.name != use.name) continue;
      const bool is_seen =
          is_direct && (bits & kSeesExports) && !(field.marks & refused_marks(bits));
      return is_seen ? std::optional(Resolved{id, 0}) : std::nullopt;
    }
  }
  if (!(bits & kSeesOutward) || scope.parent == kNone) return std::nullopt;
  const std::optional<Resolved> outer = resolve(scope.parent, scope.outer_bits, use);
  if (!outer) return std::nullopt;
  if ((bits & kSeesBindings) && scope.phase == Scope::kBinding) noting(Use::kNotHere);
  scope.parent = outer->scope;
  return Resolved{scopes.intern(scope), outer->values};
}

bool Ledger::can_qualify(u32 id, u32 bits, Name name) {
  for (; id != kNone;) {
    const Scope scope = scopes[id];
    if ((bits & kSeesBindings) &&
        (scope.phase == Scope::kOwing || matches(scope, {name, kNoName}).has_binding))
      return true;
    id = bits & kSeesOutward ? scope.parent : kNone;
    bits = scope.outer_bits;
  }
  return false;
}

bool Ledger::use(Config& config, Name name) {
  if (config.name != kNoName) config.qualifier = kNoName;
  const std::optional<Resolved> found =
      resolve(config.scope, config.bits, {config.qualifier, name}, true);
  if (!found) return false;
  config.scope = found->scope;
  config.name = name;
  // Most uses then lead to one point, whatever their name.
  if (!(config.bits & kKeepsName) && found->values == 0) config.qualifier = config.name = kNoName;
  return true;
}

const WordList* Ledger::values(const Config& config) {
  if (config.name == kNoName || language.value_lists.empty()) return nullptr;
  const auto found = resolve(config.scope, config.bits, {config.qualifier, config.name}, true);
  return found && found->values ? &language.value_lists[found->values - 1] : nullptr;
}

bool Ledger::use_export(const Move& move, const Config& config, Name name) {
  const Record& own = exported(config.scope);
  if (move.op == Op::kPlace) {
    const u32 number = lexicon.number_of(name);
    return number <= own.width && !(own.fields[number - 1].marks & refused_marks(config.bits));
  }
  const Field* const field = own.find(name);
  return field && (field->marks & kAddressable) && !(field->marks & refused_marks(config.bits));
}

bool Ledger::add_export(Scope& scope, Export field) {
  scope.exports = exports.with(scope.exports, field);
  return exports[scope.exports].size() <= (scope.width ? scope.width : language.most_fields);
}

std::vector<Binding> Ledger::definitions_in(u32 id) {
  std::vector<Binding> found;
  for (Scope scope; id != kNone; id = scope.parent) {
    scope = scopes[id];
    if (scope.declared != kNoName) found.push_back({scope.declared, kNone});
    for (const Binding& one : bindings[scope.definitions]) found.push_back(one);
  }
  Meter::spend(found.size());
  return found;
}

bool Ledger::load(const Move& move, u32 id, Scope& scope, Name name) {
  scope.hand_name = name;
  if (move.second != 0) {
    // The definition under way, whose first part the parent has adopted.
    if (scope.parent == kNone) return false;
    const Scope body = scopes[scope.parent];
    if (body.parent == kNone || body.adopted == kNone) return false;
    const std::span inner = bindings[body.definitions];
    const Scope owner = scopes[body.parent];
    scope.hand = with_heading(owner.heading, body.adopted);
    return owner.declared == name && std::ranges::find(inner, name, &Binding::name) == inner.end();
  }
  const std::vector<Binding> defined = definitions_in(id);
  const auto found = std::ranges::find(defined, name, &Binding::name);
  scope.hand = found != defined.end()   ? found->record
               : lexicon.is_known(name) ? language.known[name].record
                                        : kNone;
  return scope.hand != kNone;
}

bool Ledger::bind(Scope& scope, Name name) {
  if (scope.hand == kNone) return false;
  const Record& bound = record(scope.hand);
  if (name != kNoName) {
    if (matches(scope, {name, kNoName}).has_binding) return false;
    for (const Use& use : uses[scope.uses]) {
      if (use.qualifier != name) continue;
      if (use.duty == Use::kNotHere || (use.name != kNoName && !bound.find(use.name))) return false;
    }
  }
  scope.bindings = bindings.with(scope.bindings, {name, std::exchange(scope.hand, kNone)});
  scope.hand_name = kNoName;
  scope.weight += bound.weight;
  return scope.weight <= language.most_weight;
}

// The last binding and exactly one before it must show the field.
bool Ledger::merge(Scope& scope, Name name) {
  std::vector<Binding> all(bindings[scope.bindings].begin(), bindings[scope.bindings].end());
  if (all.empty() || names.has(all.back().merged, name)) return false;
  u32 shown = 0;
  for (const Binding& binding : all) {
    const Record& bound = record(binding.record);
    const Field* const field = bound.find(name);
    const bool is_shown = field && field < bound.fields.data() + bound.width;
    if (!is_shown && &binding == &all.back()) return false;
    shown += is_shown && !names.has(binding.merged, name);
  }
  if (shown != 2 || matches(scope, {kNoName, name}).count != 2) return false;
  all.back().merged = names.with(all.back().merged, name);
  scope.bindings = bindings.intern(all);
  return true;
}

bool Ledger::merge_all(Scope& scope) {
  const std::span all = bindings[scope.bindings];
  if (all.empty()) return false;
  const Record& last = record(all.back().record);
  if (last.has_anonymous && has_implicit(all.first(all.size() - 1))) return false;
  return std::ranges::all_of(last.shown(), [&](const Field& field) {
    return field.name == kNoName || matches(scope, {kNoName, field.name}).count == 1 ||
           merge(scope, field.name);
  });
}

bool Ledger::has_implicit(std::span<const Binding> some) {
  return std::ranges::any_of(some, [&](const Binding& binding) {
    Meter::spend(1 + record(binding.record).fields.size() / 8);
    return std::ranges::any_of(record(binding.record).fields, [&](const Field& field) {
      return field.name == kNoName || lexicon[field.name].is_implicit;
    });
  });
}

bool Ledger::is_settled(const Scope& scope) {
  Meter::spend(uses[scope.uses].size() / 16);
  for (const Use& use : uses[scope.uses]) {
    if (use.qualifier == kNoName && matches(scope, use).count > (use.duty != Use::kNotHere))
      return false;
  }
  return width(scope) <= (scope.width ? scope.width : language.most_fields);
}

bool Ledger::has_star(const Scope& scope) const {
  const std::span all = exports[scope.exports];
  return std::ranges::find(all, Export::kAll, &Export::kind) != all.end();
}

std::span<const Name> Ledger::mentioned(u32 id) {
  if (const u32* known = mentioned_.find(id)) return names[*known];
  const Scope scope = scopes[id];
  std::vector<Name> found{scope.hand_name, scope.declared};
  const auto add_all = [&](std::span<const Name> more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  const auto add_fields = [&](u32 one) {
    if (one == kNone) return;
    for (const Field& field : record(one).fields) found.push_back(field.name);
  };
  if (scope.parent != kNone) add_all(mentioned(scope.parent));
  for (const u32 list : {scope.labels, scope.owed_labels, scope.heading}) add_all(names[list]);
  for (const u32 list : {scope.bindings, scope.definitions}) {
    for (const Binding& binding : bindings[list]) {
      found.push_back(binding.name);
      add_fields(binding.record);
    }
  }
  for (const Use& use : uses[scope.uses]) add_all(std::array{use.qualifier, use.name});
  for (const Export& field : exports[scope.exports]) found.push_back(field.name);
  add_fields(scope.adopted);
  add_fields(scope.hand);
  Meter::spend(4 + found.size());
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  if (found.back() == kNoName) found.pop_back();
  return names[*mentioned_.insert(id, names.intern(found)).first];
}

std::size_t Ledger::bytes() const {
  return scopes.bytes() + bindings.bytes() + uses.bytes() + exports.bytes() + names.bytes() +
         record_bytes_ + mentioned_.bytes();
}

}  // namespace mw::names
