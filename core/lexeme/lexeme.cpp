#include "lexeme/lexeme.h"

namespace mw {
namespace {

// Completions use the earliest of these that fits. Runs of them make long tokens.
constexpr std::string_view kPreferred =
    "a0123456789bcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr u32 kLongestMeasuredText = 256;
constexpr u32 kMostAddedCharacters = 8;

Spelling spelling_of(Words code) {
  CodeReader reader(code);
  reader.below(kMachineMakers.size());
  return static_cast<Spelling>(reader.below(3));
}

std::unique_ptr<Machine> make_machine(Words code, Spelling spelling, const Alphabet& alphabet) {
  return kMachineMakers[code[0]](CodeReader(code.subspan(2)), Decoder::usable(spelling, alphabet));
}

}  // namespace

Lexeme::Lexeme(Words code, const Alphabet& alphabet)
    : spelling_(spelling_of(code)),
      automaton_(make_machine(code, spelling_, alphabet), account_),
      decoder_(spelling_, automaton_.partition(), alphabet, account_),
      has_quotes_(alphabet.has('"')) {
  // The tables start with some room, and the cache keeps the code.
  account_.charge(sizeof(Lexeme) + 12'000 + code.size_bytes());
  for (const Span& span : automaton_.partition().spans) {
    for (u32 c = span.first; is_punctuation_ && c <= span.last; ++c) {
      is_punctuation_ =
          !is_quoted() && c < 0x80 &&
          std::string_view(" \t\r\n[]{}:,").find(static_cast<char>(c)) != std::string_view::npos;
    }
  }
  std::vector<bool> needs_pair(automaton_.class_count(), true);
  for (const Span& span : automaton_.partition().spans) {
    if (span.first < 0x10000) needs_pair[span.id] = false;
  }
  may_need_surrogates_ = std::ranges::count(needs_pair, true) > 0 || !alphabet.is_everything();
  pick_representatives();
  sketch_bytes();
}

void Lexeme::sketch_bytes() {
  if (is_quoted()) {
    first_bytes_ = kSketchOfByte['"'];
    all_bytes_ = ~ByteSketch{0};
  }
  if (is_quoted() || !automaton_.start()) return;
  for (const Span& span : decoder_.raw_spans()) {
    ByteSketch bytes = 0;
    for (u32 code = std::min(span.first, 0x80u); code <= std::min(span.last, 0x80u); ++code)
      bytes |= kSketchOfByte[code];
    all_bytes_ |= bytes;
    if (bytes & ~first_bytes_ && automaton_.next(automaton_.start(), span.id))
      first_bytes_ |= bytes;
  }
}

void Lexeme::pick_representatives() {
  std::vector<bool> represented(automaton_.class_count());
  u32 missing = automaton_.class_count();
  const auto offer = [&](u8 byte, ClassId id, u32 length) {
    if (represented[id]) return;
    represented[id] = true;
    --missing;
    widest_char_ = std::max(widest_char_, length);
    if (representatives_.find(static_cast<char>(byte)) == std::string::npos)
      representatives_ += static_cast<char>(byte);
  };
  for (const char byte : kPreferred) {
    const Move move = decoder_.move(decoder_.between(), static_cast<u8>(byte));
    if (move.is_character()) offer(static_cast<u8>(byte), move.class_id(), 1);
  }
  for (const u32 lowest : {u32{' '}, 0u}) {
    for (const Span& span : decoder_.raw_spans()) {
      if (span.last < lowest || represented[span.id]) continue;
      std::string bytes;
      append_utf8(bytes, std::max(span.first, lowest));
      offer(byte_at(bytes, 0), span.id, size32(bytes));
    }
  }
  if (missing == 0) return;
  const DecodeState* escape = decoder_.move(decoder_.between(), '\\').state();
  for (const char letter : kEscapeLetters) {
    const Move move = decoder_.move(escape, static_cast<u8>(letter));
    if (move.is_character()) offer('\\', move.class_id(), 2);
  }
  if (missing == 0) return;
  representatives_ += '\\';
  widest_char_ = kLongestEscape;
}

std::optional<Cursor> Lexeme::start(u32 least, u32 most) {
  const CharState* state = automaton_.start();
  if (!state || least > most || (is_quoted() && !has_quotes_) ||
      !automaton_.can_finish(state, least, most))
    return std::nullopt;
  return Cursor{state, decoder_.start(), least, most};
}

bool Lexeme::enter(Cursor& cursor, const DecodeState* decoding) {
  cursor.decoding = decoding;
  if (cursor.is_between_characters()) return true;
  if (cursor.is_closed()) return cursor.state->outlook.accepting && cursor.least == 0;
  return automaton_.any_way(cursor.state, decoding->classes, [&](ClassId on) {
    Cursor after = cursor;
    return take(after, on);
  });
}

u32 Lexeme::chars_left_from_inside(const Cursor& cursor) {
  u32 fewest = kUnbounded;
  automaton_.any_way(cursor.state, cursor.decoding->classes, [&](ClassId on) {
    Cursor after = cursor;
    if (take(after, on))
      fewest = std::min(fewest, 1 + automaton_.shortest(after.state, after.least, after.most));
    return fewest == 1;
  });
  return fewest;
}

u64 Lexeme::distance(const Cursor& cursor) {
  if (cursor.is_closed()) return 0;
  if (!cursor.is_inside_character()) return 16 * u64{chars_left(cursor)} + 1;
  return 16 * u64{chars_left(cursor) - 1} + 1 + cursor.decoding->remaining;
}

u8 Lexeme::best_byte(const Cursor& cursor) {
  u64 nearest = ~u64{0};
  u8 best = 0;
  const auto consider = [&](u8 byte) {
    Cursor after = cursor;
    if (!step(after, byte)) return;
    // A pair of surrogates is longer than `distance` says.
    const bool may_be_pair = after.decoding->phase == DecodeState::Phase::kAfterD ||
                             after.decoding->phase == DecodeState::Phase::kHighHex;
    if (const u64 left = 2 * distance(after) + may_be_pair; left < nearest) {
      nearest = left;
      best = byte;
    }
  };
  if (cursor.is_between_characters()) {
    if (is_quoted() && cursor.state->outlook.accepting && cursor.least == 0) return '"';
    const u64 one_nearer = 2 * (std::max<u64>(distance(cursor), 17) - 16);
    for (std::size_t i = 0; i < representatives_.size() && nearest > one_nearer; ++i)
      consider(byte_at(representatives_, i));
  } else {
    for (u32 i = cursor.decoding->byte_count; i-- > 0;)
      consider(static_cast<u8>(cursor.decoding->first_byte + i));
  }
  return best;
}

Cost Lexeme::bytes_of_split(const Cursor& cursor, const Reach& reach) const {
  constexpr Cost kRestOfEscape = 5;
  if (!reach.splits_characters) return 0;
  if (!is_quoted()) return kRestOfUtf8;
  return may_need_surrogates_ || cursor.is_inside_character() ? kLongestEscape : kRestOfEscape;
}

Cost Lexeme::shortest_bytes(u32 least, u32 most) {
  std::optional<Cursor> cursor = start(least, most);
  if (!cursor) return kImpossible;
  const u32 chars = chars_left(*cursor);
  if (widest_char_ == 1 || chars > kLongestMeasuredText) return bytes_for(chars);
  const bool is_usual = chars == cursor->state->shortest;
  if (const Cost known = shortest_bytes_; is_usual && known != kImpossible) return known;
  Cost bytes = 0;
  for (; !accepts(*cursor); ++bytes) step(*cursor, best_byte(*cursor));
  if (is_usual) shortest_bytes_ = bytes;
  return bytes;
}

std::vector<u32> Lexeme::narrow_sizes() const {
  std::vector<u32> sizes(automaton_.class_count());
  for (const Span& span : decoder_.raw_spans()) {
    if (span.first < 0x80) sizes[span.id] += std::min(span.last, 0x7Fu) - span.first + 1;
  }
  return sizes;
}

Cost Lexeme::bytes_for_values(u32 least, u32 most, u64 count) {
  const std::optional<Cursor> cursor = start(least, most);
  if (!cursor || is_punctuation_ || widest_char_ > 1 || automaton_.is_sparse()) return kImpossible;
  const u32 last = std::min(most, is_quoted() ? kLongestMeasuredText : kLongestExactNumber);
  const u32 first = chars_left(*cursor);
  const std::vector<u32> sizes = narrow_sizes();
  for (u32 chars = first; chars <= last && chars - first <= kMostAddedCharacters; ++chars) {
    const u64 texts = is_quoted() ? count : 2 * chars * count;
    if (automaton_.count(cursor->state, least, chars, texts, sizes) == texts)
      return bytes_for(chars);
  }
  return kImpossible;
}

// A detour takes a class's other characters. If many are one byte long, as many texts must be in
// the way before a wider one is needed, and each of those is charged too.
Cost Lexeme::detour_bytes() {
  const bool is_narrow = std::ranges::equal(
      narrow_sizes(), automaton_.partition().sizes,
      [](u32 count, u32 size) { return count == size || count > kLongestEscape; });
  return times(std::max<Cost>(automaton_.detour(), 1), is_narrow ? 1 : kLongestEscape);
}

bool Lexeme::has_texts(const Cursor& cursor, u64 count) {
  if (cursor.is_closed()) return count <= 1;
  if (cursor.is_endless()) return true;
  return !cursor.is_inside_character() &&
         automaton_.count(cursor.state, cursor.least, cursor.most, count) >= count;
}

const ClassGroups& Lexeme::class_groups() {
  std::call_once(grouped_, [&] { class_groups_ = group_classes(*this); });
  return class_groups_;
}

// Most of a cursor's bounds are too far off for one token to feel, and then share an entry.
const Reach& Lexeme::reach(Cursor cursor, Place place, const Vocabulary& vocabulary,
                           const Sequel& sequel) {
  cursor = cursor.with_counts_as_bounds();
  if (cursor.least == 0 && cursor.most == kUnbounded)
    return cached_reach(cursor, place, vocabulary, sequel);

  const bool is_loop = cursor.state->outlook.loop;
  const u32 most = std::exchange(cursor.most, kUnbounded);
  const u32 least = std::exchange(cursor.least, is_loop ? 0 : cursor.least);
  const Reach& unbounded = cached_reach(cursor, place, vocabulary, sequel);
  cursor.least = is_loop ? std::min(least, unbounded.span + 1) : least;
  if (most < unbounded.span) cursor.most = most;
  return cursor.most == kUnbounded && (!is_loop || least == 0)
             ? unbounded
             : cached_reach(cursor, place, vocabulary, sequel);
}

// A state with counts is met once, but has the reach of two shared states if those agree.
std::unique_ptr<Reach> Lexeme::borrow_reach(const Cursor& cursor, Place place,
                                            const Vocabulary& vocabulary, const Sequel& sequel) {
  if (!cursor.is_between_characters() || cursor.least > 0 || cursor.most != kUnbounded ||
      !is_wide(*this, cursor))
    return nullptr;
  const auto reach_of = [&](const CharState* state) -> const Reach& {
    return cached_reach({state, cursor.decoding}, place, vocabulary, sequel, false);
  };
  for (u32 attempt = 0; const auto bounding = automaton_.bound(cursor.state, attempt); ++attempt) {
    const Reach& lower = reach_of(bounding->lower);
    const Reach& upper = reach_of(bounding->upper);
    const auto exits_of = [&](const Reach& one) {
      return one.exits ? one.exits.id(vocabulary) : 0;
    };
    if (exits_of(upper) != (bounding->chars_left ? 0 : exits_of(lower)) ||
        !have_same_tokens(lower, upper, vocabulary))
      continue;
    auto reach = refer_to(lower, account_);
    if (bounding->chars_left) {
      reach->exits = {};
      reach->chars_left = std::min(*bounding->chars_left, kUnbounded - 2) + 1;
      reach->span = static_cast<u32>(
          std::min<u64>(u64{reach->chars_left} + vocabulary.longest_token(), kUnbounded - 1));
    }
    return reach;
  }
  return nullptr;
}

const Reach& Lexeme::cached_reach(const Cursor& cursor, Place place, const Vocabulary& vocabulary,
                                  const Sequel& sequel, bool may_borrow) {
  const Reach::Key key{place.id(vocabulary) ^ hash_of(sequel.key()), cursor.states(),
                       cursor.bounds()};
  if (const Reach* known = reaches_.find(key)) return *known;

  std::unique_ptr<Reach> reach;
  if (may_borrow && cursor.state->outlook.has_bounding)
    reach = borrow_reach(cursor, place, vocabulary, sequel);
  if (!reach) reach = walk_reach(*this, cursor, place, vocabulary, sequel);
  reach->key = key;

  const std::lock_guard lock(mutex_);
  if (reach->slice && std::ranges::find(slices_, reach->slice) == slices_.end()) {
    slices_.push_back(reach->slice);
    account_.charge(sizeof(u32) * vocabulary.words());
  }
  return reaches_.insert(std::move(reach));
}

}  // namespace mw
