// A pattern's states are its derivatives: after a character, the term for what may still follow.
//
// Look-ahead needs a second function, `condition`: if a term matches the empty text here, and the
// next character is c, what must the text after c be? A derivative carries that condition along as
// a look-ahead at its front. Each look-behind is a further term in the state, derived by every
// character; it holds wherever that term is nullable.
#include <map>

#include "lexeme/machine.h"
#include "lexeme/terms.h"

namespace mw {
namespace {

// As in `ir/expr.py`.
enum class Code : u32 {
  kChars,
  kLiteral,
  kConcat,
  kUnion,
  kRepeat,
  kIntersect,
  kComplement,
  kAhead,
  kBehind,
  kEnd
};

struct Node {
  Code code;
  Words children;
  Words numbers;
};

constexpr std::size_t kMostLookBehinds = 64;

std::vector<Node> read_nodes(CodeReader& code) {
  std::vector<Node> nodes;
  do {
    const auto kind = static_cast<Code>(code.below(static_cast<u32>(Code::kEnd)));
    const u32 child_count = code.next();
    const u32 number_count = code.next();
    const Node node{kind, code.take(child_count), code.take(number_count)};
    const bool unary = kind == Code::kRepeat || kind >= Code::kComplement;
    if ((unary && child_count != 1) || (kind == Code::kRepeat && number_count != 2) ||
        std::ranges::any_of(node.children, [&](u32 child) { return child >= nodes.size(); })) {
      throw Misuse("the intermediate form has a malformed expression");
    }
    nodes.push_back(node);
  } while (!code.done());
  return nodes;
}

class PatternMachine final : public Machine {
 public:
  PatternMachine(const std::vector<Node>& nodes, const CharSet& usable) {
    // The same set tends to stand many times in one pattern.
    Interner keys;
    std::vector<CharSet> sets;
    std::vector<u32> uses;
    const auto use_set = [&](Words ends) {
      const auto [id, is_new] = keys.intern(ends);
      uses.push_back(id);
      if (!is_new) return;
      CharSet& set = sets.emplace_back();
      for (std::size_t i = 0; i + 1 < ends.size(); i += 2) {
        if (ends[i] < kCodePoints) set.push_back({ends[i], std::min(ends[i + 1], kCodePoints - 1)});
      }
    };
    bool has_complement = false;
    for (const Node& node : nodes) {
      has_complement |= node.code == Code::kComplement ||
                        (node.code == Code::kIntersect && node.children.empty());
      if (node.code == Code::kChars) use_set(node.numbers);
      if (node.code != Code::kLiteral) continue;
      for (const u32 code : node.numbers) use_set(std::array{code, code});
    }
    std::vector<std::vector<ClassId>> members;
    partition = Partition::refine(usable, sets, has_complement, members);
    terms_.emplace(size32(partition.sizes));

    std::vector<TermId> set_terms;
    for (const auto& classes : members)
      set_terms.push_back(terms_->set(std::vector<u32>(classes.begin(), classes.end())));
    std::vector<TermId> built;
    std::vector<TermId> parts;
    auto use = uses.begin();
    for (const Node& node : nodes) {
      parts.clear();
      for (const u32 child : node.children) parts.push_back(built[child]);
      std::size_t set_count = node.code == Code::kChars     ? 1
                              : node.code == Code::kLiteral ? node.numbers.size()
                                                            : 0;
      for (; set_count > 0; --set_count) parts.push_back(set_terms[*use++]);
      built.push_back(build(node, parts));
    }
    root_ = built.back();
  }

  StateKey start() override {
    StateKey key{root_};
    if (term(root_).looks_behind) key.insert(key.end(), look_behinds_.begin(), look_behinds_.end());
    return key;
  }

  bool step(Words state, ClassId on, StateKey& next) override {
    on_ = on;
    if (!may_begin(TermId{state[0]})) return false;
    look_back(state);
    const TermId rest = derive(TermId{state[0]});
    if (rest == Terms::kNothing) return false;
    next.assign({rest});
    if (!term(rest).looks_behind) return true;
    for (const u32 before : state.subspan(1)) next.push_back(derive(TermId{before}));
    return true;
  }

  Outlook outlook(Words state) override {
    look_back(state);
    const TermId id{state[0]};
    const Term whole = term(id);
    Outlook outlook{nullable(id), whole.least, whole.most, whole.plain, whole.plain, whole.gapless};
    outlook.has_bounding = (whole.plain && whole.counts_groups) || whole.has_far_limit;
    outlook.loop = is_set_repeat(whole) && whole.min_count == 0 && whole.max_count == kUnbounded;
    if (whole.op == Op::kConcat && term(whole.left).op == Op::kAhead) {
      const Term& rest = term(term(whole.left).left);
      outlook.least = std::max(outlook.least, rest.least);
      outlook.most = std::min(outlook.most, rest.most);
    }
    for (const u32 option : whole.op == Op::kUnion ? terms_->operands(id) : state.first(1)) {
      const Term& search = term(TermId{option});
      if (search.op == Op::kConcat && search.left == terms_->everything() && search.plain)
        outlook.after_any_text = search.least;
    }
    if (outlook.least > outlook.most) outlook.least = kUnbounded;
    return outlook;
  }

  std::optional<StateKey> as_loop(Words state) override {
    const Term whole = term(TermId{state[0]});
    if (!is_set_repeat(whole) || (whole.min_count == 0 && whole.max_count == kUnbounded))
      return std::nullopt;
    return StateKey{terms_->repeat(whole.left, 0, kUnbounded)};
  }

  std::optional<Bounding<StateKey>> bound(Words state, u32 attempt) override {
    const TermId id{state[0]};
    if (!term(id).plain || !term(id).counts_groups) {
      if (attempt > 0) return std::nullopt;
      StateKey lower(state.begin(), state.end()), upper = lower;
      lower[0] = terms_->move_far_limits(id, false);
      upper[0] = terms_->move_far_limits(id, true);
      return {{lower, upper, std::nullopt}};
    }
    if (attempt > static_cast<u32>(Rounding::kFine)) return std::nullopt;
    const auto [lower, upper, is_cut_short] = terms_->bracket(id, static_cast<Rounding>(attempt));
    return {{{lower}, {upper}, is_cut_short ? std::optional(term(id).detour) : std::nullopt}};
  }

  std::optional<Cost> detour() const override {
    return term(root_).plain ? std::optional<Cost>(term(root_).detour) : std::nullopt;
  }
  std::size_t bytes() const override { return terms_->bytes() + 64 * answers_.size(); }

 private:
  enum class Question : u32 { kDerivative, kCondition, kNullable };

  const Term& term(TermId id) const { return (*terms_)[id]; }
  bool may_begin(TermId id) const { return term(id).first >> on_ % 64 & 1; }
  bool is_set_repeat(const Term& whole) const {
    return whole.op == Op::kRepeat && term(whole.left).op == Op::kSet;
  }

  TermId build(const Node& node, const std::vector<TermId>& parts) {
    switch (node.code) {
      case Code::kUnion:
        return terms_->any_of(parts);
      case Code::kIntersect:
        return terms_->all_of(parts);
      case Code::kRepeat:
        return terms_->repeat(parts[0], node.numbers[0], node.numbers[1]);
      case Code::kComplement:
        return terms_->complement(parts[0]);
      case Code::kAhead:
        return terms_->ahead(parts[0]);
      case Code::kBehind: {
        const auto index =
            static_cast<u32>(std::ranges::find(look_behinds_, parts[0]) - look_behinds_.begin());
        if (index == kMostLookBehinds)
          throw Unsupported(
              "a pattern has over 64 different look-behinds; merge some, or use fewer");
        if (index == look_behinds_.size()) look_behinds_.push_back(parts[0]);
        return terms_->behind(index);
      }
      default: {
        TermId whole = Terms::kEmpty;
        for (auto part = parts.rbegin(); part != parts.rend(); ++part)
          whole = terms_->concat(*part, whole);
        return whole;
      }
    }
  }

  // A look-behind inside another has the lower index, so one pass in order does.
  void look_back(Words state) {
    holding_ = 0;
    for (std::size_t index = 0; index + 1 < state.size(); ++index) {
      if (nullable(TermId{state[index + 1]})) holding_ |= u64{1} << index;
    }
  }

  template <class Compute>
  TermId remember(Question question, TermId id, Compute compute) {
    const u32 on = question == Question::kNullable ? ClassId{} : on_;
    const std::array key{pack(id, on << 2 | static_cast<u32>(question)),
                         term(id).looks_behind ? holding_ : 0};
    Meter::spend(1);
    if (const TermId* known = answers_.find(key)) return *known;
    const TermId answer = compute();
    Meter::spend(6);
    if (answers_.size() % 4 == 0) Meter::spend_states(1);
    answers_.insert(key, answer);
    return answer;
  }

  template <class Map>
  std::vector<TermId> map_operands(TermId id, Map map) {
    std::vector<TermId> results;
    const std::size_t count = terms_->operands(id).size();
    for (std::size_t i = 0; i < count; ++i) results.push_back(map(TermId{terms_->operands(id)[i]}));
    Meter::spend(count / 4);
    return results;
  }

  bool nullable(TermId id) {
    if (!term(id).looks_behind) return term(id).nullable;
    const auto truth = [](bool value) { return value ? Terms::kEmpty : Terms::kNothing; };
    return Terms::kEmpty == remember(Question::kNullable, id, [&] {
             for (; term(id).op == Op::kConcat; id = term(id).right) {
               if (!nullable(term(id).left)) return truth(false);
             }
             const Term& whole = term(id);
             const auto is_nullable = [&](u32 operand) { return nullable(TermId{operand}); };
             switch (whole.op) {
               case Op::kUnion:
                 return truth(std::ranges::any_of(terms_->operands(id), is_nullable));
               case Op::kIntersect:
                 return truth(std::ranges::all_of(terms_->operands(id), is_nullable));
               case Op::kRepeat:
                 return truth(whole.min_count == 0 || nullable(whole.left));
               case Op::kComplement:
                 return truth(!nullable(whole.left));
               case Op::kAhead:
                 return truth(nullable(whole.left));
               case Op::kBehind:
                 return truth(holding_ >> whole.left & 1);
               default:
                 return truth(whole.nullable);
             }
           });
  }

  TermId condition(TermId id) {
    if (term(id).least > 0) return Terms::kNothing;
    if (!term(id).looks_ahead) return nullable(id) ? terms_->everything() : Terms::kNothing;
    return remember(Question::kCondition, id, [&] {
      const Term whole = term(id);
      switch (whole.op) {
        case Op::kAhead:
          return derive(whole.left);
        case Op::kUnion:
          return terms_->any_of(map_operands(id, [&](TermId option) { return condition(option); }));
        case Op::kRepeat:
          return whole.min_count == 0 ? terms_->everything() : condition(whole.left);
        default: {
          std::vector<TermId> conditions;
          for (; term(id).op == Op::kConcat; id = term(id).right)
            conditions.push_back(condition(term(id).left));
          conditions.push_back(condition(id));
          return terms_->all_of(conditions);
        }
      }
    });
  }

  // Adds `ahead(guard) head tail`, with a union in `head` spread out so that equal options meet.
  void add_options(TermId guard, TermId head, TermId tail, std::vector<TermId>& options) {
    if (head == Terms::kNothing || guard == Terms::kNothing) return;
    const auto join = [&](TermId one) {
      return terms_->concat(terms_->ahead(guard), terms_->concat(one, tail));
    };
    if (term(head).op != Op::kUnion) return options.push_back(join(head));
    for (const TermId option : map_operands(head, join)) options.push_back(option);
  }

  TermId derive(TermId id) {
    if (!may_begin(id)) return Terms::kNothing;
    const Term whole = term(id);
    if (whole.op == Op::kSet) {
      return std::ranges::binary_search(terms_->operands(id), on_) ? Terms::kEmpty
                                                                   : Terms::kNothing;
    }
    if (whole.op == Op::kConcat && term(whole.left).op == Op::kSet) {
      return derive(whole.left) == Terms::kEmpty ? whole.right : Terms::kNothing;
    }
    if (is_set_repeat(whole))
      return derive(whole.left) == Terms::kEmpty ? after_round(whole) : Terms::kNothing;
    return remember(Question::kDerivative, id, [&] {
      const auto derive_operand = [&](TermId operand) { return derive(operand); };
      switch (whole.op) {
        case Op::kUnion:
          return terms_->any_of(map_operands(id, derive_operand));
        case Op::kIntersect:
          return terms_->all_of(map_operands(id, derive_operand));
        case Op::kComplement:
          return terms_->complement(derive(whole.left));
        case Op::kRepeat:
          return derive_repeat(whole);
        default:
          return derive_concat(id);
      }
    });
  }

  TermId after_round(const Term& repeat, bool skipping = false) {
    const u32 rounds = skipping ? 2 : 1;
    return terms_->repeat(repeat.left, skipping ? 0 : std::max(repeat.min_count, 1u) - 1,
                          repeat.max_count == kUnbounded ? kUnbounded : repeat.max_count - rounds);
  }

  TermId derive_repeat(const Term& whole) {
    std::vector<TermId> options;
    const TermId begun = derive(whole.left);
    add_options(terms_->everything(), begun, after_round(whole), options);
    // If one round can be empty here, so can all that are owed.
    if (whole.min_count >= 2)
      add_options(condition(whole.left), begun, after_round(whole, true), options);
    return terms_->any_of(options);
  }

  TermId derive_concat(TermId id) {
    std::vector<TermId> options;
    TermId guard = terms_->everything();
    for (; guard != Terms::kNothing && term(id).op == Op::kConcat; id = term(id).right) {
      Meter::spend(8);
      add_options(guard, derive(term(id).left), term(id).right, options);
      guard = terms_->both(guard, condition(term(id).left));
    }
    if (guard != Terms::kNothing) add_options(guard, derive(id), Terms::kEmpty, options);
    return terms_->any_of(options);
  }

  std::optional<Terms> terms_;
  TermId root_;
  std::vector<TermId> look_behinds_;
  FlatMap<std::array<u64, 2>, TermId> answers_;
  ClassId on_{};
  u64 holding_ = 0;  // a bit for each look-behind that holds here
};

}  // namespace

std::unique_ptr<Machine> make_pattern_machine(CodeReader code, const CharSet& usable) {
  return std::make_unique<PatternMachine>(read_nodes(code), usable);
}

}  // namespace mw
