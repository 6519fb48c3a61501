// Picks the characters that cover a wide state (see cover.h). It starts from the class that most
// tokens hold, and adds each other class that does not make the covered texts much shorter.
#include "lexeme/cover.h"

#include "lexeme/lexeme.h"

namespace mw {
namespace {

constexpr std::size_t kMostCandidates = 48;
constexpr std::size_t kMostStates = 96;
constexpr u32 kFewestGroups = 6;
constexpr u32 kLetters = 26;
constexpr u32 kAmpleLength = Cover::kAmpleLength;
// So few tokens are walked sooner than their table is made.
constexpr u32 kFewestTokens = 2000;

// The states that texts over some classes lead to, breadth first.
struct Survey {
  struct Visit {
    const CharState* state;
    u32 depth;
  };

  std::vector<Visit> visits;
  u32 length = kUnbounded;
  bool dead_beyond = false;
  bool layered = true;  // each state is met at one depth only
};

u32 minus(u32 bound, u32 used) {
  return bound == kUnbounded ? bound : bound - std::min(bound, used);
}

void explore(Automaton& automaton, const CharState* start, std::span<const ClassId> classes,
             Survey& survey) {
  survey.visits.assign({{start, 0}});
  survey.length = kUnbounded;
  survey.layered = true;
  u32 deepest_live = 0;
  for (std::size_t i = 0; i < survey.visits.size(); ++i) {
    const auto [state, depth] = survey.visits[i];
    if (depth > survey.length) break;
    if (depth == kAmpleLength || survey.visits.size() > kMostStates) {
      survey.length = std::min(survey.length, depth);
      deepest_live = kUnbounded;
      break;
    }
    const CharState* previous = nullptr;
    for (const ClassId on : classes) {
      const CharState* to = automaton.next(state, on);
      if (!to) survey.length = std::min(survey.length, depth);
      if (!to || to == std::exchange(previous, to)) continue;
      deepest_live = depth + 1;
      const auto met = std::ranges::find(survey.visits, to, &Survey::Visit::state);
      if (met == survey.visits.end()) {
        survey.visits.push_back({to, depth + 1});
      } else {
        survey.layered &= met->depth == depth + 1;
      }
    }
  }
  Meter::spend(survey.visits.size() * classes.size());
  survey.dead_beyond = survey.layered && deepest_live <= survey.length;
}

// Shortens the survey's length to what the cursor's bounds are sure to allow.
void apply_bounds(Automaton& automaton, const Cursor& cursor, Survey& survey) {
  if (cursor.least == 0 && cursor.most == kUnbounded) return;
  u32 length = std::min(survey.length, cursor.most);
  // States past the survey's end may need fewer than any that it met.
  u32 fewest_left = survey.length == kUnbounded ? kUnbounded : 0;
  for (const auto [state, first_depth] : survey.visits) {
    fewest_left = std::min<u32>(fewest_left, state->shortest);
    if (!survey.layered) length = std::min(length, minus(cursor.most, state->shortest));
    const u32 last_depth =
        survey.layered ? first_depth : std::min<u32>(cursor.least, Vocabulary::kLongestToken);
    for (u32 depth = std::max(first_depth, 1u); depth <= std::min(last_depth, length); ++depth) {
      if (!automaton.can_finish(state, minus(cursor.least, depth), minus(cursor.most, depth)))
        length = depth - 1;
      if (state->outlook.loop) break;
    }
  }
  survey.dead_beyond =
      (survey.dead_beyond && length == survey.length) || length >= minus(cursor.most, fewest_left);
  survey.length = length;
}

u64 popularity(Groups groups, const Vocabulary& vocabulary) {
  u64 total = 0;
  groups.for_each([&](u32 group) { total += vocabulary.popularity(group); });
  return total;
}

bool is_worth_covering(Groups groups, const Vocabulary& vocabulary) {
  u32 tokens = 0;
  groups.for_each([&](u32 group) { tokens += vocabulary.count_beginning_with(group); });
  return groups.count() >= kFewestGroups &&
         tokens >= std::min(kFewestTokens, vocabulary.size() / 64);
}

// An unanchored pattern outlives every text, so its many states need no survey.
Cover cover_search(const Lexeme& lexeme, const ClassGroups& groups, const Cursor& cursor,
                   const Vocabulary& vocabulary, std::optional<Groups> after) {
  Cover cover;
  cover.groups = ~groups.foreign;
  cover.slice = vocabulary.slice(cover.groups, after);
  cover.length = kUnbounded;
  cover.others = groups.foreign;
  if (lexeme.is_quoted()) {
    // A raw line break, say, neither goes on with a string nor ends it.
    Groups usable = Groups::of_byte('\\');
    usable |= Groups::of_byte('"');
    for (const Groups of_class : groups.of_class) usable |= of_class;
    cover.others = cover.others & usable;
  }
  cover.chars_left = cursor.state->outlook.after_any_text;
  cover.span = cover.slice->longest + cover.chars_left;
  return cover;
}

}  // namespace

ClassGroups group_classes(const Lexeme& lexeme) {
  const std::vector<Span>& spans = lexeme.decoder().raw_spans();
  ClassGroups groups;
  auto span = spans.begin();
  for (u32 byte = 0; byte < 256; ++byte) {
    const Lead lead = lead_of(static_cast<u8>(byte));
    if (lead.length == 0) continue;
    const Groups group = Groups::of_byte(static_cast<u8>(byte));
    while (span != spans.end() && span->last < lead.chars.first) ++span;
    u32 uncovered = lead.chars.last - lead.chars.first + 1;
    for (auto part = span; part != spans.end() && part->first <= lead.chars.last; ++part) {
      if (part->id >= groups.of_class.size()) groups.of_class.resize(part->id + 1);
      groups.of_class[part->id] |= group;
      uncovered -=
          std::min(part->last, lead.chars.last) - std::max(part->first, lead.chars.first) + 1;
    }
    if (uncovered > 0) groups.foreign |= group;
  }
  return groups;
}

Groups leads_after_word(Lexeme& lexeme, Groups known) {
  constexpr std::size_t kMostSearched = 16;
  constexpr u32 kFewLeads = 3;  // such as a keyword has in any letter case
  if (lexeme.is_quoted() || !(lexeme.all_bytes() & kSketchBeyondAscii)) return known;
  const std::vector<Groups>& of_class = lexeme.class_groups().of_class;
  Groups all = known;
  for (const Groups groups : of_class) all |= groups & kGroupsBeyondAscii;
  Automaton& automaton = lexeme.automaton();
  if (all.count() <= std::max(known.count(), kFewLeads) || automaton.is_sparse()) return all;

  std::vector met{automaton.start()};
  for (std::size_t at = 0; at < met.size(); ++at) {
    if (met.size() > kMostSearched) return all;
    for (ClassId on{}; on < of_class.size(); ++on) {
      const bool is_word = (of_class[on] & kWordGroups).any();
      if (!is_word && !(of_class[on] & kGroupsBeyondAscii).any()) continue;
      const CharState* to = automaton.next(met[at], on);
      if (!to) continue;
      known |= of_class[on] & kGroupsBeyondAscii;
      if (is_word && std::ranges::find(met, to) == met.end()) met.push_back(to);
    }
  }
  return known;
}

Groups groups_leaving(Lexeme& lexeme, const CharState* state) {
  const ClassGroups& groups = lexeme.class_groups();
  Groups leaving = groups.foreign;
  Meter::spend(groups.of_class.size());
  for (ClassId on{}; on < groups.of_class.size(); ++on) {
    if ((groups.of_class[on] & ~leaving).any() && lexeme.automaton().next(state, on) != state)
      leaving |= groups.of_class[on];
  }
  return leaving;
}

bool is_wide(Lexeme& lexeme, const Cursor& cursor) {
  const ClassGroups& groups = lexeme.class_groups();
  Groups live;
  for (ClassId on{}; on < groups.of_class.size(); ++on) {
    if (Cursor after = cursor; lexeme.take(after, on)) live |= groups.of_class[on];
  }
  return live.count() >= kLetters;
}

std::optional<Cover> find_cover(Lexeme& lexeme, const Cursor& cursor, const Vocabulary& vocabulary,
                                const Sequel& sequel, std::optional<Groups> after) {
  if (!cursor.is_between_characters() || lexeme.automaton().is_sparse()) return std::nullopt;
  const ClassGroups& groups = lexeme.class_groups();
  if (cursor.state->outlook.after_any_text != kUnbounded && cursor.least == 0 &&
      cursor.most == kUnbounded) {
    return cover_search(lexeme, groups, cursor, vocabulary, after);
  }
  Automaton& automaton = lexeme.automaton();
  std::vector<std::pair<u64, ClassId>> candidates;
  Groups live;
  for (ClassId on{}; on < groups.of_class.size(); ++on) {
    if (Cursor next = cursor; !groups.of_class[on].any() || !lexeme.take(next, on)) continue;
    candidates.emplace_back(popularity(groups.of_class[on], vocabulary), on);
    live |= groups.of_class[on];
  }
  if (!is_worth_covering(live, vocabulary)) return std::nullopt;
  std::ranges::sort(candidates, std::greater<>());
  candidates.resize(std::min(candidates.size(), kMostCandidates));

  std::vector<ClassId> chosen;
  for (const auto& candidate : candidates) chosen.push_back(candidate.second);
  Survey survey;
  const auto survey_chosen = [&](Survey& into) {
    explore(automaton, cursor.state, chosen, into);
    apply_bounds(automaton, cursor, into);
  };
  survey_chosen(survey);
  if (survey.length < kAmpleLength && !survey.dead_beyond) {
    chosen.clear();
    Survey trial;
    for (const auto& candidate : candidates) {
      chosen.push_back(candidate.second);
      survey_chosen(trial);
      if (chosen.size() == 1 || trial.length >= std::min(survey.length, kAmpleLength)) {
        std::swap(survey, trial);
      } else {
        chosen.pop_back();
      }
    }
  }

  Cover cover;
  Groups left_out = groups.foreign;
  std::ranges::sort(chosen);

  for (ClassId on{}; on < groups.of_class.size(); ++on) {
    if (!std::ranges::binary_search(chosen, on)) left_out |= groups.of_class[on];
  }
  for (const ClassId on : chosen) cover.groups |= groups.of_class[on] & ~left_out;
  if (survey.length <= 1 || !is_worth_covering(cover.groups, vocabulary)) return std::nullopt;
  std::vector<ClassId> touching;  // the classes with a character outside the cover
  for (ClassId on{}; on < groups.of_class.size(); ++on) {
    if ((groups.of_class[on] & ~cover.groups).any()) touching.push_back(on);
  }

  cover.slice = vocabulary.slice(cover.groups, after);
  cover.length = survey.length;
  cover.dead_beyond = survey.dead_beyond;
  const u32 longest = std::min(cover.length, cover.slice->longest);
  bool can_end = false;
  for (const auto [state, depth] : survey.visits) {
    if (depth > cover.length) break;
    can_end |= state->outlook.accepting;
    for (const ClassId on : touching) {
      if (automaton.next(state, on)) cover.others |= groups.of_class[on];
    }
    u64 left = std::max<u32>(state->shortest, state->outlook.gapless ? cursor.least : 0);
    for (u32 used = depth; !state->outlook.gapless && used < cursor.least && used <= longest;
         ++used) {
      const u32 rest = automaton.shortest(state, cursor.least - used, kUnbounded);
      if (rest != kUnbounded) left = std::max<u64>(left, rest);
      if (survey.layered) break;
    }
    const auto clamp = [](u64 chars) {
      return static_cast<u32>(std::min<u64>(chars, kUnbounded - 2));
    };
    cover.chars_left = std::max(cover.chars_left, clamp(left));
    cover.span = std::max(cover.span, clamp(left + (survey.layered ? depth : longest)));
  }
  if (lexeme.is_quoted()) {
    cover.others |= Groups::of_byte('\\');
    if (can_end) cover.others |= Groups::of_byte('"');
  } else if (can_end && !sequel.is_nothing) {
    cover.hides_leads = !(cover.groups & ~sequel.run()).any();
    cover.others |= cover.hides_leads ? ~sequel.unwanted_leads() : ~Groups{};
    cover.dead_beyond = false;
  }
  cover.others = cover.others & ~cover.groups;
  return cover;
}

}  // namespace mw
