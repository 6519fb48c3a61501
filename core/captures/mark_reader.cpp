#include "captures/mark_reader.h"

namespace mw {
namespace {

const Vocabulary& single_bytes() {
  static const Vocabulary* const vocabulary = [] {
    std::array<char, 256> bytes;
    std::iota(bytes.begin(), bytes.end(), char{0});
    std::vector<std::string_view> tokens;
    for (const char& byte : bytes) tokens.emplace_back(&byte, 1);
    return new Vocabulary(tokens, size32(tokens));
  }();
  return *vocabulary;
}

bool closes(u32 mark) { return mark % 2 == 1; }

}  // namespace

MarkReader::MarkReader(std::shared_ptr<const Grammar> grammar)
    : grammar_(std::move(grammar)),
      states_left_(grammar_->limits().automaton_states),
      scanner_([&] {
        const Meter meter("compile_work", grammar_->limits().compile_work, states_left_);
        return Scanner(*grammar_, single_bytes());
      }()) {
  const Meter meter("mask_work", grammar_->limits().mask_work, states_left_);
  add_with_marks({{{}, scanner_.parser.start()}, kNoMarks});
}

bool MarkReader::read(std::string_view bytes) {
  const i64 limit = grammar_->limits().mask_work;
  const Meter meter("mask_work", limit, states_left_);
  try {
    for (std::size_t at = 0; at < bytes.size() && !readings_.empty(); ++at) {
      read_byte(byte_at(bytes, at));
      Meter::refill(kStepsForByte, limit);
    }
  } catch (...) {
    readings_.clear();
    throw;
  }
  return !readings_.empty();
}

void MarkReader::read_byte(u8 byte) {
  const std::size_t size = text_.size();
  met_sets_.clear();
  met_threads_.clear();
  for (Reading& reading : std::exchange(readings_, {})) {
    text_.resize(size);
    Meter::spend(4);
    if (scanner_.advance(reading.position, text_, byte, false)) add_with_marks(std::move(reading));
  }
}

// Adds the reading, and all that marks lead to from it, the preferred first.
void MarkReader::add_with_marks(Reading reading) {
  struct Task {
    Reading reading;
    bool has_branched = false;
  };
  std::vector<Task> tasks;
  tasks.push_back({std::move(reading)});
  while (!tasks.empty()) {
    Task task = std::move(tasks.back());
    tasks.pop_back();
    Position& position = task.reading.position;
    if (!task.has_branched && !met_sets_.insert(position.boundary, true).second)
      position.boundary = kNoSet;
    if (task.has_branched || position.boundary == kNoSet) {
      add_if_new(std::move(task.reading));
      continue;
    }
    std::vector<std::pair<u32, ExpectId>> marks;
    scanner_.for_each_token_set(
        position, [&](ExpectId id, const TokenSet& set) { marks.emplace_back(set.example, id); });
    std::ranges::sort(marks, std::greater<>());
    const TrailId trail = task.reading.trail;
    const auto push_marks = [&](bool closing) {
      for (const auto& [mark, id] : marks) {
        if (closes(mark) != closing) continue;
        Meter::spend(32);
        trails_.push_back({trail, trails_[trail].length + 1, mark, size32(text_)});
        const SetId after = scanner_.parser.scan_without_text(id);
        tasks.push_back({{{{}, after}, TrailId{size32(trails_) - 1}}});
      }
    };
    push_marks(false);
    tasks.push_back({std::move(task.reading), true});
    push_marks(true);
  }
}

void MarkReader::add_if_new(Reading reading) {
  Position& position = reading.position;
  std::erase_if(position.threads, [&](const Thread& thread) {
    return !met_threads_.insert(thread.key(), true).second;
  });
  bool goes_on = !position.threads.empty() || scanner_.is_complete(position);
  if (!goes_on && position.boundary != kNoSet) {
    scanner_.parser.for_each_expect(position.boundary, [&](ExpectId id) {
      goes_on |= scanner_.parser[id].kind != Expecting::kTokens;
    });
  }
  if (goes_on) readings_.push_back(std::move(reading));
}

MarkReader::TrailId MarkReader::common_part(TrailId a, TrailId b) const {
  while (a != b) {
    TrailId& longer = trails_[a].length > trails_[b].length ? a : b;
    longer = trails_[longer].before;
  }
  return a;
}

std::optional<MarkReader::Marks> MarkReader::marks(bool whole, std::size_t skipped) const {
  const auto best = std::ranges::find_if(readings_, [&](const Reading& reading) {
    return !whole || scanner_.is_complete(reading.position);
  });
  if (best == readings_.end()) return std::nullopt;
  TrailId shared = best->trail;
  for (const Reading& reading : readings_) {
    if (!whole) shared = common_part(shared, reading.trail);
  }
  Marks marks{{}, trails_[shared].length};
  for (TrailId at = best->trail; trails_[at].length > skipped; at = trails_[at].before)
    marks.found.emplace_back(trails_[at].mark, trails_[at].offset);
  std::ranges::reverse(marks.found);
  return marks;
}

}  // namespace mw
