// The record that a scope's exports make. Its id is the scope's, after those of the language's own.
#include "names/ledger.h"

namespace mw::names {

u32 Ledger::width(const Scope& scope) {
  u32 sum = 0;
  Meter::spend(exports[scope.exports].size() / 16);
  for (const Export& field : exports[scope.exports]) {
    Meter::spend(field.kind == Export::kAll ? bindings[scope.bindings].size() / 4 : 0);
    sum += field.kind != Export::kAll;
    for (const Binding& binding : bindings[field.kind == Export::kAll ? scope.bindings : 0]) {
      if (field.qualifier == kNoName) {
        sum += record(binding.record).width - size32(names[binding.merged]);
      } else if (field.qualifier == binding.name) {
        sum += record(binding.record).width;
      }
    }
  }
  return sum;
}

u32 Ledger::as_record(Scope scope) {
  const Scope closed{.weight = scope.weight,
                     .bindings = scope.bindings,
                     .exports = scope.exports,
                     .adopted = scope.adopted};
  return size32(language.records) + scopes.intern(closed);
}

u32 Ledger::with_heading(u32 heading, u32 body) {
  if (heading == 0) return body;
  std::vector<Export> fields;
  for (const Name name : names[heading]) fields.push_back({Export::kNamed, kNoName, name});
  return as_record({.weight = record(body).weight, .exports = exports.intern(fields)});
}

const Record& Ledger::record(u32 id) {
  if (id < language.records.size()) return language.records[id];
  if (const auto known = records_.find(id); known != records_.end()) return known->second;
  Record made = make_record(scopes[id - size32(language.records)]);
  record_bytes_ += 2 * sizeof made + bytes_of(made.fields);
  return records_[id] = std::move(made);
}

Record Ledger::make_record(const Scope& scope) {
  Record made = scope.adopted == kNone ? Record{} : record(scope.adopted);
  made.weight = std::max(scope.weight, 1u);
  if (scope.adopted != kNone) return made;

  const auto add = [&](Name name, u32 marks, u32 values) {
    Meter::spend(2 + made.fields.size() / 32);
    // Of fields with one name, only the first keeps it.
    if (name != kNoName && (lexicon[name].is_unexported || made.find(name))) name = kNoName;
    made.fields.push_back({name, marks, values});
    made.has_anonymous |= name == kNoName;
  };
  const auto addressable = [&](Name name) {
    if (name == kNoName) return 0u;
    const Matches bare = matches(scope, {kNoName, name});
    return bare.count == 1 && bare.merged == 0 ? kAddressable : 0;
  };
  for (const Export& field : exports[scope.exports]) {
    if (field.kind == Export::kUsed) {
      const Matches found = matches(scope, {field.qualifier, field.name});
      add(field.name, field.marks | (found.count ? addressable(field.name) : 0), found.values);
    } else if (field.kind != Export::kAll) {
      add(field.name, field.marks | kAddressable, 0);
    }
    for (const Binding& binding : bindings[field.kind == Export::kAll ? scope.bindings : 0]) {
      if (field.qualifier != kNoName && field.qualifier != binding.name) continue;
      for (const Field& one : record(binding.record).shown()) {
        if (field.qualifier != kNoName || !names.has(binding.merged, one.name))
          add(one.name, kAddressable, one.values);
      }
    }
  }
  made.width = size32(made.fields);
  return made;
}

}  // namespace mw::names
