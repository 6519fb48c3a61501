#include "names/advisor.h"

namespace mw::names {

Advisor::Want Advisor::want(u32 id) {
  if (const Want* known = wants_.find(id)) return *known;
  const Scope scope = ledger_.scopes[id];
  std::vector<Use> unpaid;
  for (const Use& use : ledger_.uses[scope.uses]) {
    if (use.duty == Use::kNotHere || ledger_.matches(scope, use).count > 0) continue;
    if (use.duty == Use::kHere || !ledger_.resolve(scope.parent, scope.outer_bits, use))
      unpaid.push_back(use);
  }
  Want wanted{!unpaid.empty()};
  for (const Use& use : unpaid) {
    if (wanted.qualifier == kNoName) wanted.qualifier = use.qualifier;
  }
  for (const Use& use : unpaid) {
    if (use.qualifier == wanted.qualifier && use.name != kNoName)
      wanted.fields = ledger_.names.with_once(wanted.fields, use.name);
  }

  // The last binding that adds to the exports must bring what their width lacks.
  u32 copies = 0;
  bool exports_all = false;
  for (const Export& field : ledger_.exports[scope.exports]) {
    if (field.kind != Export::kAll) continue;
    exports_all |= field.qualifier == kNoName;
    copies += field.qualifier == kNoName || field.qualifier == wanted.qualifier;
  }
  const bool is_last = std::ranges::none_of(unpaid, [&](const Use& use) {
    const bool is_paid_too =
        use.qualifier == wanted.qualifier ||
        (use.qualifier == kNoName && ledger_.names.has(wanted.fields, use.name));
    return !is_paid_too && (exports_all || use.name == kNoName);
  });
  if (copies > 0 && is_last && scope.width > ledger_.width(scope))
    wanted.width = (scope.width - ledger_.width(scope)) / copies;
  wanted.is_owed |= wanted.width > 0;
  return *wants_.insert(id, wanted).first;
}

u32 Advisor::fed(const Scope& scope) {
  for (Scope inner = scope; inner.feeds_parent; inner = ledger_.scopes[inner.parent]) {
    if (ledger_.scopes[inner.parent].phase == Scope::kBinding) return inner.parent;
  }
  return kNone;
}

Advisor::Want Advisor::want_of_fed(const Scope& scope) {
  const u32 outer = fed(scope);
  return outer == kNone ? Want{} : want(outer);
}

// Whether a field with no name might clash with one that is bound already.
bool Advisor::is_beside_implicit(const Scope& scope) {
  const u32 outer = fed(scope);
  return outer != kNone && ledger_.has_implicit(ledger_.bindings[ledger_.scopes[outer].bindings]);
}

Name Advisor::missing_field(const Scope& scope) {
  const std::span exports = ledger_.exports[scope.exports];
  for (const Name name : ledger_.names[want_of_fed(scope).fields]) {
    Meter::spend(1 + exports.size() / 16);
    if (!lexicon_[name].is_unexported &&
        std::ranges::find(exports, name, &Export::name) == exports.end())
      return name;
  }
  return kNoName;
}

// One that the record in hand can pay.
Name Advisor::owed_qualifier(const Config& config) {
  const Scope scope = ledger_.scopes[config.scope];
  const Move bind{0, Op::kBind, 1, 0, 0};
  Name first = kNoName;
  for (const Use& use : ledger_.uses[scope.uses]) {
    const bool is_preferred =
        use.qualifier == scope.hand_name || use.qualifier == want(config.scope).qualifier;
    if ((first != kNoName && !is_preferred) || !works(bind, config, use.qualifier)) continue;
    first = use.qualifier;
    if (first == scope.hand_name) break;
  }
  return first;
}

bool Advisor::holds(Hint hint, const Config& config) {
  const Scope scope = ledger_.scopes[config.scope];
  Meter::spend(1 + ledger_.exports[scope.exports].size() / 16);
  switch (hint) {
    case Hint::kField:
      return missing_field(scope) != kNoName ||
             (config.name == kNoName && is_beside_implicit(scope));
    case Hint::kColumn: {
      const std::span exports = ledger_.exports[scope.exports];
      return missing_field(scope) != kNoName ||
             (exports.size() < want_of_fed(scope).width &&
              std::ranges::find(exports, Export::kAll, &Export::kind) == exports.end());
    }
    case Hint::kSource:
      return want(config.scope).is_owed;
    default:
      const Name owed = owed_qualifier(config);
      return owed != kNoName && owed != scope.hand_name;
  }
}

Name Advisor::made_up(u32 scope) {
  const std::span mentioned = ledger_.mentioned(scope);
  const std::span stock = lexicon_.language.stock;
  for (u32 at = 0;; ++at) {
    Meter::spend(at < stock.size() ? 0 : 4);
    const Name letter = stock[at % stock.size()];
    const Name name =
        at < stock.size() ? letter : lexicon_.intern(lexicon_[letter].text + std::to_string(at));
    const bool is_plain =
        !lexicon_.is_known(name) || (lexicon_.language.known[name].record == kNone &&
                                     !lexicon_[name].is_reserved && !lexicon_[name].is_unexported);
    if (is_plain && !std::ranges::binary_search(mentioned, name)) return name;
  }
}

// The one that pays the most, makes nothing ambiguous, and has the shortest name.
Name Advisor::record_to_load(const Move& move, const Config& config) {
  const Language& language = lexicon_.language;
  const Scope scope = ledger_.scopes[config.scope];
  const Want wanted = want(config.scope);
  const std::span fields = ledger_.names[wanted.fields];
  Name best = kNoName;
  std::tuple<u32, bool, bool> best_merit{};
  const auto consider = [&](Name name, const Record& record) {
    Meter::spend(1 + fields.size() * record.fields.size() / 16);
    const auto paid = static_cast<u32>(
        std::ranges::count_if(fields, [&](Name field) { return record.find(field) != nullptr; }));
    if (paid < (wanted.qualifier == kNoName ? !fields.empty() : fields.size())) return;
    if (scope.width != 0 && wanted.width != 0 && record.width != wanted.width) return;
    const bool is_clear = std::ranges::none_of(ledger_.uses[scope.uses], [&](const Use& use) {
      return use.qualifier == kNoName && record.find(use.name) &&
             (use.duty == Use::kNotHere || ledger_.matches(scope, use).count > 0);
    });
    const std::tuple merit{paid, is_clear, name == wanted.qualifier};
    if (best != kNoName &&
        (merit < best_merit || (merit == best_merit && !lexicon_.precedes(name, best))))
      return;
    if (!works(move, config, name)) return;
    best = name;
    best_merit = merit;
  };
  const std::vector<Binding> defined = ledger_.definitions_in(config.scope);
  const auto first_named = [&](Name name) {
    return std::ranges::find(defined, name, &Binding::name);
  };
  for (const Binding& one : defined) {
    Meter::spend(1 + defined.size() / 8);
    if (one.record != kNone && *first_named(one.name) == one)
      consider(one.name, ledger_.record(one.record));
  }
  const auto consider_own = [&](const Record& record) {
    Meter::spend(defined.size() / 8);
    if (first_named(record.name) == defined.end()) consider(record.name, record);
  };
  if (fields.empty()) {
    std::ranges::for_each(language.records, consider_own);
  } else if (lexicon_.is_known(fields[0])) {
    for (const u32 holder : language.known[fields[0]].holders)
      consider_own(language.records[holder]);
  }
  return best;
}

Name Advisor::field_to_use(const Move& move, const Config& config, Policy policy) {
  const Language& language = lexicon_.language;
  const Scope scope = ledger_.scopes[config.scope];
  for (const Use& use : ledger_.uses[scope.uses]) {
    if (use.qualifier == config.qualifier && works(move, config, use.name)) return use.name;
  }
  Name best = kNoName;
  const auto consider = [&](Name name) {
    if (name != kNoName && (best == kNoName || lexicon_.precedes(name, best)) &&
        works(move, config, name))
      best = name;
  };
  if (const Name fresh = made_up(config.scope); works(move, config, fresh)) {
    if (policy == Policy::kWritten || language.records.empty()) return fresh;
    const bool is_known = lexicon_.is_known(config.qualifier);
    const u32 named = is_known ? language.known[config.qualifier].record : kNone;
    for (const Field& field : language.records[named == kNone ? 0 : named].fields)
      consider(field.name);
    return best == kNoName ? fresh : best;
  }
  std::ranges::for_each(ledger_.mentioned(config.scope), consider);
  return best;
}

// One that is ambiguous, or any that makes the exports narrower.
Name Advisor::field_to_merge(const Move& move, const Config& config) {
  const Scope scope = ledger_.scopes[config.scope];
  for (const Use& use : ledger_.uses[scope.uses]) {
    if (use.qualifier == kNoName && works(move, config, use.name)) return use.name;
  }
  if (scope.bindings == 0) return kNoName;
  for (const Field& field : ledger_.record(ledger_.bindings[scope.bindings].back().record).fields) {
    if (works(move, config, field.name)) return field.name;
  }
  return kNoName;
}

Name Advisor::advise(const Move& move, const Config& config, Policy policy) {
  Name name = kNoName;
  switch (move.op) {
    case Op::kPlace:
      for (u32 number = 1; number <= ledger_.exported(config.scope).width; ++number) {
        if (Config after = config; runner_.make(move, after, lexicon_.place(number)))
          return lexicon_.place(number);
      }
      return kNoName;
    case Op::kLoad:
      return policy == Policy::kLoaded && move.second == 0 ? record_to_load(move, config) : kNoName;
    case Op::kUse:
      return field_to_use(move, config, policy);
    case Op::kMerge:
      return field_to_merge(move, config);
    case Op::kExportAs:
      name = missing_field(ledger_.scopes[config.scope]);
      break;
    case Op::kBind:
      name = owed_qualifier(config);
      break;
    case Op::kBindLabel:
      if (const u32 owed = ledger_.scopes[config.scope].owed_labels) name = ledger_.names[owed][0];
      break;
    default:
      break;
  }
  if (name == kNoName) name = made_up(config.scope);
  return works(move, config, name) ? name : kNoName;
}

}  // namespace mw::names
