#include "lexeme/decoder.h"

#include <iterator>

namespace mw {
namespace {

// The parts of `ranges` within `set`.
template <class Range>
std::vector<Range> clip(const std::vector<Range>& ranges, const CharSet& set) {
  std::vector<Range> parts;
  if (set.empty()) return parts;
  auto range = std::ranges::lower_bound(ranges, set[0].first, {}, &Range::last);
  for (auto window = set.begin(); range != ranges.end() && window != set.end();) {
    Range part = *range;
    part.first = std::max(part.first, window->first);
    part.last = std::min(part.last, window->last);
    if (part.first <= part.last) parts.push_back(part);
    range->last < window->last ? void(++range) : void(++window);
  }
  return parts;
}

CharSet unescaped(Spelling spelling, const Alphabet& alphabet) {
  if (spelling == Spelling::kRaw) return alphabet.raw;
  return clip(alphabet.raw, {{' ', '"' - 1}, {'"' + 1, '\\' - 1}, {'\\' + 1, kCodePoints - 1}});
}

bool has_short_escape(std::size_t index, Spelling spelling, const Alphabet& alphabet) {
  const u8 letter = byte_at(kEscapeLetters, index);
  return spelling != Spelling::kRaw && alphabet.has('\\') && alphabet.has(letter) &&
         (letter != '/' || spelling == Spelling::kJsonString);
}

CharSet hex_escaped(Spelling spelling, const Alphabet& alphabet) {
  if (spelling == Spelling::kJsonString) return alphabet.by_hex_escape;
  CharSet controls;
  for (u32 code = 0; spelling == Spelling::kJsonKey && code < ' '; ++code) {
    const std::string escape =
        std::string("\\u00") + "01"[code / 16] + "0123456789abcdef"[code % 16];
    if (kEscapedChars.find(static_cast<char>(code)) == std::string_view::npos &&
        alphabet.spells(escape)) {
      append_char(controls, code);
    }
  }
  return controls;
}

}  // namespace

CharSet Decoder::usable(Spelling spelling, const Alphabet& alphabet) {
  if (spelling == Spelling::kRaw || alphabet.is_everything()) return alphabet.raw;
  CharSet ranges = unescaped(spelling, alphabet);
  for (const CharRange range : hex_escaped(spelling, alphabet)) ranges.push_back(range);
  for (std::size_t i = 0; i < kEscapedChars.size(); ++i) {
    if (has_short_escape(i, spelling, alphabet))
      ranges.push_back({byte_at(kEscapedChars, i), byte_at(kEscapedChars, i)});
  }
  std::ranges::sort(ranges, {}, &CharRange::first);
  CharSet merged;
  for (const CharRange range : ranges) {
    if (merged.empty() || range.first > merged.back().last + 1) merged.push_back(range);
    merged.back().last = std::max(merged.back().last, range.last);
  }
  return merged;
}

Decoder::Decoder(Spelling spelling, const Partition& partition, const Alphabet& alphabet,
                 Account& account)
    : spelling_(spelling),
      account_(account),
      hex_spans_(clip(partition.spans, hex_escaped(spelling, alphabet))) {
  for (std::size_t i = 0; i < escaped_.size(); ++i) {
    escaped_[i] = has_short_escape(i, spelling, alphabet)
                      ? partition.class_of(byte_at(kEscapedChars, i))
                      : kNoClass;
  }
  DecodeState* between =
      add(Phase::kBetween, 0, clip(partition.spans, unescaped(spelling, alphabet)));
  start_ = between_ = between;
  const auto fill = [&](u32 byte, Move move) {
    between->moves[byte].store(move.bits_, std::memory_order_relaxed);
  };
  const bool beyond_ascii = !between->spans.empty() && between->spans.back().last >= 0x80;
  for (u32 byte = 0; byte < (beyond_ascii ? 0xC2 : 0x100); ++byte) fill(byte, Move::dead());
  for (const Span& span : between->spans) {
    for (u32 code = span.first; code <= std::min(span.last, 0x7Fu); ++code)
      fill(code, Move::character(span.id));
  }
  if (spelling == Spelling::kRaw) return;
  start_ = add(Phase::kOpening, 0, {});
  closed_ = add(Phase::kClosed, 0, {});
  fill('"', Move::to(closed_));
  fill('\\', Move(0));
}

DecodeState* Decoder::add(Phase phase, u32 remaining, std::vector<Span> spans) {
  std::vector<u32> key{static_cast<u32>(phase), remaining};
  for (const Span& span : spans) key.insert(key.end(), {span.first, span.last, span.id});
  const auto [id, is_new] = keys_.intern(key);
  if (!is_new) return &states_[id];

  DecodeState& state = states_.emplace_back();
  state.phase = phase;
  state.remaining = remaining;
  state.id = id;
  state.first_byte = phase == Phase::kBetween ? 0 : phase == Phase::kUtf8 ? 0x80 : '"';
  state.byte_count = phase == Phase::kBetween   ? 256
                     : phase == Phase::kUtf8    ? 64
                     : phase == Phase::kOpening ? 1
                     : phase == Phase::kClosed  ? 0
                                                : 'u' - '"' + 1;
  state.moves = std::make_unique<std::atomic<std::uintptr_t>[]>(state.byte_count);
  for (const Span& span : spans) state.classes.push_back(span.id);
  if (phase == Phase::kEscape) {
    std::ranges::copy_if(escaped_, std::back_inserter(state.classes),
                         [](ClassId id) { return id != kNoClass; });
  }
  std::ranges::sort(state.classes);
  state.classes.erase(std::unique(state.classes.begin(), state.classes.end()), state.classes.end());
  state.spans = std::move(spans);
  account_.charge(sizeof(DecodeState) + 8 * state.byte_count + 16 * key.size());
  return &state;
}

Move Decoder::build_move(const DecodeState* from, u8 byte) {
  Meter::spend(4);
  const std::lock_guard lock(mutex_);
  const Move move = compute(*from, byte);
  from->moves[byte - from->first_byte].store(move.bits_, std::memory_order_release);
  return move;
}

// Keeps `size` code points from `first` on, counted from there.
Move Decoder::narrow(const std::vector<Span>& spans, u32 first, u32 size, Phase phase,
                     u32 remaining) {
  if (size == 1) {
    const auto span = std::ranges::lower_bound(spans, first, {}, &Span::last);
    return Move::character(span != spans.end() && span->first <= first ? span->id : kNoClass);
  }
  std::vector<Span> kept = clip(spans, {{first, first + size - 1}});
  for (Span& span : kept) span = {span.first - first, span.last - first, span.id};
  return Move::to(kept.empty() ? nullptr : add(phase, remaining, std::move(kept)));
}

Move Decoder::compute(const DecodeState& from, u8 byte) {
  switch (from.phase) {
    case Phase::kOpening:
      return Move::to(between_);
    case Phase::kBetween: {
      if (byte == '\\') return Move::to(add(Phase::kEscape, 5, hex_spans_));
      const Lead lead = lead_of(byte);
      if (lead.length == 0) return Move::dead();
      return narrow(clip(from.spans, {lead.chars}), lead.base, 1u << 6 * (lead.length - 1),
                    Phase::kUtf8, lead.length - 1);
    }
    case Phase::kUtf8: {
      const u32 size = 1u << 6 * (from.remaining - 1);
      return narrow(from.spans, (byte & 63u) * size, size, Phase::kUtf8, from.remaining - 1);
    }
    case Phase::kEscape:
      return after_backslash(byte);
    case Phase::kLowPrefix:
      if (from.remaining > 1) {
        const bool fits = from.remaining == 2 ? hex_value(byte) == 0xD
                                              : byte == (from.remaining == 4 ? '\\' : 'u');
        return fits ? narrow(from.spans, 0, 1024, Phase::kLowPrefix, from.remaining - 1)
                    : Move::dead();
      }
      [[fallthrough]];
    default: {
      const bool wrong_case = spelling_ == Spelling::kJsonKey && byte >= 'A' && byte <= 'F';
      return hex_value(byte) == kNone || wrong_case ? Move::dead()
                                                    : after_hex_digit(from, hex_value(byte));
    }
  }
}

Move Decoder::after_backslash(u8 byte) {
  if (byte == 'u') return narrow(hex_spans_, 0, kCodePoints, Phase::kFirstHex, 4);
  const std::size_t index = kEscapeLetters.find(static_cast<char>(byte));
  return Move::character(index == std::string_view::npos ? kNoClass : escaped_[index]);
}

Move Decoder::after_hex_digit(const DecodeState& from, u32 digit) {
  const u32 remaining = from.remaining - 1;
  const u32 size = 1u << 4 * remaining;
  switch (from.phase) {
    case Phase::kFirstHex:
      if (digit != 0xD) return narrow(from.spans, digit * size, size, Phase::kHex, remaining);
      return narrow(clip(from.spans, {{0xD000, 0xD7FF}, {0x10000, kCodePoints - 1}}), 0,
                    kCodePoints, Phase::kAfterD, remaining);
    case Phase::kAfterD:
      if (digit < 8) return narrow(from.spans, 0xD000 + digit * size, size, Phase::kHex, remaining);
      return narrow(from.spans, 0x10000 + (digit - 8) * size * 1024, size * 1024, Phase::kHighHex,
                    remaining);
    case Phase::kHighHex:
      return narrow(from.spans, digit * size * 1024, size * 1024,
                    remaining ? Phase::kHighHex : Phase::kLowPrefix, remaining ? remaining : 4);
    case Phase::kLowPrefix:
      return digit < 0xC ? Move::dead()
                         : narrow(from.spans, (digit - 0xC) * 256, 256, Phase::kHex, 2);
    default:
      return narrow(from.spans, digit * size, size, Phase::kHex, remaining);
  }
}

}  // namespace mw
